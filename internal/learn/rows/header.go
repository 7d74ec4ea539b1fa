package rows

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
)

// IsHeader reports whether a table's row names its columns in <td> cells: it is the first
// with that many cells, it has no digits, and it is all bold where the next row is not.
func IsHeader(tr *html.Node) bool {
	if tr.DataAtom != atom.Tr || cellCount(tr) < 2 {
		return false
	}
	for before := page.PreviousElement(tr); before != nil; before = page.PreviousElement(before) {
		if cellCount(before) == cellCount(tr) {
			return false
		}
	}
	next := page.NextElement(tr)
	return next != nil && isBold(tr) && !isBold(next) && !strings.ContainsAny(page.Text(tr), "0123456789")
}

func isBold(n *html.Node) bool {
	if n.Type == html.TextNode {
		return strings.TrimSpace(n.Data) == ""
	}
	isPlain := func(child *html.Node) bool { return !isBold(child) }
	return n.DataAtom == atom.B || n.DataAtom == atom.Strong || !slices.ContainsFunc(slices.Collect(n.ChildNodes()), isPlain)
}

package rows

import (
	"math"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/lib/lazy"
)

// dialogWeight is for a list in a dialog, such as the kinds of cookie.
const dialogWeight = 0.1

// sizeOf is higher for many rows that have much text in several parts.
func (f mainFinder) sizeOf(rows []*html.Node) (size float64) {
	const maxTexts, imageSize = 6, 0.1 // a row of logos must not outweigh any text
	longest := 600                     // bytes of a row that count
	if len(rows) < minRows {
		longest *= 5
	}
	for _, row := range rows {
		length, texts := len(f.page.Squeezed(row)), len(f.page.Texts(row))
		if dd := page.NextElement(row); row.DataAtom == atom.Dt && dd != nil && dd.DataAtom == atom.Dd {
			length += len(f.page.Squeezed(dd))
			texts += len(f.page.Texts(dd))
		}
		size += max(imageSize, math.Sqrt(float64(min(length, longest)*min(texts, maxTexts))))
	}
	if isInDialog(rows[0]) {
		size *= dialogWeight
	}
	return size
}

var dialogName = lazy.Regexp(`(?i)modal|dialog|consent|cookie[-_]?(banner|notice|setting|bar)|onetrust`)

// isInDialog reports whether an element is in a part that the page shows on top of its content.
func isInDialog(n *html.Node) bool {
	for a := range n.Ancestors() {
		if a.DataAtom == atom.Body {
			break
		}
		if a.DataAtom == atom.Dialog || dialogName().MatchString(page.Attr(a, "role")+" "+page.Attr(a, "id")+" "+page.Attr(a, "class")) {
			return true
		}
	}
	return false
}

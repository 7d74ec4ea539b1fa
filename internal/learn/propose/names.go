package propose

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/selector"
)

// cellName names a cell by its column's header, its label, its class, or the kind of its value.
func cellName(row page.Scope, c cell, kind string, taken proposal) string {
	if c.node.DataAtom == atom.Img {
		return "image"
	}
	if strings.HasPrefix(c.place, "caption") || selector.IsHeading(row.Node) && !taken.has("title") {
		return "title"
	}
	var class string
	var inLink bool
	for n := c.node; n != row.Node && n != row.Node.Parent; n = n.Parent {
		switch {
		case n.DataAtom == atom.Td && nameOf(HeaderOf(n)) != "":
			return HeaderOf(n)
		case selector.IsHeading(n) && !taken.has("title"):
			return "title"
		case class == "" && len(row.Page.Squeezed(n)) <= 2*len(c.text):
			class = lastWords(selector.MeaningfulName(n))
		}
		inLink = inLink || n.DataAtom == atom.A
	}
	if labels := selector.LabelsOf(row, c.node, 1); len(labels) > 0 && labels[0].Cost < selector.CostHeading && nameOf(labels[0].Name()) != "" {
		return labels[0].Name()
	}
	if kind == "date" && field.IsForUpdate(class) {
		return "updated"
	}
	if kind == "price" || kind == "date" {
		return kind
	}
	switch name := linkKind(c.link); {
	case name == "tag" && c.list != nil:
		return "tags"
	case name != "":
		return name
	}
	if inLink && !taken.has("title") && kind == "text" && (class == "" || strings.HasPrefix(class, "title")) {
		return "title"
	}
	return cmp.Or(class, kind)
}

// linkKinds are the folders of URLs that say what a link's text is.
var linkKinds = map[string]string{
	"tag": "tag", "tags": "tag", "category": "category", "categories": "category", "author": "author", "authors": "author",
}

// linkKind returns what a link's text is by the folder that it leads to, or "". The link may be nil.
func linkKind(link *html.Node) string {
	if link == nil {
		return ""
	}
	for folder := range strings.SplitSeq(page.Attr(link, "href"), "/") {
		if name := linkKinds[folder]; name != "" {
			return name
		}
	}
	return ""
}

var (
	// elementWords say what an element is, not what its text is.
	elementWords = []string{"url", "link", "list", "item"}
	// rowWords name the row that an element is in.
	rowWords = []string{"post", "article", "entry", "card", "product"}
)

// lastWords shortens a class such as "product-card__unit-price" to what it says of the element's text.
func lastWords(class string) string {
	if i := strings.LastIndex(class, "__"); i >= 0 {
		class = class[i+2:]
	}
	words := slices.DeleteFunc(selector.Words(class), func(word string) bool { return slices.Contains(elementWords, word) })
	words = words[max(len(words)-2, 0):]
	if len(words) == 2 && slices.Contains(rowWords, words[0]) {
		return words[1]
	}
	return strings.Join(words, " ")
}

// HeaderOf returns the text of the header above a table's cell, or "".
func HeaderOf(td *html.Node) string {
	column := columnOf(td)
	table := td.Parent.Parent.Parent
	if table == nil {
		return ""
	}
	for n := range table.Descendants() {
		isHeader := n.DataAtom == atom.Th || n.DataAtom == atom.Td && rows.IsHeader(n.Parent)
		if !isHeader || n.Parent == td.Parent {
			continue
		}
		tag := n.DataAtom
		for ; n != nil && column > 0; column-- {
			n = page.NextElement(n)
		}
		if n != nil && n.DataAtom == tag {
			return page.Text(n)
		}
		break
	}
	return ""
}

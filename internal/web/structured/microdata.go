package structured

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
	"github.com/trawl/trawl/internal/web/weburl"
)

// visitCost is what a visit to one node costs, as bytes of text. With itemref and nested
// properties, a page can have each node visited many times.
const visitCost = 4

// A microdataReader reads items as the HTML Standard's chapter "Microdata" defines them.
type microdataReader struct {
	root *html.Node
	base weburl.URL
	size *budget
	ids  map[string]*html.Node // made at the first itemref
	open []*html.Node          // the items that are being read, outermost first
}

func (r *microdataReader) items(elements []*html.Node) []any {
	items := []any{}
	for _, element := range elements {
		items = append(items, r.item(element))
	}
	return items
}

func (r *microdataReader) item(element *html.Node) Object {
	item := Object{}
	// With itemref, an item can contain itself.
	if len(r.open) > maxDepth || slices.Contains(r.open, element) || !r.size.spend(0) {
		return item
	}
	for itemType := range strings.FieldsSeq(htmltree.TrimmedAttr(element, "itemtype")) {
		r.add(item, "@type", ShortName(itemType))
	}
	if id := htmltree.TrimmedAttr(element, "itemid"); id != "" {
		r.add(item, "@id", id)
	}

	r.open = append(r.open, element)
	for child := range element.ChildNodes() {
		r.addProperties(item, child)
	}
	for id := range strings.FieldsSeq(htmltree.TrimmedAttr(element, "itemref")) {
		if referenced := r.byID(id); referenced != nil {
			r.addProperties(item, referenced)
		}
	}
	r.open = r.open[:len(r.open)-1]
	return item
}

// addProperties adds to an item the properties at and below n.
func (r *microdataReader) addProperties(item Object, n *html.Node) {
	r.size.text += visitCost
	if n.Type != html.ElementNode || n.DataAtom == atom.Template || r.size.exceeded() {
		return
	}
	for name := range strings.FieldsSeq(htmltree.TrimmedAttr(n, "itemprop")) {
		r.add(item, ShortName(name), r.value(n))
	}
	if hasAttr(n, "itemscope") {
		return
	}
	for child := range n.ChildNodes() {
		r.addProperties(item, child)
	}
}

func (r *microdataReader) add(item Object, name string, value any) {
	text, _ := value.(string)
	if r.size.spend(len(name) + len(text)) {
		add(item, name, value)
	}
}

// value returns the value of the property that an element sets.
func (r *microdataReader) value(n *html.Node) any {
	switch {
	case r.size.exceeded():
		return nil
	case hasAttr(n, "itemscope"):
		return r.item(n)
	case hasAttr(n, "content"): // the standard has it only on <meta>, but search engines read it anywhere
		return htmltree.TrimmedAttr(n, "content")
	}
	switch n.DataAtom {
	case atom.A, atom.Area, atom.Link:
		if hasAttr(n, "href") {
			return r.resolve(htmltree.TrimmedAttr(n, "href"))
		}
	case atom.Img, atom.Source:
		return r.resolve(dom.ImageSource(func(name string) string { return htmltree.TrimmedAttr(n, name) }))
	case atom.Audio, atom.Embed, atom.Iframe, atom.Track, atom.Video:
		return r.resolve(htmltree.TrimmedAttr(n, "src"))
	case atom.Object:
		return r.resolve(htmltree.TrimmedAttr(n, "data"))
	case atom.Data, atom.Meter, atom.Input:
		return htmltree.TrimmedAttr(n, "value")
	}
	if datetime := htmltree.TrimmedAttr(n, "datetime"); datetime != "" {
		return datetime
	}
	for below := range n.Descendants() {
		r.size.text += visitCost + len(below.Data)
	}
	return dom.Wrap(n).Text()
}

// resolve returns the absolute form of a reference, or the reference if it has none.
func (r *microdataReader) resolve(ref string) string {
	absolute, err := r.base.Resolve(ref)
	if ref == "" || err != nil {
		return ref
	}
	if _, fragment, ok := strings.Cut(ref, "#"); ok {
		return absolute.String() + "#" + fragment
	}
	return absolute.String()
}

func (r *microdataReader) byID(id string) *html.Node {
	if r.ids == nil {
		r.ids = map[string]*html.Node{}
		for n := range r.root.Descendants() {
			if own := htmltree.TrimmedAttr(n, "id"); own != "" && r.ids[own] == nil {
				r.ids[own] = n
			}
		}
	}
	return r.ids[id]
}

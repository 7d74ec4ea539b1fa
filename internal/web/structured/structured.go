// Package structured reads the data that a page publishes for machines: JSON-LD,
// microdata and Open Graph.
//
// Its values are those of JSON: nil, bool, string, json.Number, []any and map[string]any.
package structured

import (
	"fmt"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/htmltree"
	"github.com/trawl/trawl/internal/web/weburl"
)

// The limits on one page. docs/limits.md states them.
const (
	maxValues = 1_000_000
	maxText   = 64 << 20
)

// ErrTooLarge reports a page whose data is past a limit.
var ErrTooLarge = &work.LimitError{
	Reason: "structured data too large",
	Detail: fmt.Sprintf("over %d values or %d MiB of text on one page", maxValues, maxText>>20),
}

// An Object is a JSON object.
type Object = map[string]any

// Read returns a page's data as one object. All three members are always there:
//
//	{
//	  "jsonld":    [{"@type": "Product", "offers": {"@type": "Offer", "price": 12.5}}],
//	  "microdata": [{"@type": "Product", "offers": {"@type": "Offer", "price": "12.50"}}],
//	  "opengraph": {"title": "Tea", "image": "https://...", "product:price:amount": "12.50"}
//	}
//
// The lists hold the top-level items in page order, with each "@graph" replaced by its
// members. Types and property names lose the prefix "https://schema.org/", and Open Graph
// names lose "og:". A microdata or Open Graph property with several values is a list.
// URLs in microdata are resolved against pageURL and the page's <base>.
//
// The tree is not changed. The only error is ErrTooLarge.
func Read(root *html.Node, pageURL string) (Object, error) {
	var found sources
	found.visit(root, false)

	var size budget
	jsonLD := []any{}
	for _, script := range found.scripts {
		for _, item := range readJSONLD(script, &size) {
			jsonLD = append(jsonLD, item)
		}
	}
	reader := microdataReader{root: root, base: found.baseURL(pageURL), size: &size}
	microdata := reader.items(found.items)
	openGraph := readOpenGraph(found.metas, &size)
	if size.exceeded() {
		return nil, ErrTooLarge
	}
	return Object{"jsonld": jsonLD, "microdata": microdata, "opengraph": openGraph}, nil
}

// sources are the elements of a page that hold data.
type sources struct {
	scripts []*html.Node
	items   []*html.Node // of microdata, at the top level
	metas   []*html.Node
	base    string
}

func (s *sources) visit(n *html.Node, inItem bool) {
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		if child.Type != html.ElementNode || child.DataAtom == atom.Template {
			continue
		}
		switch {
		case IsJSONLD(child):
			s.scripts = append(s.scripts, child)
		case child.DataAtom == atom.Meta:
			s.metas = append(s.metas, child)
		case child.DataAtom == atom.Base && s.base == "":
			s.base = htmltree.TrimmedAttr(child, "href")
		}
		// Sites often give itemprop to an item that is inside no other.
		isItem := hasAttr(child, "itemscope")
		if isItem && (!inItem || htmltree.TrimmedAttr(child, "itemprop") == "") {
			s.items = append(s.items, child)
		}
		s.visit(child, inItem || isItem)
	}
}

func (s *sources) baseURL(pageURL string) weburl.URL {
	page, _ := weburl.Parse(pageURL) // without a URL, absolute references still resolve
	page = page.Anonymous()
	if declared, err := page.Resolve(s.base); err == nil {
		return declared
	}
	return page
}

// A budget counts what has been read from one page.
type budget struct{ values, text int }

// spend counts a value that has a length, and reports whether it is within the limits.
func (b *budget) spend(length int) bool {
	b.values++
	b.text += length
	return !b.exceeded()
}

func (b *budget) exceeded() bool { return b.values > maxValues || b.text > maxText }

// add gives an object one more value for a name. Several values make a list.
func add(object Object, name string, value any) {
	switch old := object[name].(type) {
	case nil:
		object[name] = value
	case []any:
		object[name] = append(old, value)
	default:
		object[name] = []any{old, value}
	}
}

// ShortName returns a type or a property name without the address of its vocabulary, if
// that is schema.org.
func ShortName(name string) string {
	if !strings.Contains(name, ":") {
		return name
	}
	if _, short, ok := strings.Cut(name, "schema.org/"); ok {
		return strings.TrimSuffix(short, "/")
	}
	return strings.TrimPrefix(name, "schema:")
}

func hasAttr(n *html.Node, name string) bool {
	for i := range n.Attr {
		if n.Attr[i].Key == name {
			return true
		}
	}
	return false
}

// Package inert turns a crawled page into plain data that a browser can show safely: a tree
// of harmless elements, and style sheets as text. The tree has no script, and no attribute
// that loads or navigates. The styles may name URLs, so whoever shows them must block loading.
package inert

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// maxElements is how many of a page's elements are shown.
const maxElements = 30_000

// Page is a page to show.
type Page struct {
	URL   string `json:"url"` // where a crawl of it should start
	Title string `json:"title"`
	// Root is the html element, without its head.
	Root   *Node    `json:"root"`
	Styles []string `json:"styles"`
	// Truncated says that the end of a very large page is left out.
	Truncated bool `json:"truncated,omitempty"`

	styles []style
}

// Node is an element or, without a Tag, a text.
type Node struct {
	Text  string            `json:"text,omitempty"`
	Tag   string            `json:"tag,omitempty"`
	Attrs map[string]string `json:"attrs,omitempty"`
	// Index is an element's position among all of the document's, from 1, as in a learn.Click.
	Index int `json:"index,omitempty"`
	// URL is what a field with "as: url" reads from a link or an image.
	URL string `json:"url,omitempty"`
	// Block says that the element separates words in a field's text.
	Block    bool    `json:"block,omitempty"`
	Children []*Node `json:"children,omitempty"`
}

var (
	// Other elements become a div or a span.
	keptTags = strings.Fields(`html body a abbr address article aside b bdi bdo big blockquote br button caption center cite code col
		colgroup data dd del details dfn div dl dt em fieldset figcaption figure font footer h1 h2 h3 h4 h5 h6 header hgroup hr i img
		input ins kbd label legend li main mark menu nav ol optgroup option p pre q rp rt ruby s samp section select small span
		strike strong sub summary sup table tbody td textarea tfoot th thead time tr tt u ul var wbr`)
	// These have nothing to show. A style sheet is taken from style and link.
	droppedTags = strings.Fields(`script noscript template title meta base style link source track param noembed noframes`)
	// These are shown as an empty element.
	emptiedTags = strings.Fields(`iframe frame frameset object embed applet video audio canvas svg`)
	keptAttrs   = strings.Fields(`class id style lang dir title alt hidden role open width height align valign colspan rowspan span
		start type value placeholder datetime content color bgcolor border cellpadding cellspacing`)
	// Style sheets often select by these.
	stateAttr = regexp.MustCompile(`^(data|aria)-[a-z0-9-]+$`)
)

// FromResponse converts an HTML page. Its Styles are empty until AddSheets.
func FromResponse(response *trawl.Response) (*Page, error) {
	document, err := dom.Parse(response.UTF8())
	if err != nil {
		return nil, err
	}
	c := converter{response: response, page: &Page{URL: response.URL, Title: response.Title(), Styles: []string{}}}
	c.indexes = map[*html.Node]int{}
	for n := range document.Unwrap().Descendants() {
		if n.Type == html.ElementNode {
			c.indexes[n] = len(c.indexes) + 1
		}
	}
	for child := range document.Unwrap().ChildNodes() {
		if child.Type == html.ElementNode {
			c.page.Root = c.element(child)
		}
	}
	return c.page, nil
}

type converter struct {
	response *trawl.Response
	page     *Page
	elements int
	indexes  map[*html.Node]int
}

// element returns nil for an element that is not shown.
func (c *converter) element(n *html.Node) *Node {
	c.noteStyle(n)
	if slices.Contains(droppedTags, n.Data) {
		return nil
	}
	if c.elements >= maxElements {
		c.page.Truncated = true
		return nil
	}
	c.elements++
	node := &Node{Tag: shownTag(n), Attrs: shownAttrs(n), Index: c.indexes[n], URL: c.target(n), Block: dom.SeparatesWords(n)}
	if !slices.Contains(emptiedTags, n.Data) {
		node.Children = c.children(n)
	}
	if n.Data == "head" { // it was read only for its styles
		return nil
	}
	return node
}

func (c *converter) children(n *html.Node) (all []*Node) {
	for child := range n.ChildNodes() {
		switch child.Type {
		case html.TextNode:
			all = append(all, &Node{Text: child.Data})
		case html.ElementNode:
			if node := c.element(child); node != nil {
				all = append(all, node)
			}
		}
	}
	return all
}

func shownTag(n *html.Node) string {
	switch {
	case n.Namespace == "" && slices.Contains(keptTags, n.Data):
		return n.Data
	case dom.SeparatesWords(n):
		return "div"
	}
	return "span"
}

func shownAttrs(n *html.Node) map[string]string {
	attrs := map[string]string{}
	for _, a := range n.Attr {
		if a.Namespace == "" && (slices.Contains(keptAttrs, a.Key) || stateAttr.MatchString(a.Key)) {
			attrs[a.Key] = a.Val
		}
	}
	return attrs
}

// target returns the http or https URL that a link or an image refers to, or "".
func (c *converter) target(n *html.Node) string {
	switch n.Data {
	case "a":
		return resolve(c.response, htmltree.Attr(n, "href"))
	case "img":
		return resolve(c.response, dom.ImageSource(func(name string) string { return htmltree.Attr(n, name) }))
	}
	return ""
}

func resolve(base *trawl.Response, ref string) string {
	if ref == "" {
		return ""
	}
	url, err := base.Resolve(ref)
	if err != nil || !strings.HasPrefix(url, "http") {
		return ""
	}
	return url
}

// Package page holds a sampled page for the learner: its tree, an index of its text, its
// rows, and the values that a real spider reads from it.
package page

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/dom"
)

// Page is a parsed response. It is for one goroutine at a time.
type Page struct {
	*trawl.Response
	// Root is the document, or nil if the page is not HTML or XML.
	Root *html.Node

	tree   dom.Node
	text   string // of the whole page, squeezed
	spans  map[*html.Node]span
	texts  []*html.Node // the text nodes that are not blank, in order
	links  []Link
	clicks []click
	memos  map[any]any
}

// A span is the part of the page's squeezed text that a node holds.
type span struct{ start, end int }

// New parses a response, and keeps it.
func New(resp *trawl.Response) (*Page, error) {
	p := &Page{Response: resp, spans: map[*html.Node]span{}, memos: map[any]any{}}
	if !resp.IsHTML() && !dom.IsXML(resp.MediaType()) {
		return p, nil
	}
	tree, err := dom.Parser{}.ParseAs(resp.MediaType(), resp.UTF8())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", resp.URL, err)
	}
	p.tree, p.Root = tree, tree.Unwrap()
	var text strings.Builder
	p.index(p.Root, &text)
	p.text = text.String()
	return p, nil
}

func (p *Page) index(n *html.Node, text *strings.Builder) {
	start := text.Len()
	switch {
	case n.Type == html.TextNode:
		text.WriteString(Squeeze(n.Data))
		if text.Len() > start {
			p.texts = append(p.texts, n)
		}
	case n.DataAtom != atom.Script && n.DataAtom != atom.Style:
		for child := range n.ChildNodes() {
			p.index(child, text)
		}
	}
	p.spans[n] = span{start, text.Len()}
}

// Memo computes a value once for a page. As for a context, the key should be of the caller's own type.
func Memo[T any](p *Page, key any, compute func() T) T {
	value, known := p.memos[key].(T)
	if !known {
		value = compute()
		p.memos[key] = value
	}
	return value
}

// Squeeze removes white space and invisible characters, which do not count when texts are compared.
func Squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if IsBlank(r) {
			return -1
		}
		return r
	}, text)
}

// IsBlank reports whether Squeeze removes a character.
func IsBlank(r rune) bool {
	return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
}

// Squeezed returns the squeezed text of a node, at no cost.
func (p *Page) Squeezed(n *html.Node) string {
	s := p.spans[n]
	return p.text[s.start:s.end]
}

// Texts returns the text nodes in a node that are not blank, leaving out scripts and styles.
func (p *Page) Texts(n *html.Node) []*html.Node {
	s := p.spans[n]
	return p.texts[p.textAt(s.start):p.textAt(s.end)]
}

// TextsBefore returns the page's text nodes that end before a node begins.
func (p *Page) TextsBefore(n *html.Node) []*html.Node { return p.texts[:p.textAt(p.spans[n].start)] }

// textAt returns the index of the first text node that ends after an offset.
func (p *Page) textAt(offset int) int {
	return sort.Search(len(p.texts), func(i int) bool { return p.spans[p.texts[i]].end > offset })
}

// Find returns the smallest node around each place, inside a node, where the page shows a text.
func (p *Page) Find(within *html.Node, text string) []*html.Node {
	const maxPlaces = 500
	text = Squeeze(text)
	var found []*html.Node
	for s := p.spans[within]; text != "" && len(found) < maxPlaces; {
		i := strings.Index(p.text[s.start:s.end], text)
		if i < 0 {
			break
		}
		n := p.texts[p.textAt(s.start+i)]
		s.start += i + len(text)
		for p.spans[n].end < s.start {
			n = n.Parent
		}
		found = append(found, n)
	}
	return slices.Compact(found)
}

// Shows reports whether a text is anywhere in the page's text.
func (p *Page) Shows(text string) bool { return strings.Contains(p.text, Squeeze(text)) }

// Select returns what a selector matches from a node of the page.
func (p *Page) Select(s dom.Selector, from *html.Node) []dom.Node {
	if from == p.Root {
		return s.All(p.tree) // which has an index of its elements
	}
	return s.All(dom.Wrap(from))
}

// Text returns the text of a node as a spider reads it.
func Text(n *html.Node) string { return dom.Wrap(n).Text() }

// Attr returns the value of an attribute, or "".
func Attr(n *html.Node, name string) string {
	value, _ := dom.Wrap(n).Attr(name)
	return value
}

// Contains reports whether n is outer or is inside it.
func Contains(outer, n *html.Node) bool {
	for n != nil && n != outer {
		n = n.Parent
	}
	return n != nil
}

// CommonAncestor returns the smallest node that contains two nodes of one tree.
func CommonAncestor(a, b *html.Node) *html.Node {
	for !Contains(a, b) {
		a = a.Parent
	}
	return a
}

// ChildToward returns the child of outer that contains n.
func ChildToward(outer, n *html.Node) *html.Node {
	for n.Parent != outer {
		n = n.Parent
	}
	return n
}

// NextElement returns the next sibling that is an element, or nil.
func NextElement(n *html.Node) *html.Node {
	for n = n.NextSibling; n != nil && n.Type != html.ElementNode; {
		n = n.NextSibling
	}
	return n
}

// PreviousElement returns the previous sibling that is an element, or nil.
func PreviousElement(n *html.Node) *html.Node {
	for n = n.PrevSibling; n != nil && n.Type != html.ElementNode; {
		n = n.PrevSibling
	}
	return n
}

// A Link is an <a> that leads to another page.
type Link struct {
	Node *html.Node
	URL  string // absolute, without a fragment
}

// Anchors returns the page's links to other http and https pages, in order.
func (p *Page) Anchors() []Link {
	if p.links != nil || p.Root == nil {
		return p.links
	}
	for n := range p.Root.Descendants() {
		if n.DataAtom != atom.A {
			continue
		}
		ref := strings.TrimSpace(Attr(n, "href"))
		if ref == "" || ref[0] == '#' {
			continue
		}
		if url, err := p.Resolve(ref); err == nil && url != p.URL {
			p.links = append(p.links, Link{n, url})
		}
	}
	return p.links
}

// AnchorURLs returns the URL of each of [Page.Anchors], by its node. It must not be changed.
func (p *Page) AnchorURLs() map[*html.Node]string {
	type key struct{}
	return Memo(p, key{}, func() map[*html.Node]string {
		urls := map[*html.Node]string{}
		for _, link := range p.Anchors() {
			urls[link.Node] = link.URL
		}
		return urls
	})
}

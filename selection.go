package trawl

import (
	"iter"

	"github.com/trawl/trawl/internal/web/dom"
)

// Selection is the part of a page that a selector matched. Text, Attr and HTML
// read its first match, and give "" if it has none. A bad selector matches
// nothing and fails the page; see [Response.Err].
type Selection struct {
	page  *Response
	nodes []dom.Node
}

// Find returns the descendants of the selection that match a CSS selector.
func (s Selection) Find(css string) Selection { return s.selectBy(dom.CSS(css)) }

// XPath returns what an XPath 1.0 expression selects from each match. The Text
// of a selected attribute is its value.
func (s Selection) XPath(expr string) Selection { return s.selectBy(dom.XPath(expr)) }

func (s Selection) selectBy(selector dom.Selector, err error) Selection {
	found := Selection{page: s.page}
	if err != nil {
		s.page.fail(&Error{Reason: "bad selector", Err: err})
		return found
	}
	if len(s.nodes) == 0 {
		return found
	}
	meter := s.page.meter
	err = meter.Do(func() {
		seen := map[dom.Node]bool{} // one match may hold another
		for _, from := range s.nodes {
			for _, n := range selector.All(from.Metered(meter)) {
				if !seen[n] {
					seen[n], found.nodes = true, append(found.nodes, n)
				}
			}
		}
	})
	if err != nil {
		s.page.fail(limitError(err))
		found.nodes = nil
	}
	return found
}

// Len returns the number of matches.
func (s Selection) Len() int { return len(s.nodes) }

// All yields each match as a selection of its own.
func (s Selection) All() iter.Seq[Selection] {
	return func(yield func(Selection) bool) {
		for i := range s.nodes {
			if !yield(Selection{s.page, s.nodes[i : i+1]}) {
				return
			}
		}
	}
}

// Text returns the text, but for scripts and styles, trimmed and with white
// space collapsed. As in a browser, blocks, cells and <br> separate words.
func (s Selection) Text() string { return s.first(dom.Node.Text) }

// HTML returns the markup, its own tags included.
func (s Selection) HTML() string { return s.first(dom.Node.HTML) }

// Attr returns the value of an attribute.
func (s Selection) Attr(name string) string {
	return s.first(func(n dom.Node) string {
		value, _ := n.Attr(name)
		return value
	})
}

func (s Selection) first(read func(dom.Node) string) string {
	if len(s.nodes) == 0 || s.page.meter.Err() != nil {
		return ""
	}
	return read(s.nodes[0])
}

// Links returns the absolute URL of each match that has an http or https href.
func (s Selection) Links() []string {
	var links []string
	for _, n := range s.nodes {
		if href, ok := n.Attr("href"); ok {
			if link, err := s.page.Resolve(href); err == nil {
				links = append(links, link)
			}
		}
	}
	return links
}

package field

import (
	"cmp"
	"encoding/json"
	stdhtml "html"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
)

// An occurrence is a node that holds a wanted value.
type occurrence struct {
	node     *html.Node
	readings []reading // cheapest first
	// origin is the same for the nodes around one place on the page.
	origin *html.Node
}

// text returns an attribute of the place, or with "" its text.
func (o occurrence) text(attr string) string {
	if attr != "" {
		return page.Attr(o.origin, attr)
	}
	return page.Text(o.origin)
}

// A reading is a rule without a source.
type reading struct {
	rule rule.Rule
	cost float64
}

// A locator finds a wanted value in a scope's markup.
type locator struct {
	page.Scope
	matcher *matcher
	hints   selector.Hints
	found   []occurrence
}

// A Place is a node that holds a value.
type Place struct {
	Node *html.Node
	// Cost is near 0 if the value is the node's whole text, and higher for a part of it,
	// for an attribute, and outside the page's content.
	Cost float64
}

// Places returns the places of a value in a scope, the likeliest first.
func Places(s page.Scope, want any) (all []Place) {
	seen := map[*html.Node]bool{}
	for _, o := range locate(s, want, newMatcher(), selector.Hints{}) {
		if !seen[o.origin] {
			seen[o.origin] = true
			all = append(all, Place{o.origin, o.readings[0].cost})
		}
	}
	return all
}

// Nodes returns the nodes of [Places].
func Nodes(s page.Scope, want any) (nodes []*html.Node) {
	for _, place := range Places(s, want) {
		nodes = append(nodes, place.Node)
	}
	return nodes
}

// locate returns the occurrences of a value, cheapest first.
func locate(s page.Scope, want any, m *matcher, h selector.Hints) []occurrence {
	l := &locator{Scope: s, matcher: m, hints: h}
	l.value(want)
	slices.SortStableFunc(l.found, func(a, b occurrence) int { return cmp.Compare(a.readings[0].cost, b.readings[0].cost) })
	return atClicks(s.Page, l.found, s.Clicked(Display(want)))
}

// atClicks keeps the occurrences that a user has pointed at. If there are none, as after
// the page has changed, it keeps all.
func atClicks(p *page.Page, all []occurrence, clicked []*html.Node) []occurrence {
	var kept []occurrence
	for _, o := range all {
		isLink := o.readings[0].rule.As == "url" // its text may be in an element of its own
		isAt := func(n *html.Node) bool {
			if o.node.Type == html.TextNode && p.Squeezed(o.node) == p.Squeezed(n) {
				return false // the element is meant, which may have more than one text in other items
			}
			return page.Contains(n, o.origin) || isLink && page.Contains(o.origin, n)
		}
		if slices.ContainsFunc(clicked, isAt) {
			kept = append(kept, o)
		}
	}
	if kept == nil {
		return all
	}
	return kept
}

func (l *locator) value(want any) {
	switch want := want.(type) {
	case string:
		l.text(want)
		if plain := stdhtml.UnescapeString(want); plain != want {
			l.text(plain)
		}
		if isoDate.MatchString(want) {
			l.typed(want, "date", dateParts)
		}
		if strings.HasPrefix(want, "http://") || strings.HasPrefix(want, "https://") {
			l.link(want)
		}
	case json.Number:
		l.typed(want, numberType(want), numberParts)
	case bool:
		l.typed(want, "bool", nil)
	case []any:
		l.list(want)
	}
}

// add notes the readings of a node, and of the elements around it that have no other text.
func (l *locator) add(n *html.Node, readings []reading) {
	if len(readings) == 0 {
		return
	}
	origin := n
	cost := 0.01 * float64(min(len(l.found), 30))
	if !l.IsRow() {
		cost += selector.RegionCost(l.Page, n)
	}
	put := func(n *html.Node, extra float64) {
		o := occurrence{n, slices.Clone(readings), origin}
		for i := range o.readings {
			o.readings[i].cost += cost + extra
		}
		l.found = append(l.found, o)
	}
	if r := readings[0].rule; r.Attr != "" || r.As == "url" {
		put(n, 0)
		return
	}
	wraps := func(outer *html.Node) bool {
		return l.Contains(outer) && outer.Type == html.ElementNode && len(l.Page.Squeezed(outer)) == len(l.Page.Squeezed(origin))
	}
	if n.Type == html.TextNode && wraps(n.Parent) {
		put(n, 0.6) // other pages may have more in the element
	} else {
		put(n, 0.1)
	}
	var extra float64
	for levels := 0; levels < 3 && wraps(n.Parent); levels++ {
		n = n.Parent
		if selector.IsHeading(n) {
			extra = 0
		}
		put(n, extra)
		extra += 0.05
		if n.DataAtom == atom.A || n.DataAtom == atom.Li {
			extra += 0.3 // other pages may have several
		}
	}
}

// roleCost is for a value that begins the page's title or is most of it, and so names the page's
// subject. A heading is the best place for it. A link to it is in a list of other items, and
// the title may be shortened.
func (l *locator) roleCost(n *html.Node, want any) float64 {
	text, isText := want.(string)
	title := page.Squeeze(l.Page.Title())
	text = page.Squeeze(text)
	if !isText || l.IsRow() || !strings.Contains(title, text) || 5*len(text) < len(title) {
		return 0
	}
	var cost float64
	for levels := 0; n != nil && levels < 4; n, levels = n.Parent, levels+1 {
		isMost := 2*len(text) >= len(l.Page.Squeezed(n))
		switch {
		case n.DataAtom == atom.H1 && isMost:
			return -0.9
		case (selector.IsHeading(n) || n.DataAtom == atom.Caption) && isMost:
			return -0.7
		case n.DataAtom == atom.Title:
			return 1.2
		case n.DataAtom == atom.A:
			cost = 0.4
		}
	}
	return cost
}

// attributes visits the attributes in the scope that may hold a value.
func (l *locator) attributes(visit func(n *html.Node, name, text string)) {
	element := func(n *html.Node) {
		for _, a := range n.Attr {
			if a.Val != "" && a.Key != "style" && a.Namespace == "" && !strings.HasPrefix(a.Key, "on") {
				visit(n, a.Key, a.Val)
			}
		}
	}
	for _, part := range l.Parts() {
		element(part)
		for n := range part.Descendants() {
			element(n)
		}
	}
}

func attrCost(n *html.Node, name string) float64 {
	switch {
	case name == "datetime", name == "content" && n.DataAtom != atom.Meta:
		return 0.2
	case name == "content", strings.HasPrefix(name, "data-"):
		return 0.7
	case name == "title", name == "alt", name == "value", name == "href", name == "src":
		return 1.1
	}
	return 1.8
}

// link finds a value that is the URL of a link or an image.
func (l *locator) link(want string) {
	l.attributes(func(n *html.Node, name, text string) {
		r := rule.Rule{As: "url"}
		if absolute(l.Page, strings.TrimSpace(text)) != want {
			return
		}
		if name != "href" && name != "src" && n.DataAtom != atom.Img {
			r.Attr = name
		}
		l.add(n, []reading{{r, 0}})
	})
}

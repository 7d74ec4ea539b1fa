package dom

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/limits/work"
)

// CSS compiles a selector that matches among a node's descendants. It may begin
// with ":scope" or a combinator, as "> b" and "+ dd" do, to match relative to the
// node. Scrapy's "::text" and "::attr(NAME)" select text nodes.
func CSS(source string) (Selector, error) {
	p := cssParser{rest: source}
	list, err := p.list(true)
	if err == nil && p.rest != "" {
		err = p.unexpected()
	}
	if err != nil {
		return nil, fmt.Errorf("CSS selector %q: %w", source, err)
	}
	flat, names := flatten(list), list.lastNames()
	relative := slices.ContainsFunc(list, func(c *chain) bool { return c.relative })
	return func(from Node, yield func(Node) bool) {
		switch {
		case from.tree != nil && flat != nil:
			flat.search(from, names, yield)
		case from.tree != nil && !relative:
			list.searchNamed(from, names, yield)
		default:
			list.search(origin{from.Unwrap(), from.meter}, func(n *html.Node, c *chain) bool { return c.pick(n, yield) })
		}
	}, nil
}

// An origin is the node that a search began at, with the meter that can stop the search.
type origin struct {
	node  *html.Node
	meter *work.Meter
}

// A test is one condition on an element.
type test struct {
	holds func(n *html.Node, scope origin) bool
	// key is set if the test needs the element to have this attribute, and looks at nothing else.
	key string
	// anyValue says that it is enough to have the attribute.
	anyValue bool
}

// A step is a compound selector, with the combinator that joins it to the step before.
type step struct {
	combinator byte
	name       string // of the element, or "" for any
	tests      []test
	source     string
}

// fits reports whether a node has the step's name. Most have not, so it is asked first.
func (s *step) fits(n *html.Node) bool {
	return s.name == "" || len(n.Data) == len(s.name) && (n.Data == s.name || strings.EqualFold(n.Data, s.name))
}

// A chain is a complex selector.
type chain struct {
	steps []step
	// relative says that the first step is the scope itself.
	relative bool
	// text and attr are the pseudo-elements.
	text bool
	attr string
}

type chains []*chain

var isScope = test{holds: func(n *html.Node, scope origin) bool { return n == scope.node }}

// lastNames returns the names that a match can have.
func (list chains) lastNames() *nameSet {
	var names nameSet
	for _, c := range list {
		name := c.steps[len(c.steps)-1].name
		if name != "" && isASCII(name) {
			names[elementNamed(lowered(name)).id] = true
			continue
		}
		for _, e := range elements {
			names[e.id] = true
		}
	}
	return &names
}

// searchNamed matches in the linked form of a flat tree, and looks only at elements with the names.
func (list chains) searchNamed(from Node, names *nameSet, yield func(Node) bool) {
	for id := range from.tree.descendants(from.id, names) {
		n, scope := from.tree.linkedNode(id), origin{from.Unwrap(), from.meter}
		i := slices.IndexFunc(list, func(c *chain) bool { return c.matches(n, scope) })
		if i >= 0 && !list[i].pick(n, yield) {
			return
		}
	}
}

// search visits each element that a chain matches, until visit returns false.
func (list chains) search(scope origin, visit func(*html.Node, *chain) bool) {
	try := func(n *html.Node) bool {
		for _, c := range list {
			if (n != scope.node || c.relative) && c.matches(n, scope) {
				return visit(n, c)
			}
		}
		return true
	}
	for top, last := scope.node, list.reach(scope.node); top != nil; top = top.NextSibling {
		if !try(top) {
			return
		}
		for n := top.FirstChild; n != nil; n = following(n, top) {
			if n.Type == html.ElementNode && !try(n) {
				return
			}
		}
		if top == last {
			return
		}
	}
}

// following returns the node after n in document order, or nil at the end of top.
func following(n, top *html.Node) *html.Node {
	if n.FirstChild != nil {
		return n.FirstChild
	}
	for ; n != top; n = n.Parent {
		if n.NextSibling != nil {
			return n.NextSibling
		}
	}
	return nil
}

// reach returns the last of the scope's siblings that can hold a match, or nil for all.
func (list chains) reach(scope *html.Node) *html.Node {
	var hops int
	for _, c := range list {
		for i := 1; c.relative && i < len(c.steps) && strings.IndexByte("+~", c.steps[i].combinator) >= 0; i++ {
			if c.steps[i].combinator == '~' {
				return nil
			}
			hops = max(hops, i)
		}
	}
	for last := scope; last != nil; last = last.NextSibling {
		if last == scope || last.Type == html.ElementNode {
			if hops--; hops < 0 {
				return last
			}
		}
	}
	return nil
}

func (list chains) matches(n *html.Node, scope origin) bool {
	return slices.ContainsFunc(list, func(c *chain) bool { return c.matches(n, scope) })
}

func (c *chain) matches(n *html.Node, scope origin) bool {
	return n.Type == html.ElementNode && c.match(len(c.steps)-1, n, scope) == matched
}

// A verdict says how far a failure reaches, which keeps "a b c d" from trying
// every choice of ancestors on a deep page.
type verdict int

const (
	matched verdict = iota
	notHere
	noSibling
	nowhere
)

func (c *chain) match(i int, n *html.Node, scope origin) verdict {
	if n.Type != html.ElementNode && (i > 0 || !c.relative) || !c.steps[i].fits(n) {
		return notHere
	}
	scope.meter.Check()
	for _, t := range c.steps[i].tests {
		if !t.holds(n, scope) {
			return notHere
		}
	}
	if i == 0 {
		return matched
	}
	switch combinator := c.steps[i].combinator; combinator {
	case '+', '~':
		for at := n.PrevSibling; at != nil; at = at.PrevSibling {
			if at.Type != html.ElementNode {
				continue
			}
			if v := c.match(i-1, at, scope); v != notHere || combinator == '+' {
				return v
			}
		}
		return noSibling
	default:
		for at := n.Parent; at != nil; at = at.Parent {
			if v := c.match(i-1, at, scope); v == matched || v == nowhere {
				return v
			}
			if combinator == '>' {
				return noSibling
			}
		}
		return nowhere
	}
}

// pick yields what the chain selects of an element that it matches.
func (c *chain) pick(n *html.Node, yield func(Node) bool) bool {
	switch {
	case c.attr != "":
		value, ok := Node{n: n}.Attr(c.attr)
		return !ok || yield(attrNode(c.attr, value))
	case c.text:
		for child := range n.ChildNodes() {
			if child.Type == html.TextNode && strings.TrimSpace(child.Data) != "" && !yield(Node{n: child}) {
				return false
			}
		}
		return true
	}
	return yield(Node{n: n})
}

package dom

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// A flatSelector is a CSS selector that can be matched in a [flatTree]. It has only names,
// tests of one attribute each, and combinators for children and descendants.
type flatSelector []flatChain

type flatChain struct {
	steps    []flatStep
	relative bool
	attr     string
}

type flatStep struct {
	*step
	id nameID // of its name
}

// flatten returns nil for a selector that needs the linked form.
func flatten(list chains) (s flatSelector) {
	for _, c := range list {
		flat, ok := flattenChain(c)
		if !ok {
			return nil
		}
		s = append(s, flat)
	}
	return s
}

func flattenChain(c *chain) (flat flatChain, ok bool) {
	flat = flatChain{relative: c.relative, attr: c.attr}
	for i := range c.steps {
		s := &c.steps[i]
		isScope := c.relative && i == 0
		switch {
		case s.combinator == '+', s.combinator == '~', !isASCII(s.name):
			return flat, false
		case isScope && (s.name != "" || len(s.tests) != 1 || len(c.steps) == 1):
			return flat, false
		case !isScope && slices.ContainsFunc(s.tests, func(t test) bool { return t.key == "" }):
			return flat, false
		}
		flat.steps = append(flat.steps, flatStep{s, elementNamed(lowered(s.name)).id})
	}
	return flat, !c.text
}

func isASCII(s string) bool { return !strings.ContainsFunc(s, func(r rune) bool { return r > '~' }) }

// A flatSearch is one use of a flatSelector.
type flatSearch struct {
	tree  *flatTree
	scope Node
	probe *html.Node // an element with one attribute, for the tests
}

func (s flatSelector) search(from Node, names *nameSet, yield func(Node) bool) {
	search := flatSearch{tree: from.tree, scope: from}
	for id := range from.tree.descendants(from.id, names) {
		if !s.visit(&search, id, yield) {
			return
		}
	}
}

// visit yields what the first chain that matches an element selects of it.
func (s flatSelector) visit(search *flatSearch, id nodeID, yield func(Node) bool) (more bool) {
	for i := range s {
		c := &s[i]
		if search.match(c, len(c.steps)-1, id) != matched {
			continue
		}
		if c.attr == "" {
			return yield(Node{tree: search.tree, id: id})
		}
		value, ok := Node{tree: search.tree, id: id}.Attr(c.attr)
		return !ok || yield(attrNode(c.attr, value))
	}
	return true
}

// match is [chain.match] for the flat form.
func (s *flatSearch) match(c *flatChain, i int, id nodeID) verdict {
	isScope := i == 0 && c.relative
	switch {
	case isScope && id == s.scope.id:
		return matched
	case isScope, !s.fits(c.steps[i], id):
		return notHere
	case i == 0:
		return matched
	}
	for at := s.tree.nodes[id].parent; at >= 0; at = s.tree.nodes[at].parent {
		if v := s.match(c, i-1, at); v == matched || v == nowhere {
			return v
		}
		if c.steps[i].combinator == '>' {
			return noSibling
		}
	}
	return nowhere
}

func (s *flatSearch) fits(step flatStep, id nodeID) bool {
	n := &s.tree.nodes[id]
	switch {
	case n.name < unknownName, step.name != "" && n.name != step.id:
		return false
	case step.name != "" && step.id == unknownName && !isKey(s.tree.rawName(n.span), step.name):
		return false
	}
	s.scope.meter.Check()
	for i := range step.tests {
		if !s.passes(&step.tests[i], id) {
			return false
		}
	}
	return true
}

func (s *flatSearch) passes(t *test, id nodeID) bool {
	if !s.tree.hasPlainAttrs(id) {
		return t.holds(s.tree.detached(id), origin{})
	}
	value, ok := s.tree.rawAttr(&s.tree.nodes[id], t.key)
	if !ok || t.anyValue {
		return ok
	}
	if s.probe == nil {
		s.probe = &html.Node{Type: html.ElementNode, Attr: make([]html.Attribute, 1)}
	}
	s.probe.Attr[0] = html.Attribute{Key: t.key, Val: frozen(decodedValue(value))}
	return t.holds(s.probe, origin{})
}

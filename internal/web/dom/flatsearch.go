package dom

import (
	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/limits/work"
)

// A flatSearch is one use of a flatSelector.
type flatSearch struct {
	tree  *flatTree
	scope nodeID
	meter *work.Meter
	probe *html.Node // an element with one attribute, for the tests
}

func (s flatSelector) search(from Node, names *nameSet, yield func(Node) bool) {
	search := flatSearch{tree: from.tree, scope: from.id, meter: from.meter}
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
		last := len(c.steps) - 1
		fits := search.hasName(c.steps[last], id) && search.passesAll(c.steps[last], id)
		if !fits || search.matchAncestors(c, last, id) != matched {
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

// matchAncestors is the part of [chain.match] for the steps before the one at i, which the
// element fits.
func (s *flatSearch) matchAncestors(c *flatChain, i int, id nodeID) verdict {
	if i == 0 {
		return matched
	}
	s.meter.Check()
	step, nodes := c.steps[i-1], s.tree.nodes
	isScope := i == 1 && c.relative
	var outcomes []outcome
	for at := nodes[id].parent; at >= 0; at = nodes[at].parent {
		fits := at == s.scope
		if !isScope {
			fits = s.hasName(step, at) && s.passesOnce(step, at, &outcomes)
		}
		v := notHere
		if fits {
			v = s.matchAncestors(c, i-1, at)
		}
		if v == matched || v == nowhere {
			return v
		}
		if c.steps[i].combinator == '>' {
			return noSibling
		}
	}
	return nowhere
}

func (s *flatSearch) hasName(step flatStep, id nodeID) bool {
	n := &s.tree.nodes[id]
	if step.name == "" {
		return n.name >= unknownName
	}
	return n.name == step.id && (step.id != unknownName || isKey(s.tree.rawName(n.span), step.name))
}

// An outcome is whether an element passes the tests of a step.
type outcome uint8

const (
	untested outcome = iota
	passed
	failed
)

// maxTestedSteps bounds a tree's outcomes, for a parser that makes up a selector for each row.
const maxTestedSteps = 64

// outcomesOf returns a step's outcome for each node. An element is an ancestor of many, and its
// tag is then read only once for them all.
func (t *flatTree) outcomesOf(s *step) []outcome {
	if known := t.outcomes[s.source]; known != nil {
		return known
	}
	if t.outcomes == nil || len(t.outcomes) == maxTestedSteps {
		t.outcomes = map[string][]outcome{}
	}
	t.outcomes[s.source] = make([]outcome, len(t.nodes))
	return t.outcomes[s.source]
}

// passesOnce is passesAll with the step's outcomes, which it looks up on first use.
func (s *flatSearch) passesOnce(step flatStep, id nodeID, outcomes *[]outcome) bool {
	if step.tests == nil {
		return true
	}
	if *outcomes == nil {
		*outcomes = s.tree.outcomesOf(step.step)
	}
	known := &(*outcomes)[id]
	if *known == untested {
		result := failed
		if s.passesAll(step, id) {
			result = passed
		}
		*known = result
	}
	return *known == passed
}

func (s *flatSearch) passesAll(step flatStep, id nodeID) bool {
	s.meter.Check()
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

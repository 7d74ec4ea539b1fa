package dom

import (
	"slices"
	"strings"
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

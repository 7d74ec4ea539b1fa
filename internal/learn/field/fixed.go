package field

import (
	"slices"

	"github.com/trawl/trawl/internal/learn/page"
)

// readsFixedPart reports whether a rule reads a part that is the same on all pages, such as
// a site's list of categories.
func (r ranking) readsFixedPart(p *proposal) bool {
	var parts []string
	for i, res := range p.results {
		if res.node == nil || r.scopes[i].IsRow() {
			return false
		}
		parts = append(parts, partAround(r.scopes[i].Page, res))
	}
	return len(parts) > 1 && len(slices.Compact(parts)) == 1
}

// partAround returns the text of the smallest element around a match that has more than a label and a value.
func partAround(p *page.Page, res result) string {
	const minTexts = 3
	n := res.node
	for n.Parent != nil && len(p.Texts(n)) < minTexts {
		n = n.Parent
	}
	return p.Squeezed(n)
}

// hasVaryingRule reports whether a rule reproduces the examples, and gives plausible values
// that are not all the same in most other scopes.
func (r ranking) hasVaryingRule() bool {
	return slices.ContainsFunc(r.proposals, func(p *proposal) bool {
		var plausible int
		for _, scope := range r.unknown {
			if p.plausible[scope] > 0 {
				plausible++
			}
		}
		return count(p.right) == len(p.right) && 2*plausible > len(r.unknown) && !r.isConstant(p)
	})
}

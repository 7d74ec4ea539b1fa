package field

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/trawl/trawl/internal/learn/selector"
)

const (
	maxCandidates   = 8
	maxAlternatives = 4
	// evidenceWeight is what it is worth, in cost, to give a plausible value on all of many pages.
	evidenceWeight = 8.0
	// costAlternative is for each rule of a field after the first that an example needs.
	costAlternative = 0.8
	// costAbridged is for a rule that gives a shortened text where another has all of it, however seldom.
	costAbridged = 1.5
)

// A choice is a list of alternatives.
type choice struct {
	proposals []*proposal
	right     int
	score     float64
}

// first returns the alternative that matches in a scope, or nil.
func (c choice) first(scope int) *proposal {
	for _, p := range c.proposals {
		if !IsEmpty(p.results[scope].value) {
			return p
		}
	}
	return nil
}

func (c choice) value(scope int) any {
	if p := c.first(scope); p != nil {
		return p.results[scope].value
	}
	return nil
}

func (c choice) with(p *proposal) choice {
	return choice{proposals: append(slices.Clip(c.proposals), p)}
}

func byMerit(a, b choice) int { return cmp.Or(b.right-a.right, cmp.Compare(b.score, a.score)) }

// A ranking orders the ways to combine a learner's proposals.
type ranking struct {
	*learner
	// known are the examples that some proposal reproduces. unknown are the other scopes.
	known, unknown []int
	// constantWeight is what the evidence for a rule is worth if its value never changes.
	constantWeight float64
}

// rank returns the best choices, in order.
func (l *learner) rank() []choice {
	r := ranking{learner: l}
	for i := range l.scopes {
		if i < len(l.Examples) && l.isReproduced(i) {
			r.known = append(r.known, i)
		} else {
			r.unknown = append(r.unknown, i)
		}
	}
	r.dropTitleCuts()
	r.dropChanceMatches()
	r.constantWeight = r.weighConstants()
	j := newJudge(l)
	r.preferDateKind(j)
	for _, p := range l.proposals {
		p.plausible = make([]float64, len(l.scopes))
		for _, scope := range r.unknown {
			p.plausible[scope] = j.rate(p, scope)
		}
		if slices.ContainsFunc(r.unknown, func(scope int) bool { return j.isAbridged(p, scope) }) {
			p.cost += costAbridged
		}
	}
	varies := r.hasVaryingRule()
	var singles []choice
	for _, p := range l.proposals {
		if varies && r.isConstant(p) && r.readsFixedPart(p) {
			p.cost += evidenceWeight // that it matches on every page is no evidence
		}
		singles = append(singles, r.scored(choice{proposals: []*proposal{p}}))
	}
	slices.SortStableFunc(singles, byMerit)

	all := slices.Concat(singles, r.combinations(singles))
	slices.SortStableFunc(all, byMerit)
	all = r.varied(all)
	for i, c := range all {
		all[i] = r.withFallbacks(c, singles)
	}
	slices.SortStableFunc(all, byMerit)
	return all
}

// scored returns a choice with its score.
func (r ranking) scored(c choice) choice {
	for _, i := range r.known {
		if Reproduces(r.Examples[i].Value, c.value(i)) {
			c.right++
		}
	}
	for _, p := range c.proposals {
		c.score -= p.cost / float64(len(c.proposals))
	}
	c.score -= costAlternative * float64(len(c.proposals)-1)
	c.score += r.evidence(c)
	return c
}

// evidence is what a choice's values in the unknown scopes are worth.
func (r ranking) evidence(c choice) float64 {
	var sum float64
	for _, scope := range r.unknown {
		if p := c.first(scope); p != nil {
			sum += p.plausible[scope]
		}
	}
	if sum > 0 && r.isConstant(c.proposals[0]) {
		sum *= r.constantWeight
	}
	return evidenceWeight * sum / float64(len(r.unknown)+1)
}

// isConstant reports whether a rule gives only one value, in all scopes.
func (r ranking) isConstant(p *proposal) bool {
	var first any
	for _, res := range p.results {
		if IsEmpty(first) {
			first = res.value
		} else if !IsEmpty(res.value) && !reflect.DeepEqual(first, res.value) {
			return false
		}
	}
	return true
}

// weighConstants says how far to trust a rule whose value never changes. It may read a menu
// that happens to have the example's value. But if the content of every page has that value
// in several places, the sampled items probably share it.
func (r ranking) weighConstants() float64 {
	var origins []any
	for _, p := range r.proposals {
		everywhere := !slices.ContainsFunc(p.results, func(res result) bool { return IsEmpty(res.value) })
		if !everywhere || p.source != r.proposals[0].source || !r.isConstant(p) || slices.Contains(origins, p.origin) {
			continue
		}
		if n := p.results[0].node; n == nil || selector.RegionCost(r.scopes[0].Page, n) == 0 {
			origins = append(origins, p.origin)
		}
	}
	if len(origins) > 1 {
		return 0.95
	}
	return 0.65
}

// combinations returns lists of alternatives, for examples whose pages differ.
func (r ranking) combinations(singles []choice) (all []choice) {
	const maxStarts = 8
	for _, start := range singles {
		if len(all) == maxStarts {
			break
		}
		if start.right == len(r.known) || r.gain(choice{}, start.proposals[0]) <= 0 {
			continue
		}
		c := start
		for len(c.proposals) < maxAlternatives && c.right < len(r.known) {
			next, ok := r.bestExtension(c, singles)
			if !ok {
				break
			}
			c = next
		}
		if len(c.proposals) > 1 {
			all = append(all, c)
		}
	}
	return all
}

func (r ranking) bestExtension(c choice, singles []choice) (best choice, ok bool) {
	for _, s := range singles {
		if r.gain(c, s.proposals[0]) <= 0 {
			continue
		}
		if longer := r.scored(c.with(s.proposals[0])); !ok || byMerit(longer, best) < 0 {
			best, ok = longer, true
		}
	}
	return best, ok
}

// gain returns how many more examples a choice reproduces with another alternative, or -1
// if that gives a wrong value for one.
func (r ranking) gain(c choice, p *proposal) (n int) {
	for _, i := range r.known {
		switch {
		case c.first(i) != nil, IsEmpty(p.results[i].value):
		case !p.right[i]:
			return -1
		default:
			n++
		}
	}
	return n
}

// varied keeps the best choices, but few that give the same values, so that the list shows
// what the examples leave open.
func (r ranking) varied(all []choice) (kept []choice) {
	const maxAlike = 2
	for _, c := range all {
		var alike int
		for _, k := range kept {
			if !slices.ContainsFunc(r.unknown, func(scope int) bool { return !Equal(c.value(scope), k.value(scope)) }) {
				alike++
			}
		}
		if len(kept) < maxCandidates && (alike < maxAlike || len(r.unknown) == 0) {
			kept = append(kept, c)
		}
	}
	return kept
}

// withFallbacks adds alternatives for the unknown scopes in which a choice matches nothing.
func (r ranking) withFallbacks(c choice, singles []choice) choice {
	const maxCost, costFallback = 5.0, 0.3
	for len(c.proposals) < maxAlternatives-1 {
		best := c
		for _, s := range singles {
			p := s.proposals[0]
			if p.cost > maxCost || r.gain(c, p) < 0 || !r.isSafeFallback(c, p) {
				continue
			}
			longer := c.with(p)
			longer.right = c.right
			longer.score = c.score + 0.8*(r.evidence(longer)-r.evidence(c)) - costFallback - 0.03*p.cost
			if longer.score > best.score {
				best = longer
			}
		}
		if len(best.proposals) == len(c.proposals) {
			break
		}
		c = best
	}
	if p := c.proposals[0].companion; p != nil && !slices.Contains(c.proposals, p) && r.gain(c, p) == 0 {
		c.proposals = append(slices.Clip(c.proposals), p)
	}
	return c
}

// isSafeFallback reports whether a rule adds only plausible values to a choice, and mostly
// agrees with it where both match. The field may just be absent where the choice finds nothing.
func (r ranking) isSafeFallback(c choice, p *proposal) bool {
	const minPlausible = 0.45
	var added, same, different int
	for _, scope := range r.unknown {
		switch value := p.results[scope].value; {
		case IsEmpty(value):
		case c.first(scope) == nil && p.plausible[scope] < minPlausible:
			return false
		case c.first(scope) == nil:
			added++
		case Equal(c.value(scope), value):
			same++
		default:
			different++
		}
	}
	return added > 0 && different <= same
}

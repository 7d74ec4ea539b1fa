package field

import (
	"context"
	"math"
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
)

// The size of a search.
const (
	// Rules are proposed from the first few examples, and from more only if none reproduces them.
	usualSources, maxSources = 3, 12
	maxOccurrences           = 24
	// For each occurrence: how many of its selectors are tried, and how many are kept.
	maxTried, maxKept = 50, 5
	// maxCostGap is how much dearer than a rule that works everywhere another may be, and still be tried.
	maxCostGap   = 3.5
	minPlaceCost = 0.5
	// costWholeRow is for reading all of a row's text, where any other field may have a number too.
	costWholeRow = 1.5
	// costOtherOrder is for giving a list in another order than the example's.
	costOtherOrder = 2.0
)

// A proposal is a rule that reproduces at least one example.
type proposal struct {
	rule rule.Rule
	cost float64
	// results has one for each scope.
	results []result
	// right says which examples it reproduces.
	right []bool
	// source is the scope that it was proposed for, and origin tells apart the places there that have the value.
	source *html.Node
	origin any

	// companion is the fallback to add even if no sampled page needs it, or nil.
	companion *proposal

	plausible []float64 // for each scope
	dateFit   DateFit
	isUTCDay  bool // see markUTCDays
}

func (l *learner) search(ctx context.Context) error {
	var sources int
	for i, e := range l.Examples {
		if IsEmpty(e.Value) || sources == maxSources || sources >= usualSources && l.isReproduced(i) {
			continue
		}
		sources++
		occurrences := locate(e.Scope, e.Value, l.matcher, l.hints)
		if len(occurrences) > maxOccurrences {
			occurrences = l.teasersLast(e, occurrences)[:maxOccurrences]
		}
		l.proposeLabels(e, occurrences)
		for _, o := range occurrences {
			if err := ctx.Err(); err != nil {
				return err
			}
			l.proposeFor(e, o)
		}
		if err := l.proposeData(e); err != nil {
			return err
		}
	}
	l.proposeFromEnd()
	return nil
}

func (l *learner) isReproduced(example int) bool {
	return slices.ContainsFunc(l.proposals, func(p *proposal) bool { return p.right[example] })
}

// proposeFor combines the selectors of an occurrence with its readings.
func (l *learner) proposeFor(e Example, o occurrence) {
	limit := l.costLimit()
	if o.readings[0].cost+minPlaceCost > limit {
		return
	}
	places := selector.Places(e.Scope, o.node, l.hints)
	role := (&locator{Scope: e.Scope}).roleCost(o.origin, e.Value)
	if o.node == e.Scope.Node && o.readings[0].rule.Attr == "" && hasSeveralTexts(o.node) {
		role += costWholeRow
	}
	for i, how := range o.readings {
		quota := maxKept
		if i > 0 {
			quota = 2
		}
		var complete, partial int
		for j, place := range places {
			cost := how.cost + place.Cost + role
			if cost > limit || complete == quota || j >= maxTried && complete+partial > 0 {
				break
			}
			r := how.rule
			r.In, r.CSS, r.XPath = place.Rule.In, place.Rule.CSS, place.Rule.XPath
			res := l.matcher.read(e.Scope, r)
			if r.CSS != "" && o.node.Type == html.ElementNode && res.node != o.node && res.node != nil && isFormer(e.Scope.Page, res.node) {
				r.CSS += positionFromEnd(o.node) // past the former price, which other items do not have
				res, cost = l.matcher.read(e.Scope, r), cost+costFromEnd
			}
			isReordered := r.All && !Equal(firstOf(e.Value), firstOf(res.value)) // so its first match is another node
			if !Reproduces(e.Value, res.value) || !isReordered && !isAround(res.node, o.node) {
				continue
			}
			p := &proposal{rule: r, cost: cost + ambiguityCost(res), source: e.Scope.Node, origin: o.origin}
			l.noteTitleCut(r, o.text(r.Attr), e)
			l.evaluate(p, len(l.Examples))
			switch {
			case count(p.right) == len(p.right) && res.others == 0:
				complete++
			case partial >= quota+1:
				continue
			default:
				partial++
			}
			l.keep(p)
		}
	}
}

// costLimit returns the cost above which a rule has no chance against those found so far.
func (l *learner) costLimit() float64 {
	limit, gap := math.Inf(1), maxCostGap
	if len(l.Examples) > 0 && MayBeDate(l.Examples[0].Value) {
		gap += costOtherDate
	}
	for _, p := range l.proposals {
		matchesAll := !slices.ContainsFunc(p.results, func(r result) bool { return IsEmpty(r.value) })
		if matchesAll && count(p.right) == len(p.right) {
			limit = min(limit, p.cost+gap)
		}
	}
	return limit
}

func isAround(a, b *html.Node) bool { return page.Contains(a, b) || page.Contains(b, a) }

// ambiguityCost is for a rule that is right only because its match comes first.
func ambiguityCost(res result) float64 {
	if res.others == 0 {
		return 0
	}
	return 0.45 + 0.35*math.Log2(float64(res.others))
}

// evaluate gives a proposal its results in the first n scopes.
func (l *learner) evaluate(p *proposal, n int) {
	for _, s := range l.scopes[len(p.results):n] {
		l.record(p, l.matcher.read(s, p.rule))
	}
}

// record adds a proposal's result in its next scope.
func (l *learner) record(p *proposal, res result) {
	if i := len(p.results); i < len(l.Examples) {
		p.right = append(p.right, Reproduces(l.Examples[i].Value, res.value))
	}
	p.results = append(p.results, res)
}

// changesOrder reports whether a proposal gives an example's list in another order.
func (l *learner) changesOrder(p *proposal) bool {
	for i, right := range p.right {
		if right && !Equal(l.Examples[i].Value, p.results[i].value) {
			return true
		}
	}
	return false
}

func (l *learner) keep(p *proposal) {
	l.evaluate(p, len(l.scopes))
	text := p.rule.String()
	if l.proposed[text] {
		return
	}
	l.proposed[text] = true
	if l.changesOrder(p) {
		p.cost += costOtherOrder
	}
	if l.readsTeaser(p) {
		l.teasers = append(l.teasers, p)
	} else {
		l.proposals = append(l.proposals, p)
	}
}

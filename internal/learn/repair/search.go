package repair

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/learn/spiderfile"
)

// A candidate is a new rule for a field.
type candidate struct {
	ways ways
	// cost is higher for a rule that is less likely to last, or less like the old one.
	cost float64
	*comparison
	learned []int // the rows that it was learned from
}

// merit weighs a candidate's outcomes against its cost. A changed value counts for nearly as
// much as an equal one, so that no rule is bent to reach a copy that was not updated.
func (c *candidate) merit() float64 {
	weights := map[outcome]float64{same: 1, changed: 0.7, displaced: 0.3, odd: -1.5, lost: 0, missed: -0.5, empty: 0, added: -0.3}
	var sum float64
	for _, o := range c.outcomes {
		sum += weights[o]
	}
	for _, value := range c.values[len(c.outcomes):] {
		if !field.IsEmpty(value) {
			sum += 0.1
		}
	}
	return 10*sum/float64(max(c.filled(), 10)) - 0.35*c.cost
}

// A searcher proposes new rules for a target, and picks the best that its judge accepts.
type searcher struct {
	*target
	judge judge
}

// search returns the best new rule that the evidence supports, or nil. It learns from a few
// rows. If the result fails in another, as with a second template, it learns from that one too.
func (s searcher) search(ctx context.Context, current *comparison) (best *candidate, err error) {
	const maxAttempts = 3
	var failing, working []int
	for i, o := range current.outcomes {
		switch {
		case o == same:
			working = append(working, i)
		case s.old[i] != nil && s.judge.locator.isPresent(ctx, i):
			failing = append(failing, i)
		}
	}
	if shown := slices.DeleteFunc(slices.Clone(failing), func(i int) bool { return !s.judge.locator.isShown(ctx, i) }); 2*len(shown) > len(failing) {
		failing = shown
	}
	// At least half of the examples are never learned from.
	allowed := (len(failing) + len(working)) / 2
	learned := slices.Clone(spread(failing, min(allowed, (len(failing)+1)/2, 3)))
	for attempt := 0; len(learned) > 0 && attempt < maxAttempts; attempt++ {
		candidates, err := s.candidates(ctx, learned, working)
		if err != nil || len(candidates) == 0 {
			return best, err
		}
		for _, c := range candidates {
			if !s.judge.accepts(c, current, learned) || best != nil && !s.isBetter(c, best) {
				continue
			}
			isGuess, err := s.judge.cutsTitle(ctx, c)
			if err != nil {
				return nil, err
			}
			if !isGuess {
				best = c
			}
		}
		leader := cmp.Or(best, candidates[0])
		next := slices.IndexFunc(failing, func(i int) bool {
			return leader.outcomes[i] != same && leader.outcomes[i] != changed && !slices.Contains(learned, i)
		})
		if next < 0 {
			break
		}
		learned = append(slices.Clone(learned[max(0, len(learned)+1-allowed):]), failing[next])
	}
	return best, ctx.Err()
}

// isBetter prefers any rule that reads what the page shows, if the old one did: a hidden copy may be out of date.
func (s searcher) isBetter(c, than *candidate) bool {
	if s.turnsHidden(c.ways) != s.turnsHidden(than.ways) && c.count(lost, missed, odd) == than.count(lost, missed, odd) {
		return s.turnsHidden(than.ways)
	}
	return c.merit() > than.merit()
}

// candidates learns rules from some rows, and compares them in all. The best come first.
// working are the rows in which the old rule is right.
func (s searcher) candidates(ctx context.Context, learned, working []int) ([]*candidate, error) {
	all, err := s.learnedRules(ctx, learned, working)
	if err != nil {
		return nil, err
	}
	all = append(all, s.newSources(ctx, learned)...)
	if len(working) > 0 {
		for _, c := range slices.Clone(all) {
			cost := c.cost - costAlternative*float64(len(s.ways)) // those that the user wrote are free
			all = append(all, &candidate{ways: slices.Concat(s.ways, c.ways), cost: cost + 0.5}, &candidate{ways: slices.Concat(c.ways, s.ways), cost: cost + 0.6})
		}
	}
	seen := map[string]bool{}
	all = slices.DeleteFunc(all, func(c *candidate) bool {
		repeated := seen[c.ways.String()]
		seen[c.ways.String()] = true
		return repeated
	})
	if len(all) == 0 {
		return nil, nil
	}
	rules := make([]ways, len(all))
	for i, c := range all {
		rules[i] = c.ways
	}
	values, err := s.read(ctx, rules...)
	if err != nil {
		return nil, err
	}
	wasAlwaysFilled := s.oldFillRate() == 1
	for i, c := range all {
		c.comparison, c.learned = s.judge.compare(ctx, values[i]), learned
		c.cost += s.departure(c.ways) + s.ambiguity(c.ways) + s.costOfOrder(c)
		if wasAlwaysFilled {
			c.cost += s.costOfGaps(c)
		}
	}
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(b.merit(), a.merit()) })
	return all, nil
}

// costOfGaps is for a rule that finds nothing in a new row, although the last run always had a
// value. The newest item is often shown in a way of its own.
func (s searcher) costOfGaps(c *candidate) float64 {
	isGap := func(value any) bool { return field.IsEmpty(value) || !s.isPlausible(value) }
	if !slices.ContainsFunc(c.values[len(s.rows):], isGap) {
		return 0
	}
	return 3
}

// costOfOrder is for a rule that gives a list in another order than the last run. That of authors matters.
func (s searcher) costOfOrder(c *candidate) float64 {
	for i, o := range c.outcomes {
		if _, isList := s.old[i].([]any); isList && s.markup == "" && o == same && !field.Equal(s.old[i], c.values[i]) {
			return 10
		}
	}
	return 0
}

// isFirstParagraph reports whether a way would lose the rest of a text that has several paragraphs.
func isFirstParagraph(w way) bool {
	return strings.HasSuffix(w.Get("css").Text(), " p") && !w.Has("all")
}

const costAlternative = 1.5

// departure is the cost of differing from the old rule in kind.
func (s searcher) departure(all ways) (cost float64) {
	if all.Has("regex") && !s.ways.Has("regex") {
		cost += 3
	}
	if s.turnsHidden(all) {
		cost += 5
	}
	if s.ways.Has("expr") && !all.Has("expr") {
		cost += 3
	}
	if (selector.Hints{Name: selector.Words(s.name)}).Bonus(strings.Join(wordsOf(all), " ")) > 0 {
		cost--
	}
	if slices.ContainsFunc(all, isFirstParagraph) && !slices.ContainsFunc(s.ways, isFirstParagraph) {
		cost += 2
	}
	for _, w := range all {
		if css := w.Get("css").Text(); css == "span" || css == "div" {
			cost += 2 // the next element that the site adds would break it
		}
		cost += 0.25 * float64(max(len(strings.Fields(w.Get("css").Text()))-1, 0))
	}
	return cost + costAlternative*float64(len(all)-1) + 0.005*float64(len(all.String()))
}

// learnedRules asks the learner for rules that give the old values in any way.
func (s searcher) learnedRules(ctx context.Context, learned, working []int) (all []*candidate, err error) {
	if s.markup != "" {
		return nil, nil
	}
	task := field.Task{Name: strings.Join(s.words(), " ")}
	for _, i := range learned {
		task.Examples = append(task.Examples, field.Example{Scope: s.rows[i].Scope, Value: s.old[i]})
		task.Related = append(task.Related, s.related(i)...)
	}
	slices.Sort(task.Related)
	// The learner sees the other rows that need a new rule, but not their values.
	for i, row := range s.rows {
		if s.old[i] != nil && !slices.Contains(learned, i) && !slices.Contains(working, i) {
			task.Others = append(task.Others, row.Scope)
		}
	}
	task.Others = spread(task.Others, 10)
	for _, row := range s.newRows[:min(len(s.newRows), 2)] {
		task.Others = append(task.Others, row.Scope)
	}
	found, err := field.Learn(ctx, task)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	top := slices.MaxFunc(found, func(a, b field.Candidate) int { return cmp.Compare(a.Score, b.Score) }).Score
	for _, c := range found {
		var own ways
		for _, r := range c.Field {
			own = append(own, s.withOldType(spiderfile.WayOf(r)))
			all = append(all, &candidate{ways: own[len(own)-1:], cost: 1.5 + top - c.Score})
		}
		all = append(all, &candidate{ways: own, cost: 1.5 + top - c.Score})
	}
	return all, nil
}

// withOldType keeps the field's type: a price that was whole in the examples is still a float.
func (s searcher) withOldType(w way) way {
	if as := s.ways[0].Get("as").Text(); !s.ways[0].Has("expr") && slices.Contains([]string{"int", "float", "pre", "url"}, as) {
		w = w.With(s.ways[0].Only("as")...)
	}
	return w.With(s.reading...)
}

// newSources returns rules that keep the field's own reading, and differ only in where they look.
func (s searcher) newSources(ctx context.Context, learned []int) (all []*candidate) {
	const maxNodes, maxPlaces = 6, 8
	hints := selector.Hints{Name: s.words()}
	for _, i := range learned {
		scope := s.rows[i].Scope
		hints.Values = nil
		for _, value := range s.rows[i].old {
			if words := selector.Words(field.Display(value)); len(words) <= 12 { // a long text has every common word
				hints.Values = append(hints.Values, words...)
			}
		}
		nodes := s.judge.locator.locate(ctx, i)
		for _, n := range nodes[:min(len(nodes), maxNodes)] {
			if n.Type == html.TextNode && scope.Contains(n.Parent) && scope.Page.Squeezed(n) == scope.Page.Squeezed(n.Parent) {
				n = n.Parent
			}
			// An element with other text may have other numbers or dates on another page.
			excess := max(math.Log2(float64(len(scope.Page.Squeezed(n))+1)/float64(len(scope.Page.Squeezed(nodes[0]))+1)), 0)
			find := selector.Places
			if !scope.Contains(n) {
				find = selector.PlacesOutside
			}
			places := find(scope, n, hints)
			for _, place := range places[:min(len(places), maxPlaces)] {
				cost := place.Cost + selector.RegionCost(scope.Page, n) + excess
				all = append(all, &candidate{ways: ways{spiderfile.WayOf(place.Rule).With(s.ownReading()...)}, cost: cost})
			}
		}
	}
	return all
}

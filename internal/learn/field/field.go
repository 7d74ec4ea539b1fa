// Package field learns the rule of one field from examples.
//
// It finds every place where an example's value occurs (locate.go, json.go), proposes rules
// for each place (search.go), and ranks them (rank.go) by their cost and by how much their
// values on the other pages resemble the examples (plausible.go).
package field

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
)

// An Example is the value that a field should have in a scope.
type Example struct {
	Scope page.Scope
	// Value is a string, a json.Number, a bool or a []any of those. With nil, the field should not match.
	Value any
}

// A Task says what to learn.
type Task struct {
	Name     string // of the field
	Examples []Example
	// Others are scopes of the same kind whose values are not known.
	Others []page.Scope
	// Related has the values of the items' other fields. Rules do not rely on those texts.
	Related []string
	// IsItem reports whether a URL is that of an item's page. If it is set, rules do not read
	// the teasers of other items. It must be the same for all tasks on a page.
	IsItem func(url string) bool
}

// A Candidate is a rule for the field, with the values that a spider reads with it.
type Candidate struct {
	Field rule.Field
	// Right says, for each example, whether the rule gives its value.
	Right []bool
	// Examples and Others have the rule's values in the task's scopes.
	Examples, Others []any
	// Unusual says, for each of Others, whether its value or its place is unlike the examples'.
	Unusual []bool
	// Shifted says, for each of Others, whether the rule counts elements in a row that has more or fewer than the examples.
	Shifted []bool
	// DateFit is that of the first alternative.
	DateFit DateFit
	// IsUTCDay says that the first alternative cuts the day from a time in UTC.
	IsUTCDay bool
	// Score is higher for a better rule. A difference under about 1 is weak evidence.
	Score float64
}

// CountRight returns the number of examples that the rule reproduces.
func (c Candidate) CountRight() int { return count(c.Right) }

func count(flags []bool) (n int) {
	for _, set := range flags {
		if set {
			n++
		}
	}
	return n
}

// Learn returns the best rules for a field: those that reproduce more examples first, and
// then by score. Each reproduces at least one example that has a value.
//
// An example whose value is not in its scope, as after the value has changed, does not
// keep the others from being learned.
func Learn(ctx context.Context, t Task) ([]Candidate, error) {
	l := newLearner(t)
	if err := l.search(ctx); err != nil {
		return nil, err
	}
	if err := l.markUTCDays(); err != nil {
		return nil, err
	}
	return l.verify(l.rank())
}

// A learner holds the state of one task.
type learner struct {
	Task
	scopes  []page.Scope // of the examples, and then the others
	hints   selector.Hints
	matcher *matcher

	proposals []*proposal
	teasers   []*proposal // those that were rejected for reading a teaser
	proposed  map[string]bool
	titleCuts map[string]bool // the rules whose regex or type takes the value from a title
}

func newLearner(t Task) *learner {
	l := &learner{Task: t, matcher: newMatcher(), proposed: map[string]bool{}, titleCuts: map[string]bool{}}
	l.hints.Name = selector.Words(t.Name)
	texts := slices.Clone(t.Related)
	for _, e := range t.Examples {
		l.scopes = append(l.scopes, e.Scope)
		texts = append(texts, Display(e.Value))
	}
	for _, text := range texts {
		if words := selector.Words(text); len(words) <= 12 { // a long text has every common word
			l.hints.Values = append(l.hints.Values, words...)
		}
	}
	l.scopes = append(l.scopes, t.Others...)
	return l
}

// verify evaluates the choices with a real spider.
func (l *learner) verify(choices []choice) ([]Candidate, error) {
	fields := make([]rule.Field, len(choices))
	for i, c := range choices {
		for _, p := range c.proposals {
			fields[i] = append(fields[i], p.rule)
		}
	}
	values, err := page.Read(l.scopes, fields)
	if err != nil {
		return nil, err
	}
	var all []Candidate
	for i, choice := range choices {
		c := Candidate{Field: fields[i], DateFit: choice.proposals[0].dateFit, IsUTCDay: choice.proposals[0].isUTCDay, Score: choice.score}
		var useful bool
		for j, e := range l.Examples {
			right := Reproduces(e.Value, values[j][i])
			useful = useful || right && e.Value != nil
			c.Right = append(c.Right, right)
			c.Examples = append(c.Examples, values[j][i])
		}
		for scope := len(l.Examples); scope < len(l.scopes); scope++ {
			used := choice.first(scope)
			c.Others = append(c.Others, values[scope][i])
			c.Unusual = append(c.Unusual, used != nil && used.plausible[scope] < 0)
			c.Shifted = append(c.Shifted, used != nil && l.scopes[scope].IsRow() && used.mayBeShifted(scope))
		}
		if useful {
			all = append(all, c)
		}
	}
	slices.SortStableFunc(all, func(a, b Candidate) int { return b.CountRight() - a.CountRight() })
	return all, nil
}

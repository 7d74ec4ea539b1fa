package repair

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/lib/plural"
)

// An outcome is how a rule's value in one row compares with the last run's.
type outcome int

const (
	same      outcome = iota
	changed           // another value of the same kind, and the old one is no longer there
	displaced         // another value of the same kind, though the old one is still there
	odd               // a value of another kind, or the value of another field
	lost              // nothing, and the old value is no longer there
	missed            // nothing, though the old value is still there
	empty             // nothing, as in the last run
	added             // a value where the last run had none
)

const (
	// minChecked is the fewest examples, besides those it was learned from, that a new rule must reproduce.
	minChecked = 2
	maxSamples = 3
)

// A comparison has a rule's values in a target's rows and new rows, and its outcome in each row.
type comparison struct {
	values   []any
	outcomes []outcome
}

func (c *comparison) count(kinds ...outcome) (n int) {
	for _, o := range c.outcomes {
		if slices.Contains(kinds, o) {
			n++
		}
	}
	return n
}

// filled is the number of rows that had a value in the last run.
func (c *comparison) filled() int { return len(c.outcomes) - c.count(empty, added) }

// isWorthImproving reports whether a rule fails in more rows than chance explains.
func (c *comparison) isWorthImproving() bool {
	return c.count(displaced, odd, missed) >= min(2, c.filled()) || 2*c.count(same) < c.filled()
}

func (c *comparison) fault(unit string) string {
	nothing, other := c.count(lost, missed), c.count(changed, displaced, odd)
	if nothing >= other {
		return fmt.Sprintf("matches nothing on %d of %s", nothing, plural.Of(c.filled(), unit))
	}
	return fmt.Sprintf("gives other values on %d of %s", other, plural.Of(c.filled(), unit))
}

// A judge compares a rule's values with a target's in the last run, and decides whether they support it.
type judge struct {
	*target
	locator *locator
}

func (j judge) compare(ctx context.Context, values []any) *comparison {
	c := &comparison{values: values}
	for i := range j.rows {
		c.outcomes = append(c.outcomes, j.outcomeOf(ctx, i, values[i]))
	}
	return c
}

func (j judge) outcomeOf(ctx context.Context, i int, value any) outcome {
	old := j.old[i]
	switch {
	case old == nil && field.IsEmpty(value):
		return empty
	case old == nil:
		return added
	case j.equal(old, value), j.isFirstPart(old, value):
		return same
	case field.IsEmpty(value) && j.locator.isPresent(ctx, i):
		return missed
	case field.IsEmpty(value):
		return lost
	case !j.isPlausible(value) || j.isOtherField(i, value):
		return odd
	}
	// A short value is somewhere by chance, and an edited text may contain the old one.
	was, is := page.Squeeze(field.Display(old)), page.Squeeze(field.Display(value))
	if len(was) >= minDistinctive && !strings.Contains(is, was) && j.locator.isShown(ctx, i) {
		return displaced
	}
	return changed
}

// accepts reports whether the evidence for a new rule is enough. learned are the rows that it was learned from.
func (j judge) accepts(c *candidate, current *comparison, learned []int) bool {
	filled, agreed := c.filled(), c.count(same)
	var confirmed int
	var distinct []string
	for i, o := range c.outcomes {
		if o != same {
			continue
		}
		if !slices.Contains(learned, i) {
			confirmed++
		}
		if text := field.Display(j.old[i]); !slices.Contains(distinct, text) {
			distinct = append(distinct, text)
		}
	}
	// Two different long texts in the same place are no coincidence.
	isCertain := filled == agreed && len(distinct) == agreed && !slices.ContainsFunc(distinct, func(text string) bool { return len(text) < minDistinctive })
	switch {
	case confirmed < minChecked && (confirmed == 0 || !isCertain):
		return false
	case 2*agreed < filled, 5*c.count(lost, missed) > filled, 10*c.count(odd) > filled, 10*c.count(displaced, odd) > 4*filled:
		return false
	case c.count(displaced, odd) > 0 && len(c.ways) > len(j.ways):
		return false // alternatives that are sometimes wrong have only been fitted to the examples
	case agreed-current.count(same) < max(min(2, filled), filled/7):
		return false
	case j.isKey && c.count(missed, odd) > 0, j.addsOddValues(c), j.readsLeftover(c), j.readsOutdatedCopy(c, current):
		return false
	}
	return len(distinct) > 1 || j.isConstantConfirmed(c, learned[0])
}

// readsLeftover reports whether a rule cuts the value out of a longer text, where the old
// rule did not, and that text is hidden or does not always have it. A field that is gone
// often remains in the page's title, in a URL or in a sentence.
func (j judge) readsLeftover(c *candidate) bool {
	cutsHidden := func(w way) bool { return w.Has("regex") && isHidden(w) }
	if slices.ContainsFunc(c.ways, cutsHidden) && j.turnsHidden(c.ways) {
		return true
	}
	return c.ways.Has("regex") && !j.ways.Has("regex") && c.count(lost, missed, odd, displaced) > c.filled()/10
}

// readsOutdatedCopy reports whether a rule takes the last run's value from a hidden place,
// while the old rule still works and reads another value that the page shows.
func (j judge) readsOutdatedCopy(c *candidate, current *comparison) bool {
	stillWorks := 2*current.count(same, changed, displaced) >= current.filled()
	if !stillWorks || !j.turnsHidden(c.ways) {
		return false
	}
	for i, o := range current.outcomes {
		if (o == changed || o == displaced) && c.outcomes[i] == same {
			return true
		}
	}
	return false
}

// addsOddValues reports whether a rule mostly gives values of another kind where the last run has nothing to compare.
func (j judge) addsOddValues(c *candidate) bool {
	var all, strange int
	for i, value := range c.values {
		if field.IsEmpty(value) || i < len(j.rows) && c.outcomes[i] != added {
			continue
		}
		all++
		if !j.isPlausible(value) || i < len(j.rows) && j.isOtherField(i, value) {
			strange++
		}
	}
	return 2*strange > all
}

// isConstantConfirmed is for a rule that has reproduced only one value, as a menu or a footer
// would too. It must give another value somewhere. Or else that is the field's only value,
// and its place leaves no doubt.
func (j judge) isConstantConfirmed(c *candidate, example int) bool {
	for i, o := range c.outcomes {
		if o == changed && !j.equal(j.old[example], c.values[i]) {
			return c.count(displaced, odd, lost, missed) == 0
		}
	}
	if slices.ContainsFunc(j.old, func(old any) bool { return old != nil && !j.equal(old, j.old[example]) }) {
		return false
	}
	return j.record.each != nil || j.isNamed(c.ways) || j.locator.standsAlone(example)
}

var (
	digitRuns = regexp.MustCompile(`\d[\d.,]*`)
	isoDate   = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)
)

// hasDrifted reports whether a rule's new values look like later states of the old ones,
// as counters, prices and times do.
func (j judge) hasDrifted(c *comparison) bool {
	near := 0
	seen, seenBefore := map[string]bool{}, map[string]bool{}
	for i, o := range c.outcomes {
		if o == same || (o == changed || o == displaced) && j.isNear(j.old[i], c.values[i]) {
			near++
			seen[field.Display(c.values[i])], seenBefore[field.Display(j.old[i])] = true, true
		}
	}
	return 3*near >= 2*c.filled() && (len(seen) > 1 || len(seenBefore) <= 2)
}

func (j judge) isNear(old, value any) bool {
	const factor, slack = 3, 20
	switch old := old.(type) {
	case json.Number:
		was, _ := old.Float64() // a number that is too large is infinite
		is, err := json.Number(field.Display(value)).Float64()
		was, is = max(was, -was), max(is, -is)
		return err == nil && is <= factor*was+slack && was <= factor*is+slack
	case string:
		is := field.Display(value)
		hasSameWords := digitRuns.ReplaceAllString(old, "0") == digitRuns.ReplaceAllString(is, "0")
		isUsual := slices.ContainsFunc(j.old, func(other any) bool { return field.Equal(other, value) })
		return hasSameWords || isUsual || isoDate.MatchString(old) && isoDate.MatchString(is) || similarity(old, is) >= 0.5
	}
	return true
}

func (j judge) evidence(c *candidate, current *comparison) Evidence {
	e := Evidence{Unit: j.unit(), Learned: len(c.learned)}
	var agreed, differing []Sample
	for i, o := range c.outcomes {
		if slices.Contains(c.learned, i) || j.old[i] == nil {
			continue
		}
		e.Checked++
		sample := Sample{URL: j.rows[i].page.URL, LastRun: j.old[i], OldRule: current.values[i], NewRule: c.values[i]}
		switch o {
		case same:
			e.Same++
			agreed = append(agreed, sample)
			continue
		case changed, displaced:
			e.Changed++
		}
		differing = append(differing, sample)
	}
	differing = spread(differing, maxSamples-1)
	e.Samples = slices.Concat(spread(agreed, maxSamples-len(differing)), differing)
	return e
}

package repair

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/spiderfile"
)

// maxRows is how many of a list's known rows a field is checked in, and how many of its new ones.
const maxRows = 40

// A fieldChecker checks and repairs the fields of a record.
type fieldChecker struct {
	*editor
	probe *probe
}

// newTarget returns nil for a field that has no selector to repair, or that the last run did not have.
func (r fieldChecker) newTarget(rec *record, f recordField, rows []row) *target {
	t := &target{recordField: f, record: rec, probe: r.probe, ways: r.pageWays(f), isKey: slices.Contains(rec.key, f.name)}
	isMainContent := rec.each == nil && !t.ways.Has(sourceKeys()...) && !t.ways.Has("regex")
	if _, had := rec.old[0][f.name]; !had || len(t.ways) == 0 || isMainContent {
		return nil
	}
	t.markup, t.continues = markupOf(t.ways[0]), r.file.At(f.path).Ways().Has("next")
	fallbacks := r.fallbacks(f)
	valueIn := func(row row) any {
		value := row.old[f.name]
		if field.IsEmpty(value) || slices.Contains(fallbacks, field.Display(value)) {
			return nil
		}
		return value
	}
	var filled, empty []row
	for _, row := range rows {
		switch {
		case row.old == nil:
			t.newRows = append(t.newRows, row)
		case valueIn(row) == nil:
			empty = append(empty, row)
		default:
			filled = append(filled, row)
		}
	}
	t.rows = slices.Concat(spread(filled, maxRows), spread(empty, maxRows/2))
	t.newRows = spread(t.newRows, maxRows/2)
	for _, row := range t.rows {
		t.old = append(t.old, valueIn(row))
	}
	return t
}

// fallbacks returns the constants that a field has when nothing matches.
func (r fieldChecker) fallbacks(f recordField) (texts []string) {
	for _, w := range r.file.At(f.path).Ways() {
		for _, e := range w.Only("default", "value") {
			texts = append(texts, r.layout.expand(spiderfile.Value(e.Value).Text()))
		}
	}
	return texts
}

func (r fieldChecker) checkField(ctx context.Context, t *target) error {
	values, err := t.read(ctx, t.ways)
	if err != nil {
		return err
	}
	t.now = values[0]
	j := judge{t, newLocator(t)}
	current := j.compare(ctx, t.now)
	matches := slices.ContainsFunc(current.values, func(value any) bool { return !field.IsEmpty(value) })
	switch {
	case current.filled() == 0 && !matches && len(t.newRows) > 0 && t.oldFillRate() >= 0.5:
		r.fail(TooLittleEvidence, t.fullName(), t.path, t.newRows[0].page.URL, "it matches nothing, and no sampled %s has a value from the last run to learn from", t.unit())
		return nil
	case current.count(same) == current.filled():
		return nil
	case r.isEdited(t.path) && 2*current.count(lost, missed) <= current.filled():
		return nil
	}
	if current.isWorthImproving() {
		best, err := searcher{t, j}.search(ctx, current)
		if err != nil {
			return err
		}
		if best != nil {
			written := r.complete(t, best.ways)
			fix := Fix{Rule: t.fullName(), Old: r.file.At(t.path).Ways().String(), New: written.String(), Fault: current.fault(t.unit()), Evidence: j.evidence(best, current)}
			r.apply(fix, t.path, written)
			return nil
		}
	}
	before := len(r.problems)
	r.explain(j, current, matches)
	if len(r.problems) == before {
		r.doubtDate(ctx, j, current)
	}
	return nil
}

// complete turns a rule that was tried into the one to write. It gets the field's
// "next", "required" or "default", and its alternatives that do not read the page.
func (r fieldChecker) complete(t *target, tried ways) ways {
	var readingKeys []string
	for _, e := range t.reading {
		readingKeys = append(readingKeys, e.Key)
	}
	written := withoutKeys(tried, append(policyKeys(), readingKeys...)...)
	last := len(written) - 1
	for _, w := range r.file.At(t.path).Ways() {
		if readsPage(w) {
			for i := range written[:last+1] {
				written[i] = written[i].With(w.Only("next")...)
			}
			written[last] = written[last].With(w.Only(policyKeys()...)...)
		} else {
			written = append(written, w)
		}
	}
	return written
}

// explain reports a field that differs from the last run and has no better rule, unless
// the difference is only that some values have changed.
func (r fieldChecker) explain(j judge, current *comparison, matches bool) {
	t, filled := j.target, current.filled()
	isEmpty := 2*current.count(lost, missed, odd) > filled || current.count(missed) >= max(2, (filled+3)/4)
	isOther := 4*current.count(same) <= filled && (!j.hasDrifted(current) || j.readsOtherItems(current))
	if !isEmpty && !isOther {
		return
	}
	at := slices.IndexFunc(current.outcomes, func(o outcome) bool { return o != same })
	url, fault := t.rows[at].page.URL, current.fault(t.unit())
	present := current.count(same, missed, displaced)
	switch {
	case t.oldFillRate() < 0.5 && present == 0 && (matches || filled <= minChecked):
		r.note("%s could not be checked: it is seldom filled, and its last values are no longer on the pages.", t.fullName())
	case 2*present < filled && isEmpty:
		r.fail(Gone, t.fullName(), t.path, url, "it %s, and the last run's values, such as %s, are no longer there; if the site has dropped this field, remove it from the spider", fault, quote(t.old[at]))
	case 2*present < filled:
		r.fail(Gone, t.fullName(), t.path, url, "it %s, such as %s for %s, and the last run's values are no longer there; the field may be gone from the site", fault, quote(current.values[at]), quote(t.old[at]))
	case filled <= minChecked:
		r.fail(TooLittleEvidence, t.fullName(), t.path, url, "it %s, which is too few to learn a rule from some and check it on others", fault)
	default:
		r.fail(Unverified, t.fullName(), t.path, url, "it %s; values such as %s are still there, but no rule gave them reliably", fault, quote(t.old[at]))
	}
}

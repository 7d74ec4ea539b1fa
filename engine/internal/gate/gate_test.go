package gate

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/store/sqlite"
)

// totals describes a run whose items are of the type "book", with the field "price".
type totals struct {
	items, noPrice, empty int64
	endedBy               string // a limit
}

// run returns a published run with these totals. stored has no pages.
func (c totals) run(stored frontier.Run) *Run {
	price, items := coverage.ForField("book.price"), coverage.ForItems("book")
	run := &Run{Stored: stored, Published: true}
	run.Items = map[string]int64{"book": c.items}
	run.Counters = map[string]int64{
		price.Hit: c.items - c.noPrice, price.Miss: c.noPrice,
		items.Hit: c.items - c.empty, items.Miss: c.empty,
	}
	if c.endedBy != "" {
		run.Reasons = map[frontier.PageState]map[string]int64{frontier.PageSkipped: {c.endedBy: 1}}
	}
	return run
}

func TestRules(t *testing.T) {
	store, err := sqlite.Open(filepath.Join(t.TempDir(), "trawl.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	stored, err := frontier.Unwrap(store).Create(t.Context(), "job", []byte("{}"))
	if err != nil {
		t.Fatal(err)
	}
	full := &totals{items: 100}
	skipCount := Rules{Gate: trawl.Gate{SkipCount: []string{"book"}}}
	skipFill := Rules{Gate: trawl.Gate{SkipFill: []string{"book.price"}}}

	for _, c := range []struct {
		name   string
		before *totals
		now    totals
		rules  Rules
		want   string // part of the only problem, or "" if the run passes
	}{
		{name: "a first run", now: totals{items: 1}},
		{name: "the same count", before: full, now: *full},
		{name: "a fall of half", before: full, now: totals{items: 50}},
		{name: "a fall of more", before: full, now: totals{items: 49}, want: "fell by 51%"},
		{name: "a baseline of nine", before: &totals{items: 9}, now: totals{items: 1}},
		{name: "a baseline of ten", before: &totals{items: 10}, now: totals{items: 1}, want: "fell by 90%"},
		{name: "a tenth behind a limit", before: full, now: totals{items: 90, endedBy: frontier.MaxTime}},
		{name: "more behind a limit", before: full, now: totals{items: 89, endedBy: frontier.MaxTime}, want: "ended the run"},
		{name: "a limit that ended the baseline too", before: &totals{items: 100, endedBy: frontier.MaxTime}, now: totals{items: 60, endedBy: frontier.MaxTime}},
		{name: "empty items do not count", before: full, now: totals{items: 100, empty: 60}, rules: skipFill, want: "60 empty ones"},
		{name: "a stricter MaxDrop", before: full, now: totals{items: 79}, rules: Rules{MaxDrop: new(0.2)}, want: "fell by 21%"},
		{name: "a MaxDrop of all", before: full, now: totals{items: 1, endedBy: frontier.MaxTime}, rules: Rules{MaxDrop: new(1.0)}},
		{name: "SkipCount", before: full, now: totals{items: 1}, rules: skipCount},
		{name: "half the fill rate", before: full, now: totals{items: 100, noPrice: 50}},
		{name: "less than half", before: full, now: totals{items: 100, noPrice: 51}, want: "book.price is filled in 49%"},
		{name: "a field that was rare", before: &totals{items: 100, noPrice: 51}, now: totals{items: 100, noPrice: 100}},
		{name: "SkipFill", before: full, now: totals{items: 100, noPrice: 100}, rules: skipFill},
		{name: "every item empty on a first run", now: totals{items: 3, noPrice: 3, empty: 3}, want: "every item of type book is empty"},
		{name: "all but one", now: totals{items: 3, noPrice: 2, empty: 2}},
		{name: "every item empty with SkipFill", now: totals{items: 3, noPrice: 3, empty: 3}, rules: skipFill},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := c.now.run(stored)
			var earlier []*Run
			if c.before != nil {
				earlier = append(earlier, c.before.run(stored))
			}
			problems, err := Check(t.Context(), run, HistoryOf(run, earlier), c.rules)
			if err != nil {
				t.Fatal(err)
			}
			if c.want == "" && len(problems) > 0 {
				t.Errorf("the run fails: %q", problems)
			}
			if c.want != "" && (len(problems) != 1 || !strings.Contains(problems[0], c.want)) {
				t.Errorf("got %q, want one problem with %q", problems, c.want)
			}
		})
	}
}

package gate

import (
	"context"
	"time"

	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	// maxPostponed bounds the pages and the items that are listed as postponed.
	maxPostponed = 100_000
	// resumedLateKey marks a run that was resumed over lateResume after it began. Items may
	// have moved meanwhile to the pages of a list that it had read already.
	resumedLateKey = "resumed late"
	lateResume     = time.Hour
)

// NoteResume is called when a run that began at some time is resumed.
func NoteResume(ctx context.Context, run frontier.Run, began time.Time) error {
	if time.Since(began) <= lateResume {
		return nil
	}
	return run.Put(ctx, resumedLateKey, []byte("true"))
}

// Postpone returns the changes of a run that has passed the gate, but that it does not prove.
func Postpone(ctx context.Context, run *Run, earlier History) (changes.Postponed, error) {
	var postponed changes.Postponed
	before := earlier.Closest
	if before == nil {
		return postponed, nil
	}
	resumedLate, err := run.Stored.Get(ctx, resumedLateKey)
	if err != nil {
		return postponed, err
	}
	postponed.NewRemovals = resumedLate != nil || earlier.Baseline == nil && lostMost(run, before)
	mayHaveLost := run.Counters[fill.EmptyPages] > 0 || run.Pages[frontier.PageMissing] > 0
	if !mayHaveLost || run.Trimmed+before.Trimmed > 0 || !fill.Counted(before.Counters) {
		return postponed, nil
	}
	pages := &comparison{run: run, baseline: before}
	err = pages.addLostPages(ctx, &postponed)
	return postponed, err
}

// lostMost reports whether a count fell further than it could have against a baseline.
func lostMost(run, earlier *Run) bool {
	for itemType, before := range earlier.Items {
		if before >= minItems && float64(before-run.Items[itemType]) > maxDrop*float64(before) {
			return true
		}
	}
	return false
}

// addLostPages adds what follows from the pages that led to items, and are now empty or missing.
func (c *comparison) addLostPages(ctx context.Context, postponed *changes.Postponed) error {
	if err := c.build(ctx); err != nil || c.graph.lostItems == 0 && len(c.graph.emptied) == 0 {
		return err
	}
	isCut, err := c.hasMoreBrokenNextPages(ctx)
	if err != nil {
		return err
	}
	postponed.Pages, postponed.Emptied = map[string]bool{}, c.graph.emptied
	for page, err := range frontier.AllPages(ctx, c.run.Stored, "") {
		if err != nil {
			return err
		}
		isEmpty := page.State == frontier.PageDone && page.Reason == frontier.Empty
		if !isEmpty && page.State != frontier.PageMissing {
			continue
		}
		var isLost bool
		if c.graph.endsListEarly(page) {
			isLost = isCut
			postponed.AllRemovals = postponed.AllRemovals || isCut // items move between a list's pages
		} else if n := c.graph.find(page.URL); n != nil && !n.wasEmpty && n.hides(allTypes) {
			isLost = isEmpty
			postponed.NewRemovals = postponed.NewRemovals || n.lostBehind != 0
		}
		if isLost && len(postponed.Pages) < maxPostponed {
			postponed.Pages[page.URL] = true
		}
	}
	return nil
}

// endsListEarly reports whether an empty or missing page continues a list that has lost items.
func (g *graph) endsListEarly(page frontier.Page) bool {
	if !isNextPage(page) {
		return false
	}
	if n := g.find(page.URL); n != nil {
		return !n.isDetail() && n.hides(allTypes)
	}
	previous := g.find(page.Parent) // the list has grown by a page
	return previous != nil && !previous.isDetail() && previous.lost|previous.lostBehind != 0
}

// hasMoreBrokenNextPages is false for a list that always ends in an empty or missing page,
// and has only become shorter. A page that the baseline had just lost is no such end.
func (c *comparison) hasMoreBrokenNextPages(ctx context.Context) (bool, error) {
	earlier, err := changes.PostponedBy(ctx, c.baseline.Stored)
	if err != nil {
		return false, err
	}
	now, err := brokenNextPages(ctx, c.run, false, earlier.Pages)
	if err != nil || now.count == 0 {
		return false, err
	}
	before, err := brokenNextPages(ctx, c.baseline, false, earlier.Pages)
	return now.count > before.count, err
}

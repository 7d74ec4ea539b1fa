package gate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/nextpage"
)

// checkCutList finds a list that is cut short where the count does not show it: because new
// items make up for the lost ones, or because the run has no baseline. It compares the run
// with an earlier one, and returns a message if more than a share of that run's items is gone.
func (c *comparison) checkCutList(ctx context.Context, share float64, isBaseline bool) (string, error) {
	if c.baseline.ItemCount() < minItems || c.run.Trimmed+c.baseline.Trimmed > 0 {
		return "", nil
	}
	// With a baseline a failed page is reported as it is, and keeps rows from being deleted.
	now, err := brokenNextPages(ctx, c.run, !isBaseline)
	if err != nil || now.count == 0 {
		return "", err
	}
	// Some lists always end in an empty or missing page.
	before, err := brokenNextPages(ctx, c.baseline, !isBaseline)
	if err != nil || now.count <= before.count || now.first.Reason == frontier.Empty && !fill.Counted(c.baseline.Counters) {
		return "", err
	}
	if err := c.build(ctx); err != nil {
		return "", err
	}
	gone := float64(c.graph.lostItems) / float64(c.baseline.ItemCount())
	if gone <= share+epsilon {
		return "", nil
	}
	return fmt.Sprintf("%s of the %d items of run %d are gone; likely cause: a list stops at %s, which %s",
		coverage.Percent(gone), c.baseline.ItemCount(), c.baseline.Number, now.first.URL, describeLoss(now.first)), nil
}

type pageCount struct {
	first frontier.Page
	count int
}

// brokenNextPages counts the pages that continue a list, and are empty, missing or
// redirected out of scope.
func brokenNextPages(ctx context.Context, run *Run, orFailed bool) (found pageCount, err error) {
	for state, present := range map[frontier.PageState]bool{
		frontier.PageDone:    run.Counters[fill.EmptyPages] > 0,
		frontier.PageMissing: run.Pages[frontier.PageMissing] > 0,
		frontier.PageSkipped: run.Reasons[frontier.PageSkipped][frontier.OutOfScope] > 0,
		frontier.PageFailed:  run.Pages[frontier.PageFailed] > 0 && orFailed,
	} {
		if !present {
			continue
		}
		for page, err := range frontier.AllPages(ctx, run.Stored, state) {
			if err != nil {
				return found, err
			}
			if !isBroken(page) || !nextpage.Possible(page.URL, page.Parent) {
				continue
			}
			found.count++
			if found.count == 1 || cmp.Less(page.URL, found.first.URL) {
				found.first = page
			}
		}
	}
	return found, nil
}

func isBroken(page frontier.Page) bool {
	switch page.State {
	case frontier.PageDone:
		return page.Reason == frontier.Empty
	case frontier.PageSkipped:
		return page.Final != ""
	}
	return true
}

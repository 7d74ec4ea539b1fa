package gate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/frontier"
)

// comparison explains why a run has fewer items than its baseline.
type comparison struct {
	run, baseline *Run
	graph         *graph // built on first use
}

func (c *comparison) build(ctx context.Context) (err error) {
	if c.graph == nil {
		c.graph, err = buildGraph(ctx, c.run, c.baseline)
	}
	return err
}

// hidingCause describes something that may be hiding items of a type, or returns "".
func (c *comparison) hidingCause(ctx context.Context, itemType string) (string, error) {
	if err := c.build(ctx); err != nil {
		return "", err
	}
	for _, limit := range []string{frontier.MaxPages, frontier.MaxTime} {
		if c.run.endedBy(limit) && !c.baseline.endedBy(limit) {
			left := c.run.Reasons[frontier.PageSkipped][limit]
			return fmt.Sprintf("the limit %q ended the run with %d pages left, such as %s", limit, left, c.graph.skippedByLimit), nil
		}
	}
	if partial := c.run.Counters[coverage.PartialPages]; partial > c.baseline.Counters[coverage.PartialPages] {
		return fmt.Sprintf("%d of the pages could be read only in part", partial), nil
	}
	if failed := c.graph.newFailure; failed != nil {
		return fmt.Sprintf("%s failed (%s)%s", failed.URL, failed.Reason, andOthers(c.graph.newFailures-1)), nil
	}
	page, count, err := c.graph.hidingPage(ctx, itemType)
	if err != nil {
		return "", err
	}
	if count == 0 {
		return c.lostLinkCause(ctx, itemType)
	}
	where := page.URL
	if page.Parent == page.URL { // the requests differ in what they post
		where += fmt.Sprintf(" (at depth %d)", page.Depth)
	}
	return fmt.Sprintf("%s led to items in run %d, and now %s%s", where, c.baseline.Number, describeLoss(page), andOthers(count-1)), nil
}

func andOthers(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(", and %d more like it", n)
}

func describeLoss(page frontier.Page) string {
	switch {
	case page.State == frontier.PageFailed:
		return "failed (" + page.Reason + ")"
	case page.Final != "" && page.Final != page.URL && page.State != frontier.PageMissing:
		return "redirects to " + page.Final
	case page.State == frontier.PageMissing:
		return fmt.Sprintf("answers HTTP %d", page.Status)
	case page.State == frontier.PageSkipped:
		return "is skipped (" + page.Reason + ")"
	}
	return "is empty, as a block page or a new layout would be"
}

// otherCause is for a fall that no page accounts for. hidingCause must have been called.
func (c *comparison) otherCause(itemType string) string {
	causes := []string{"the site has fewer items"}
	if c.run.Revision != c.baseline.Revision {
		causes = append(causes, "the spider has changed")
	}
	if rule := c.idleRule(); rule != "" {
		causes = append(causes, fmt.Sprintf("the rule %q no longer fits the page", rule))
	}
	sample := cmp.Or(c.graph.lostSample[itemType], c.graph.anyURL)
	return strings.Join(causes, ", or ") + "; see " + sample
}

package gate

import (
	"context"
	"fmt"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/frontier"
)

// lostLinkCause is for a rule that no longer finds a list's next page. It returns "" if the
// list's first page has become shorter, since the list then really ends there.
func (c *comparison) lostLinkCause(ctx context.Context, itemType string) (string, error) {
	rule := c.idleRule()
	if rule == "" {
		return "", nil
	}
	bit := c.graph.bit(itemType)
	for page, err := range frontier.AllPages(ctx, c.run.Stored, frontier.PageDone) {
		if err != nil {
			return "", err
		}
		if n := c.graph.find(page.URL); n != nil && n.lostList && n.lostBehind&bit != 0 && n.shrunk <= 0 {
			const format = "%s led to a further list in run %d, and now the rule %q no longer fits the page, or the site has fewer items"
			return fmt.Sprintf(format, page.URL, c.baseline.Number, rule), nil
		}
	}
	return "", nil
}

// idleRule returns the name of a rule that matched in the baseline and never in the run, or "".
func (c *comparison) idleRule() string {
	for _, rule := range coverage.IdleRules(c.run.Counters) {
		if coverage.ForRule(rule.Name).In(c.baseline.Counters).Hits > 0 {
			return rule.Name
		}
	}
	return ""
}

// markLostLists finds the pages that led to several items, and that the run never reached.
func (g *graph) markLostLists() {
	for _, n := range g.nodes {
		if !n.reached && n.parent != nil && n.gaveSeveral|n.lostBehind != 0 {
			n.parent.lostList = true
			n.parent.shrunk--
		}
	}
}

package gate

import (
	"cmp"
	"context"
	"maps"

	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/nextpage"
)

// addLostPages adds what follows from the pages that led to items, and are now empty or missing.
func (c *comparison) addLostPages(ctx context.Context, earlier changes.Postponed, postponed *changes.Postponed) error {
	if c.run.Counters[fill.EmptyPages] == 0 && c.run.Pages[frontier.PageMissing] == 0 {
		return nil
	}
	if err := c.build(ctx); err != nil || c.graph.lostItems == 0 && len(c.graph.emptied) == 0 {
		return err
	}
	if err := c.graph.markUsualEnds(ctx, earlier); err != nil {
		return err
	}
	postponed.Emptied = c.graph.emptied
	maps.DeleteFunc(postponed.Emptied, func(id string, _ bool) bool { return earlier.Emptied[id] })
	for page, err := range frontier.AllPages(ctx, c.run.Stored, "") {
		if err != nil {
			return err
		}
		if !isEmptyOrMissing(page) || earlier.Pages[page.URL] || len(postponed.Pages) == maxPostponed {
			continue
		}
		n := c.graph.find(page.URL)
		switch {
		case n != nil && n.emptied:
			n.postpone(page.URL, postponed)
			postponed.Lost = append(postponed.Lost, page.URL)
		case c.graph.isUsualEnd(page):
		case c.graph.endsListEarly(page):
			postponed.NewRemovals = true // items move between a list's pages
			postponed.CutRuns = earlier.CutRuns + 1
			postponed.Pages[page.URL] = true
			postponed.Lost = append(postponed.Lost, page.URL)
		case n != nil && !n.wasEmpty && n.hides(allTypes): // it may just have sold out
			n.postpone(page.URL, postponed)
		}
	}
	return nil
}

// postpone adds the items of a page, and those of the pages that it led to.
func (n *node) postpone(url string, postponed *changes.Postponed) {
	postponed.NewRemovals = postponed.NewRemovals || n.lostBehind != 0
	if n.empty {
		postponed.Pages[url] = true
	}
}

func isEmptyOrMissing(page frontier.Page) bool {
	return page.State == frontier.PageMissing || page.State == frontier.PageDone && page.Reason == frontier.Empty
}

// markUsualEnds finds the baseline's lists that were read until an empty or missing page. A
// page that the baseline had just lost is no such end.
func (g *graph) markUsualEnds(ctx context.Context, postponed changes.Postponed) error {
	for page, err := range frontier.AllPages(ctx, g.baseline.Stored, "") {
		if err != nil {
			return err
		}
		if !isEmptyOrMissing(page) || postponed.Pages[page.URL] {
			continue
		}
		if page.Parent == "" && len(g.brokenStarts) < maxPostponed {
			g.brokenStarts[nextpage.Pattern(page.URL)] = true
		}
		if !nextpage.Likely(page.URL, page.Parent) {
			continue
		}
		for n := cmp.Or(g.find(page.URL), g.find(page.Parent)); n != nil && !n.endsBroken; n = n.parent {
			n.endsBroken = true
		}
	}
	return nil
}

// isUsualEnd reports whether an empty or missing page is in a list that always ends in one. Such
// a list may get shorter by one page, or by any number if its pages are a range of start URLs.
func (g *graph) isUsualEnd(page frontier.Page) bool {
	if page.Parent == "" && g.brokenStarts[nextpage.Pattern(page.URL)] {
		return true
	}
	if n := g.find(page.URL); n != nil {
		return n.endsBroken && !n.lostList
	}
	previous := g.find(page.Parent)
	return previous != nil && previous.endsBroken
}

// endsListEarly reports whether an empty or missing page continues a list, and may hide its items.
func (g *graph) endsListEarly(page frontier.Page) bool {
	previous, n := g.find(page.Parent), g.find(page.URL)
	if previous == nil || !nextpage.Likely(page.URL, page.Parent) {
		return false
	}
	if n == nil { // the list has grown by a page
		return !previous.isDetail() && previous.lost|previous.lostBehind != 0
	}
	lostRows := n.lost&previous.gaveSeveral != 0
	return lostRows || !n.isDetail() && n.hides(allTypes)
}

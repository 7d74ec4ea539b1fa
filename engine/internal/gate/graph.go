package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	// maxPages is how many of the baseline's pages are compared, which takes about 100 MB.
	// Pages are listed in the order in which they were found, so lists come early.
	maxPages = 1_000_000
	// maxSitemaps is how many sitemaps are looked up, since each takes a pass over the pages.
	maxSitemaps = 20
)

// typeSet is a set of item types. The types after the 31st share the last bit.
type typeSet uint32

const allTypes = ^typeSet(0)

// node is a page that the baseline read.
type node struct {
	parent *node  // the first page that linked to it
	final  uint64 // a hash of the URL where redirects ended
	start  bool
	// wasEmpty says that nothing was extracted from it.
	wasEmpty bool
	// endsBroken says that it was in a list whose last page was empty or missing.
	endsBroken bool

	gave, gaveSeveral typeSet // in the baseline
	lost              typeSet // of those items, the types that the run lacks some of
	lostBehind        typeSet // the types lost on pages behind it that the run never reached
	kept              bool    // one of its items is in the run, unchanged

	// What the run made of it.
	reached, missing, skipped, empty, redirected, hasChildren bool
	itemsNow                                                  uint8 // up to 2
	filled                                                    bool  // something was extracted from one of the requests for its URL

	// emptied says that it gave an empty version of an item that had data.
	emptied bool
	// lostList says that it led to a list which the run never reached.
	lostList bool
	// shrunk is how many fewer items and new links it gave in the run, without the links to such lists.
	shrunk int32
}

// graph is the baseline's pages, linked to their first parents, with what became of each.
type graph struct {
	run, baseline *Run
	seed          maphash.Seed
	nodes         map[uint64]*node // by a hash of the URL, and of the final URL
	types         map[string]typeSet
	failedBefore  map[uint64]bool
	sitemaps      []string // parents that a run does not list among its pages

	newFailure     *frontier.Page // the first page that failed, and did not in the baseline
	newFailures    int
	skippedByLimit string
	lostSample     map[string]string // by type, the URL of an item that is gone
	lostItems      int64
	brokenStarts   map[string]bool // the patterns of the baseline's empty and missing start URLs
	emptied        map[string]bool // the IDs of the items that had data, and are now empty
	anyURL         string
}

func buildGraph(ctx context.Context, run, baseline *Run) (*graph, error) {
	g := &graph{
		run: run, baseline: baseline, seed: maphash.MakeSeed(), nodes: map[uint64]*node{},
		types: map[string]typeSet{}, failedBefore: map[uint64]bool{}, lostSample: map[string]string{},
		emptied: map[string]bool{}, brokenStarts: map[string]bool{},
	}
	for _, step := range []func(context.Context) error{g.readBaseline, g.readRun, g.readItems} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	g.propagateLosses()
	g.markLostLists()
	return g, nil
}

func (g *graph) hash(url string) uint64 { return maphash.String(g.seed, url) }

func (g *graph) find(url string) *node { return g.nodes[g.hash(url)] }

func (g *graph) findOrAdd(url string) *node {
	n := g.find(url)
	if n == nil {
		n = &node{}
		g.nodes[g.hash(url)] = n
	}
	return n
}

func (g *graph) bit(itemType string) typeSet {
	if g.types[itemType] == 0 {
		g.types[itemType] = 1 << min(len(g.types), 31)
	}
	return g.types[itemType]
}

func (g *graph) readBaseline(ctx context.Context) error {
	unlisted := map[string]bool{}
	for page, err := range frontier.AllPages(ctx, g.baseline.Stored, "") {
		if err != nil {
			return err
		}
		if page.State == frontier.PageFailed && len(g.failedBefore) < maxPages {
			g.failedBefore[g.hash(page.URL)] = true
		}
		if page.State != frontier.PageDone || len(g.nodes) >= maxPages {
			continue
		}
		n := g.findOrAdd(page.URL)
		n.final = g.hash(cmp.Or(page.Final, page.URL))
		n.start = page.Depth == 0
		n.wasEmpty = n.wasEmpty || page.Reason == frontier.Empty
		delete(unlisted, page.URL)
		if g.nodes[n.final] == nil {
			g.nodes[n.final] = n // its items have that URL
		}
		if page.Parent == "" || page.Parent == page.URL || n.parent != nil {
			continue
		}
		n.parent = g.findOrAdd(page.Parent)
		n.parent.shrunk++
		if n.start && n.parent.final == 0 {
			unlisted[page.Parent] = true
		}
	}
	for url := range unlisted {
		g.sitemaps = append(g.sitemaps, url)
	}
	return nil
}

func (g *graph) readRun(ctx context.Context) error {
	for page, err := range frontier.AllPages(ctx, g.run.Stored, "") {
		if err != nil {
			return err
		}
		g.anyURL = cmp.Or(g.anyURL, page.URL)
		g.notePage(page)
	}
	return nil
}

func (g *graph) notePage(page frontier.Page) {
	byLimit := page.Reason == frontier.MaxPages || page.Reason == frontier.MaxTime
	if byLimit {
		g.skippedByLimit = cmp.Or(g.skippedByLimit, page.URL)
	}
	if page.State == frontier.PageFailed && !g.failedBefore[g.hash(page.URL)] {
		g.newFailure = cmp.Or(g.newFailure, &page)
		g.newFailures++
	}
	if parent := g.find(page.Parent); parent != nil && (page.State != frontier.PageSkipped || byLimit) {
		parent.hasChildren = true
		parent.shrunk--
	}
	n := g.find(page.URL)
	if n == nil {
		return
	}
	final := g.hash(cmp.Or(page.Final, page.URL))
	n.reached = true
	n.missing = n.missing || page.State == frontier.PageMissing
	n.skipped = n.skipped || page.State == frontier.PageSkipped && !byLimit
	n.empty = n.empty || page.State == frontier.PageDone && page.Reason == frontier.Empty
	n.filled = n.filled || page.State == frontier.PageDone && page.Reason != frontier.Empty
	n.redirected = n.redirected || final != n.final
	n.hasChildren = n.hasChildren || byLimit // what it leads to is not known
}

func (g *graph) readItems(ctx context.Context) error {
	err := g.readBaselineItems(ctx)
	if err == nil {
		err = g.readRunItems(ctx)
	}
	if errors.Is(err, frontier.ErrTrimmed) {
		g.guessItems()
		return nil
	}
	return err
}

func (g *graph) readBaselineItems(ctx context.Context) error {
	carried, _, err := g.run.Stored.Carried(ctx, "", 1)
	if err != nil {
		return err
	}
	for batch, err := range frontier.ItemBatches(ctx, g.baseline.Stored) {
		if err != nil {
			return err
		}
		now, err := frontier.FindAll(ctx, g.run.Stored, batch)
		if err == nil && len(carried) > 0 {
			err = g.dropCarried(ctx, now)
		}
		if err != nil {
			return err
		}
		for _, item := range batch {
			g.noteItem(item, now[item.ID].Data)
			g.noteIfEmptied(item, now[item.ID])
		}
	}
	return nil
}

// dropCarried removes the items that the run only carries, as it may after a retry.
func (g *graph) dropCarried(ctx context.Context, items map[frontier.Key]frontier.Item) error {
	logged, err := g.run.Stored.Has(ctx, slices.Collect(maps.Keys(items)))
	maps.DeleteFunc(items, func(id frontier.Key, _ frontier.Item) bool { return !logged[id] })
	return err
}

// noteItem takes an item of the baseline, and its data in the run or nil.
func (g *graph) noteItem(item frontier.Item, now []byte) {
	if now == nil {
		g.lostItems++
		g.lostSample[item.Type] = cmp.Or(g.lostSample[item.Type], item.URL)
	}
	n, bit := g.find(item.URL), g.bit(item.Type)
	if n == nil {
		return
	}
	same := bytes.Equal(item.Data, now)
	n.gaveSeveral |= n.gave & bit
	n.gave |= bit
	n.shrunk++
	n.kept = n.kept || same
	if now == nil || n.empty && !same {
		n.lost |= bit
	}
}

// noteIfEmptied takes an item of the baseline, and the run's item with its ID or none.
func (g *graph) noteIfEmptied(before, now frontier.Item) {
	if now.Data == nil || bytes.Equal(before.Data, now.Data) || len(g.emptied) >= maxPostponed {
		return
	}
	was, is := g.find(before.URL), g.find(now.URL)
	if was != nil && !was.wasEmpty && is != nil && is.empty && !is.filled {
		g.emptied[now.ID.String()] = true
		is.emptied = true
	}
}

func (g *graph) readRunItems(ctx context.Context) error {
	for batch, err := range frontier.ItemBatches(ctx, g.run.Stored) {
		if err != nil {
			return err
		}
		for _, item := range batch {
			if n := g.find(item.URL); n != nil {
				n.itemsNow = min(n.itemsNow+1, 2)
				n.shrunk--
			}
		}
	}
	return nil
}

// guessItems stands in for items that were trimmed from the store. It takes each page that
// led nowhere for a detail page, which has lost its items unless the run read it.
func (g *graph) guessItems() {
	parents := map[*node]bool{}
	for _, n := range g.nodes {
		parents[n.parent] = true
	}
	for _, n := range g.nodes {
		read := n.reached && !n.missing && !n.skipped && !n.empty && !n.redirected
		n.gave, n.gaveSeveral, n.lost, n.kept = 0, 0, 0, read
		if !parents[n] {
			n.gave = allTypes
		}
		if read {
			n.itemsNow = 1
		} else {
			n.lost = n.gave
		}
	}
}

// propagateLosses charges the items of each page that the run never reached to its
// ancestors, up to the first one that the run did reach.
func (g *graph) propagateLosses() {
	for _, n := range g.nodes {
		lost := n.lost
		for at := n; !at.reached && at.parent != nil && at.parent.lostBehind&lost != lost; at = at.parent {
			at.parent.lostBehind |= lost
		}
	}
}

// hides reports whether the page may be why items of some types are missing.
func (n *node) hides(types typeSet) bool {
	switch {
	case !n.reached || (n.lost|n.lostBehind)&types == 0:
		return false
	case n.missing:
		return !n.isDetail()
	case n.skipped || n.empty:
		return true
	case n.hasChildren || n.kept:
		return false
	}
	// With bare URLs a block page gives an item too, but no links.
	replaced := n.itemsNow == 1 && n.lostBehind != 0
	return n.redirected || n.itemsNow == 0 || replaced
}

// isDetail reports whether the page stood for one item: it gave exactly one of some type,
// and was not the only way to more of that type.
func (n *node) isDetail() bool {
	if n.start && n.gaveSeveral != 0 {
		return false
	}
	return n.gave&^n.gaveSeveral&^n.lostBehind != 0
}

// hidingPage returns the first page of the run that may be hiding items of a type, and
// how many there are.
func (g *graph) hidingPage(ctx context.Context, itemType string) (first frontier.Page, count int, err error) {
	bit := g.bit(itemType)
	for page, err := range frontier.AllPages(ctx, g.run.Stored, "") {
		if err != nil {
			return first, 0, err
		}
		n := g.find(page.URL)
		if n == nil || !n.hides(bit) {
			continue
		}
		if (n.empty || n.missing) && !isBroken(page) { // another request for this URL is at fault
			continue
		}
		if count == 0 {
			first = page
		}
		count++
	}
	if count > 0 {
		return first, count, nil
	}
	return g.hidingSitemap(ctx, bit)
}

// hidingSitemap is hidingPage for a sitemap that is now missing or lists nothing.
func (g *graph) hidingSitemap(ctx context.Context, types typeSet) (_ frontier.Page, count int, _ error) {
	var lookups int
	for _, url := range g.sitemaps {
		if n := g.find(url); n.hasChildren || n.lostBehind&types == 0 || lookups >= maxSitemaps {
			continue
		}
		lookups++
		trails, err := g.run.Stored.PathsTo(ctx, url)
		if err != nil {
			return frontier.Page{}, 0, err
		}
		if len(trails) > 0 {
			return trails[0][len(trails[0])-1], 1, nil
		}
	}
	return frontier.Page{}, 0, nil
}

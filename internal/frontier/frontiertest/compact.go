package frontiertest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/frontier"
)

var compactTests = map[string]func(*fixture){
	"a compacted run reads as before": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 1000, MaxDepth: 5}, "a/0")
		urls := slices.Concat(numbered("a/x%d", 1100), numbered("b/x%d", 100))
		items := []frontier.Item{item("large", "a/0", strings.Repeat("large", 100_000))}
		for _, url := range urls {
			items = append(items, item(url, url, strings.Repeat(url, 20)))
		}
		c.commit(c.lease("a/0"), frontier.Result{State: frontier.PageDone, Status: 200, Final: "a/home", Children: entries("b/0", "c/0"), Items: items})
		for range 2 {
			if lease := c.lease(""); lease.URL == "b/0" {
				c.done(lease, urls...)
			} else {
				c.commit(lease, frontier.Result{State: frontier.PageFailed, Reason: "why", Detail: "detail", Attempts: 3})
			}
		}
		c.drain(noLinks)
		f.ok(c.run.Carry(f.ctx, []frontier.Item{item("carried", "c/0", "old")}))
		c.end()

		_, itemPosition, err := c.run.Items(f.ctx, "", 700)
		f.ok(err)
		_, pagePosition, err := c.run.Pages(f.ctx, "", "", 700)
		f.ok(err)
		ids := append(frontier.IDs(items), frontier.NewKey("carried"), frontier.NewKey("unknown"))
		before := c.readEverything(itemPosition, pagePosition, ids)
		f.equal("items and pages", []int{len(before["found"].([]frontier.Item)), len(c.pages(""))}, []int{1202, 1203})
		for range 2 {
			f.ok(c.run.Compact(f.ctx))
			after := c.readEverything(itemPosition, pagePosition, ids)
			for _, what := range slices.Sorted(maps.Keys(before)) {
				f.equal(what, after[what], before[what])
			}
		}
	},

	"compacting keeps only the memos of auxiliary pages": func(f *fixture) {
		c, other := f.start("job", unlimited, "a/page"), f.start("other", unlimited, "b/page")
		sitemap := entry("a/sitemap")
		sitemap.Aux = true
		f.ok(c.queue.Add(f.ctx, []frontier.Entry{sitemap}))
		for _, each := range []*crawl{c, c, other} {
			each.commit(each.lease(""), frontier.Result{State: frontier.PageDone, Memo: []byte("memo")})
		}
		c.end()
		f.ok(c.run.Compact(f.ctx))
		memo := func(c *crawl, url string) string {
			memo, err := c.run.Memo(f.ctx, entry(url).Key, entry(url).Host)
			f.ok(err)
			return string(memo)
		}
		f.equal("memos", []string{memo(c, "a/page"), memo(c, "a/sitemap"), memo(other, "b/page")}, []string{"", "memo", "memo"})
	},
}

// end closes the queue and publishes the run.
func (c *crawl) end() {
	c.drained()
	c.ok(c.queue.Close())
	_, err := c.run.Move(c.ctx, frontier.Unfinished(), frontier.Finished, "")
	c.ok(err)
}

// readEverything returns the result of each way to read the run's pages and items.
func (c *crawl) readEverything(itemPosition, pagePosition string, ids []frontier.Key) map[string]any {
	all := map[string]any{"tally": c.info().Tally, "pages": c.pages(""), "failed pages": c.pages(frontier.PageFailed)}
	for _, position := range []string{"", itemPosition} {
		items, end := c.items(position)
		all[fmt.Sprintf("items after %q", position)] = []any{byData(items), end}
	}
	var err error
	all["later pages"], _, err = c.run.Pages(c.ctx, "", pagePosition, 1000)
	c.ok(err)
	all["paths"], err = c.run.PathsTo(c.ctx, "a/x1050")
	c.ok(err)
	all["in the log"], err = c.run.Has(c.ctx, ids)
	c.ok(err)
	found, err := c.run.Find(c.ctx, ids)
	c.ok(err)
	all["found"] = byData(found)
	return all
}

package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestCorpus(t *testing.T)        { playCorpus(t) }
func TestCorpusOnRedis(t *testing.T) { playCorpus(t) }

func playCorpus(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T){
		"latest versions": accumulatesLatestVersions, "turned on later": accumulatesLater, "gate": accumulatesOnlyPublishedRuns,
		"changes": accumulatesChanges, "database": accumulatesInADatabase, "keyless": accumulatesKeylessItems,
		"retry": accumulatesARetry, "one run": dedupesOneRun, "switch": switchesDedupe, "canonical": dedupesByThePagesCanonical,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// newNews is nights that accumulate. A page's item is titled by its path and its value.
// Items with the same value have the same text.
func newNews(t *testing.T, pages ...string) *nights {
	n := newNights(t, map[string]string{})
	for pair := range slices.Chunk(pages, 2) {
		n.pages[pair[0]] = pair[1]
	}
	n.spider.Accumulate, n.cfg.KeepRuns = true, 1
	n.parse(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		for b := range page.Find("b").All() {
			key, value, _ := strings.Cut(b.Text(), "=")
			var text string
			if value == "gone" {
				text = "Sorry, this story has been removed."
			} else if value != "" {
				text = testsite.Prose(int(value[0]), 100)
			}
			out.Emit("story", map[string]string{"key": key, "title": b.Text(), "markdown": text}, "key")
		}
		out.FollowAll(page.Links())
		return nil
	})
	return n
}

func accumulatesLatestVersions(t *testing.T) {
	n := newNews(t, "/", "/a /b", "/a", "a=1", "/b", "b=2", "/c", "c=3")
	n.night(nil)
	n.delivered("a=1", "b=2")
	s := n.night(nil, "/", "/b /c", "/b", "b=4")
	n.delivered("a=1", "b=4", "c=3")
	n.cost("/ /b /c", 0)
	n.equal("summary", *s.Corpus, engine.Corpus{Items: 3, Accumulated: true, Added: 1, Changed: 1})
	n.night(nil, "/b", "404", "/c", "c=")
	n.night(nil)
	n.delivered("a=1", "b=4", "c=3")
	n.night(nil, "/", "/a /c", "/a", "a=gone")
	n.delivered("a=1", "b=4", "c=3")
}

func accumulatesLater(t *testing.T) {
	n := newNews(t, "/", "/a", "/a", "a=1", "/b", "b=2", "/c", "c=3", "/d", "d=4")
	n.spider.Accumulate, n.cfg.KeepRuns = false, 2
	n.night(nil)
	n.night(nil, "/", "/b")
	n.spider.Accumulate = true
	n.night(nil, "/", "/c")
	n.delivered("a=1", "b=2", "c=3")

	n.spider.Accumulate = false
	n.night(nil, "/", "/d")
	n.delivered("d=4")
	n.spider.Accumulate = true
	n.night(nil, "/", "/a")
	n.delivered("a=1", "b=2", "c=3", "d=4")
}

func accumulatesOnlyPublishedRuns(t *testing.T) {
	n := newNews(t, "/", "/a", "/a", "a=1", "/b", "b=2", "/c", "c=3")
	n.night(nil)
	n.spider.Check = func(trawl.Yield, *trawl.Yield) error { return errors.New("bad") }
	n.night(engine.ErrNotGood, "/", "/a /b", "/a", "a=9")
	n.delivered()
	n.night(engine.ErrNotGood, "/", "/c")
	job, err := engine.Publish(t.Context(), "job", n.cfg)
	if err == nil {
		_, err = job.Wait()
	}
	n.equal("the error of Publish", err, nil)
	n.delivered("a=1", "c=3")
}

func accumulatesChanges(t *testing.T) {
	n := newNews(t, "/", "/aa /b", "/aa", "aa=1", "/b", "b=2", "/c", "c=3", "/a", "a=1")
	n.spider.Dedupe, n.cfg.Changes = true, true
	n.to("slow").night(nil)
	n.changes("+aa=1 +b=2")
	n.to("fast").night(nil, "/", "/b /c", "/b", "b=4")
	n.changes("~b=4 +c=3")
	s := n.night(nil, "/", "/a /c", "/c", "c=5")
	n.changes("-aa=1 +a=1 ~c=5")
	n.equal("counts", *s.Changes, engine.Changes{Since: 2, Added: 1, Changed: 1, Removed: 1})

	// Its last run has left the store. What it rejects, it gets again.
	sink := n.to("slow").cfg.Sinks[0]
	n.rejecting(trawl.Item.Removed)
	n.to("slow").night(nil)
	n.changes("+a=1 ~b=4 +c=5")
	n.cfg.Sinks[0] = sink
	n.night(nil)
	n.changes("-aa=1")
	n.night(nil)
	n.changes("")
}

// rows is a database that also passes its items on.
type rows struct {
	trawl.Sink
	byID map[string]trawl.Item
}

func (n *nights) intoRows() rows {
	db := rows{n.cfg.Sinks[0], map[string]trawl.Item{}}
	n.cfg.Sinks[0] = db
	return db
}

func (r rows) Write(ctx context.Context, items []trawl.Item) error {
	for _, item := range items {
		r.byID[item.ID] = item
	}
	return r.Sink.Write(ctx, items)
}

func (r rows) Has(context.Context, string, string) (bool, error) { return len(r.byID) > 0, nil }
func (rows) DeletesRemoved() bool                                { return false }

func (r rows) List(context.Context, string, string, string) ([]trawl.Item, string, error) {
	return slices.Collect(maps.Values(r.byID)), "", nil
}

func (r rows) Delete(_ context.Context, items []trawl.Item) error {
	for _, item := range items {
		delete(r.byID, item.ID)
	}
	return nil
}

func (n *nights) holds(db rows, titles ...string) {
	n.Helper()
	n.items = slices.Collect(maps.Values(db.byID))
	n.delivered(titles...)
}

func accumulatesInADatabase(t *testing.T) {
	n := newNews(t, "/", "/aa /b", "/aa", "aa=1", "/b", "b=2", "/c", "c=3", "/a", "a=1")
	n.spider.Dedupe = true
	db := n.intoRows()
	n.night(nil)
	n.night(nil, "/", "/b /c")
	n.delivered("c=3")
	n.night(nil, "/", "/a /b")
	n.holds(db, "a=1", "b=2", "c=3")
	clear(db.byID)
	n.night(nil)
	n.holds(db, "a=1", "b=2", "c=3")
}

func accumulatesKeylessItems(t *testing.T) {
	n := newNews(t, "/", "x y /a", "/a", "first")
	n.parse(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		for b := range page.Find("b").All() {
			out.Emit("line", map[string]string{"title": b.Text()})
		}
		out.FollowAll(page.Links())
		return nil
	})
	n.night(nil)
	n.night(nil, "/", "z x /a", "/a", "second")
	n.delivered("x", "y", "z", "second")
}

func accumulatesARetry(t *testing.T) {
	n := newNews(t, "/", "/a /b", "/a", "a=1", "/b", "b=2")
	n.night(nil)
	n.night(nil, "/a", "403")
	n.delivered("a=1", "b=2")
	n.cfg.Retry = true
	n.night(nil, "/a", "a=3")
	n.delivered("a=3", "b=2")
}

func dedupesOneRun(t *testing.T) {
	n := newNews(t, "/", "/aa /aaa /b", "/aaa", "aaa=1", "/aa", "aa=1", "/b", "b=2", "/a", "a=1")
	n.spider.Accumulate, n.spider.Dedupe = false, true
	db := n.intoRows()
	s := n.night(nil)
	n.delivered("aa=1", "b=2")
	n.equal("summary", *s.Corpus, engine.Corpus{Items: 2, Copies: 1})
	n.night(nil, "/", "/aa /aaa /a")
	n.holds(db, "a=1", "b=2")

	// A failed page does not keep a copy from being removed.
	n.cfg.Sinks[0], n.cfg.Changes = db.Sink, true
	n.to("changes").night(nil, "/", "/aa /aaa")
	n.changes("-a=1 +aa=1")
	n.night(nil, "/", "/aa /aaa /a /new", "/new", "403")
	n.changes("+a=1 -aa=1")
}

func switchesDedupe(t *testing.T) {
	n := newNews(t, "/", "/a /aa", "/a", "a=1", "/aa", "aa=1", "/b", "b=2")
	n.night(nil)
	n.spider.Dedupe = true
	n.night(nil, "/", "/b")
	n.delivered("a=1", "b=2")
	n.spider.Dedupe = false
	n.night(nil, "/", "/a", "/a", "a=2")
	n.delivered("a=2", "aa=1", "b=2")
	n.spider.Dedupe = true
	n.night(nil, "/", "/b /aa")
	n.delivered("a=2", "aa=1")
}

func dedupesByThePagesCanonical(t *testing.T) {
	r := newRig(t, "http://site.test/s", "http://site.test/the-story").inMemory(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintf(w, `<!doctype html><title>%s</title><link href=the-story REL="Canonical">`, req.URL.Path)
	}))
	r.spider.Dedupe, r.spider.Incremental = true, true
	r.parse(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		out.Emit("page", map[string]string{"title": page.Title(), "text": testsite.Prose(1, 100)})
		return nil
	})
	r.run(nil)
	r.equal("unchanged pages", r.run(nil).Unchanged, int64(2))
	r.delivered("/the-story", "/the-story")
}

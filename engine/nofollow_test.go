package engine_test

import (
	"context"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestNoFollowStopsOnlyAParserThatTakesEveryLink(t *testing.T) {
	t.Parallel()
	takeAll := func(page *trawl.Response, out *trawl.Output) { out.FollowAll(page.Links()) }
	for name, c := range map[string]struct {
		follow         func(*trawl.Response, *trawl.Output)
		login          string // the URL that it fetches
		pages, stopped int64
	}{
		"every link":                  {follow: takeAll, pages: 1, stopped: 1},
		"a landing page":              {follow: takeAll, login: "/in", pages: 3},
		"another page behind a login": {follow: takeAll, login: "/a", pages: 1, stopped: 1},
		"a selected link":             {follow: func(page *trawl.Response, out *trawl.Output) { out.FollowAll(page.Find(".next").Links()) }, pages: 2},
		"another parser's":            {follow: func(page *trawl.Response, out *trawl.Output) { takeAll(page, out); out.Follow("/a", "leaf", nil) }, pages: 2, stopped: 1},
	} {
		t.Run(name, func(t *testing.T) {
			site := testsite.Serve(t, testsite.Routes{
				"/":  markup(`<meta name=robots content=none><a href=/a></a><a class=next href=/b></a>`),
				"/a": testsite.Page("a"), "/b": testsite.Page("b"), "/in": testsite.Redirect("/"),
			})
			r := newRig(t, site.URL)
			parser := trawl.ParserFunc(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
				out.Emit("page", map[string]string{"url": page.URL})
				if page.URL == site.URL+"/" {
					c.follow(page, out)
				}
				return nil
			})
			r.spider.Parsers = map[string]trawl.Parser{"page": parser, "leaf": parser}
			r.spider.Incremental = true
			if c.login != "" {
				r.spider.Login = func(ctx context.Context, session trawl.Fetcher) error {
					_, err := session.Fetch(ctx, &trawl.Request{URL: site.URL + c.login})
					return err
				}
			}
			for run := range int64(2) { // the second is from memos
				status := r.run(nil)
				r.equal("pages, stopped and unchanged", []int64{status.Counts.Done, status.NoFollow, status.Unchanged}, []int64{c.pages, c.stopped, run * c.pages})
			}
		})
	}
}

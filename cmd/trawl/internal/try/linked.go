package try

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/internal/linked"
	"github.com/trawl/trawl/spider"
)

// LinkedPage is another page that a field reads.
type LinkedPage struct {
	URL    string `json:"url"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
}

// linkAnswers is a linked.Source with the answers that a crawl got. It notes what is asked.
type linkAnswers struct {
	crawl   linked.Source // while the crawl runs
	results map[string]linked.Result
	asked   bool
	pages   []LinkedPage
}

func (a *linkAnswers) NoStore() {
	if a.crawl != nil {
		a.crawl.NoStore()
	}
}

// EndItem keeps every item, so that a trial shows it.
func (a *linkAnswers) EndItem() linked.Verdict { return linked.Give }

// ContinuesOn implements linked.Source.
func (a *linkAnswers) ContinuesOn(linked.Page) {}

func (a *linkAnswers) Get(link linked.Link) linked.Result {
	a.asked = true
	key := fmt.Sprintf("%q", []any{link.Reader, link.Request.URL, link.Request.Body, link.Request.Args})
	if a.crawl != nil {
		a.results[key] = a.crawl.Get(link)
	}
	result, known := a.results[key]
	if !known {
		result = linked.Result{State: linked.Skipped, Reason: "not fetched for a file"}
	}
	page := LinkedPage{link.Request.URL, string(result.State), result.Reason}
	if !link.Guessed && !slices.Contains(a.pages, page) {
		a.pages = append(a.pages, page)
	}
	return result
}

// linkedCrawl fetches the linked pages of a page that is at hand, as a crawl would.
type linkedCrawl struct {
	spec  *jobspec.Spec
	def   *spider.Definition
	trial Trial
	opts  jobspec.Options
	page  *trawl.Response

	mu      sync.Mutex
	missed  bool                      // a response was not in the cache
	fetched map[string]cachedResponse // by key in the cache
}

// run returns the answers for the page's links. It tries the cache alone first, which needs
// neither a login nor robots.txt.
func (c *linkedCrawl) run(ctx context.Context) (*linkAnswers, error) {
	c.fetched = map[string]cachedResponse{}
	offline := *c.def.Spider
	offline.Login, offline.IgnoreRobots, offline.Limits.Delay = nil, true, new(time.Duration)
	offline.Wrap = func(trawl.Fetcher) trawl.Fetcher { return c.withCache(nil) }
	answers, err := c.crawl(ctx, offline)
	if !c.missed {
		return answers, err
	}
	if err := c.def.CheckSecrets(); err != nil {
		return nil, invalid.Input(err)
	}
	online := *c.def.Spider
	online.Wrap = func(next trawl.Fetcher) trawl.Fetcher {
		if wrap := c.def.Spider.Wrap; wrap != nil {
			next = wrap(next)
		}
		return c.withCache(next)
	}
	answers, err = c.crawl(ctx, online)
	// A page that failed may be a block page.
	if err == nil && !slices.ContainsFunc(answers.pages, func(p LinkedPage) bool { return p.State == string(linked.Failed) }) {
		for key, page := range c.fetched {
			c.trial.keep(key, page, c.def, c.opts)
		}
	}
	return answers, err
}

func (c *linkedCrawl) crawl(ctx context.Context, s trawl.Spider) (*linkAnswers, error) {
	answers := &linkAnswers{results: map[string]linked.Result{}}
	req := *c.page.Request
	parser := s.Parsers[req.Parser]
	err := crawlOne(ctx, c.spec, s, req, c.opts, func(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
		if linked.Readers(ctx) != nil {
			return parser.Parse(ctx, page, out)
		}
		answers.crawl = linked.SourceOf(ctx)
		_ = parser.Parse(linked.WithSource(ctx, answers), page, new(trawl.Output)) // the trial parses it again
		return nil
	})
	answers.crawl = nil
	return answers, err
}

// withCache answers with the page at hand and with cached responses. next may be nil.
func (c *linkedCrawl) withCache(next trawl.Fetcher) trawl.Fetcher {
	own := c.page.Request
	return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		switch isOwn := bytes.Equal(req.Body, own.Body); {
		case req.Purpose != trawl.ForPage && next != nil:
			return next.Fetch(ctx, req)
		case isOwn && req.URL == c.page.URL:
			return newCachedResponse(c.page).response(), nil
		case isOwn && req.URL == own.URL:
			return &trawl.Response{Status: http.StatusTemporaryRedirect, Header: http.Header{"Location": {c.page.URL}}}, nil
		}
		key := cacheKey(c.spec, c.def.Spider, *req)
		if page, ok := c.trial.cached(key); ok {
			return page.response(), nil
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if next == nil {
			c.missed = true
			return nil, &trawl.Error{Reason: "not cached", Err: errors.New(req.URL)}
		}
		resp, err := next.Fetch(ctx, req)
		if err == nil && resp != nil {
			c.fetched[key] = *newCachedResponse(resp)
		}
		return resp, err
	})
}

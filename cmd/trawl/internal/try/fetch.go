package try

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/cmd/trawl/internal/tempstore"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/linked"
	"github.com/trawl/trawl/spider"
)

func cacheKey(spec *jobspec.Spec, s *trawl.Spider, req trawl.Request) string {
	identity := fmt.Sprintf("%q %v", []any{req.Method, req.URL, req.Header, req.Body, req.WaitFor, spec.WaitFor, s.Header, s.Credentials, s.UserAgent, s.Cookies},
		[]bool{req.Render || spec.Render, s.Login != nil, s.Wrap != nil})
	identity += fmt.Sprint(req.Actions, req.Capture, spec.Scroll, spec.MaxScrolls)
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(identity)))
}

// cached returns the response that an earlier trial kept, if it may be used.
func (t Trial) cached(key string) (page cachedResponse, ok bool) {
	if t.Cache == nil || t.Fresh {
		return page, false
	}
	kept := t.Cache.Load(key)
	if kept == nil {
		return page, false
	}
	return *newCachedResponse(kept), true
}

// keep caches a response, unless it holds a secret.
func (t Trial) keep(key string, page cachedResponse, def *spider.Definition, opts jobspec.Options) {
	if t.Cache == nil {
		return
	}
	t.Cache.Remove(key)
	if text := fmt.Sprintf("%s %s", page.Header, page.Body); def.Mask(text) == text {
		if err := t.Cache.Save(key, page.response()); err != nil {
			opts.Log().Warn("the response could not be cached", slog.Any("error", err))
		}
	}
}

// fetchCached returns the response that an earlier trial kept, or else fetches one.
func fetchCached(ctx context.Context, spec *jobspec.Spec, def *spider.Definition, req trawl.Request, t Trial, opts jobspec.Options) (_ *trawl.Response, reused bool, err error) {
	key := cacheKey(spec, def.Spider, req)
	page, ok := t.cached(key)
	if ok && page.Status/100 == 2 { // that of a linked page may be a redirect
		return page.response(), true, nil
	}
	if err := def.CheckSecrets(); err != nil {
		return nil, false, invalid.Input(err)
	}
	page, err = fetchOne(ctx, spec, *def.Spider, req, opts)
	if err != nil {
		return nil, false, err
	}
	t.keep(key, page, def, opts)
	return page.response(), false, nil
}

// fetchOne crawls one page, so that it is fetched as in any crawl: after the login, with
// cookies, through redirects and subject to robots.txt.
func fetchOne(ctx context.Context, spec *jobspec.Spec, s trawl.Spider, req trawl.Request, opts jobspec.Options) (page cachedResponse, err error) {
	parser := s.Parsers[req.Parser]
	s.Scope.Include, s.Scope.Exclude = nil, nil
	err = crawlOne(ctx, spec, s, req, opts, func(ctx context.Context, got *trawl.Response, _ *trawl.Output) error {
		page = *newCachedResponse(got)
		ctx = linked.WithSource(ctx, nil) // the trial fetches its linked pages later
		if e, ok := errors.AsType[*trawl.Error](parser.Parse(ctx, got, new(trawl.Output))); ok && e.Blocked {
			return e // no page to keep
		}
		return nil
	})
	return page, err
}

// crawlOne runs a spider on one request, with another parser.
func crawlOne(ctx context.Context, spec *jobspec.Spec, s trawl.Spider, req trawl.Request, opts jobspec.Options, parse trawl.ParserFunc) error {
	s.Parsers = map[string]trawl.Parser{req.Parser: parse}
	s.Name = "try"
	s.Start = []trawl.Request{req}
	s.StartParser = req.Parser
	s.MoreStart = nil
	s.Sitemaps = false
	s.Limits.Retries = new(0)
	s.Incremental = false
	s.Once = nil
	s.Check = nil
	s.Gate = trawl.Gate{}
	return Crawl(ctx, spec, &s, opts)
}

// Crawl runs a spider in a temporary store. If its start page is not done, the error is a
// *frontier.PageError.
func Crawl(ctx context.Context, spec *jobspec.Spec, s *trawl.Spider, opts jobspec.Options, sinks ...trawl.Sink) (err error) {
	var opened connect.Closers
	defer opened.CloseAll()
	cfg := engine.Config{Logger: opts.Logger, Sinks: sinks}
	if cfg.Store, err = tempstore.Open(opts.SharedLimits); err != nil {
		return err
	}
	opened = append(opened, cfg.Store)
	if cfg.Fetcher, err = runner.OpenFetcher(opts, &opened); err != nil {
		return err
	}
	if err := spec.CheckContent(ctx, s, cfg.Fetcher); err != nil {
		return err
	}
	_, err = engine.Run(ctx, s, cfg)
	if start, ok := errors.AsType[*frontier.PageError](err); ok {
		return start
	}
	return err
}

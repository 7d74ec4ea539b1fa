package try

import (
	"bytes"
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
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/spider"
)

// fetchCached returns the response that an earlier trial kept, or else fetches one.
func fetchCached(ctx context.Context, spec *jobspec.Spec, def *spider.Definition, req trawl.Request, t Trial, opts jobspec.Options) (_ *trawl.Response, reused bool, err error) {
	s := def.Spider
	identity := fmt.Sprintf("%q %v", []any{req.Method, req.URL, req.Header, req.Body, req.WaitFor, spec.WaitFor, s.Header, s.Credentials, s.UserAgent, s.Cookies},
		[]bool{req.Render || spec.Render, s.Login != nil, s.Wrap != nil})
	identity += fmt.Sprint(req.Actions, req.Capture, spec.Scroll, spec.MaxScrolls)
	key := fmt.Sprintf("%.16x", sha256.Sum256([]byte(identity)))
	if t.Cache != nil && !t.Fresh {
		if page, ok := t.Cache.load(key); ok {
			return page.response(), true, nil
		}
	}
	if err := def.CheckSecrets(); err != nil {
		return nil, false, invalid.Input(err)
	}
	page, err := fetchOne(ctx, spec, *s, req, opts)
	if err != nil {
		return nil, false, err
	}
	if t.Cache == nil {
		return page.response(), false, nil
	}
	t.Cache.remove(key)
	if text := fmt.Sprintf("%s %s", page.Header, page.Body); def.Mask(text) == text {
		if err := t.Cache.save(key, page); err != nil {
			opts.Log().Warn("the response could not be cached", slog.Any("error", err))
		}
	}
	return page.response(), false, nil
}

// fetchOne crawls one page, so that it is fetched as in any crawl: after the login, with
// cookies, through redirects and subject to robots.txt.
func fetchOne(ctx context.Context, spec *jobspec.Spec, s trawl.Spider, req trawl.Request, opts jobspec.Options) (page cachedResponse, err error) {
	parser := s.Parsers[req.Parser]
	s.Parsers = map[string]trawl.Parser{req.Parser: trawl.ParserFunc(func(ctx context.Context, got *trawl.Response, _ *trawl.Output) error {
		page = cachedResponse{got.URL, got.Status, got.Header, bytes.Clone(got.Body), got.Charset, got.FetchedAt, got.Partial}
		if e, ok := errors.AsType[*trawl.Error](parser.Parse(ctx, got, new(trawl.Output))); ok && e.Blocked {
			return e // no page to keep
		}
		return nil
	})}
	s.Name = "try"
	s.Start = []trawl.Request{req}
	s.StartParser = req.Parser
	s.MoreStart = nil
	s.Sitemaps = false
	s.Scope.Include, s.Scope.Exclude = nil, nil
	s.Limits.Retries = new(0)
	s.Incremental = false
	s.Once = nil
	s.Check = nil
	s.Gate = trawl.Gate{}
	err = Crawl(ctx, spec, &s, opts)
	return page, err
}

// Crawl runs a spider in a temporary store. If its start page is not done, the error is a
// *frontier.PageError.
func Crawl(ctx context.Context, spec *jobspec.Spec, s *trawl.Spider, opts jobspec.Options, sinks ...trawl.Sink) (err error) {
	var opened connect.Closers
	defer opened.CloseAll()
	cfg := engine.Config{Logger: opts.Logger, Sinks: sinks}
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

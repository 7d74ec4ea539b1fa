package try

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/spider"
)

// cacheTTL is how long a trial's response is used again.
const cacheTTL = 24 * time.Hour

// cachedResponse is a response that a trial keeps.
type cachedResponse struct {
	URL       string
	Status    int
	Header    http.Header
	Body      []byte
	Charset   string
	FetchedAt time.Time
	Partial   string
}

func (t *cachedResponse) response() *trawl.Response {
	return &trawl.Response{URL: t.URL, Status: t.Status, Header: t.Header, Body: t.Body, Charset: t.Charset, FetchedAt: t.FetchedAt, Partial: t.Partial}
}

// fetchCached returns the response that an earlier trial kept, or else fetches one.
func fetchCached(ctx context.Context, spec *jobspec.Spec, def *spider.Definition, req trawl.Request, t Trial, opts jobspec.Options) (_ *trawl.Response, reused bool, err error) {
	s := def.Spider
	key := fmt.Sprintf("%q %v", []any{req.Method, req.URL, req.Header, req.Body, req.WaitFor, spec.WaitFor, s.Header, s.Credentials, s.UserAgent, s.Cookies},
		[]bool{req.Render || spec.Render, s.Login != nil, s.Wrap != nil})
	key += fmt.Sprint(req.Actions, req.Capture, spec.Scroll, spec.MaxScrolls)
	path := filepath.Join(t.Cache, fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(key))))
	var page cachedResponse
	if saved, err := os.ReadFile(path); err == nil && !t.Fresh && json.Unmarshal(saved, &page) == nil && time.Since(page.FetchedAt) < cacheTTL {
		return page.response(), true, nil
	}
	if err := def.CheckSecrets(); err != nil {
		return nil, false, invalid.Input(err)
	}
	if page, err = fetchOne(ctx, spec, *s, req, opts); err != nil {
		return nil, false, err
	}
	_ = os.Remove(path) // there may be none
	if text := fmt.Sprintf("%s %s", page.Header, page.Body); def.Mask(text) == text {
		if err := page.save(path); err != nil && opts.Logger != nil {
			opts.Logger.Warn("the response could not be cached", slog.Any("error", err))
		}
	}
	return page.response(), false, nil
}

// save writes the response to a private file, because it may be from behind a login.
// It removes expired responses.
func (t *cachedResponse) save(path string) error {
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir) // it may not be there yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheTTL {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	saved, err := json.Marshal(t)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, saved, 0o600)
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
	var opened connect.Closers
	defer opened.CloseAll()
	cfg := engine.Config{Logger: opts.Logger}
	if cfg.Fetcher, err = runner.OpenFetcher(opts, &opened); err != nil {
		return page, err
	}
	if err := spec.CheckContent(ctx, &s, cfg.Fetcher); err != nil {
		return page, err
	}
	_, err = engine.Run(ctx, &s, cfg)
	if start, ok := errors.AsType[*frontier.PageError](err); ok {
		err = start
	}
	return page, err
}

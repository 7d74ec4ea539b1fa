package service

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/spider"
)

// triedLife is how long a trial's response is used again.
const triedLife = 24 * time.Hour

// tried is a response that a trial keeps.
type tried struct {
	URL       string
	Status    int
	Header    http.Header
	Body      []byte
	Charset   string
	FetchedAt time.Time
}

func (t *tried) response() *trawl.Response {
	return &trawl.Response{URL: t.URL, Status: t.Status, Header: t.Header, Body: t.Body, Charset: t.Charset, FetchedAt: t.FetchedAt}
}

// obtain returns the response that an earlier trial kept, or else fetches one.
func (r *Recipe) obtain(ctx context.Context, def *spider.Definition, req trawl.Request, t Trial, opts Options) (_ *trawl.Response, reused bool, err error) {
	s := def.Spider
	key := fmt.Sprintf("%q %v", []any{req.Method, req.URL, req.Header, req.Body, req.WaitFor, r.WaitFor, s.Header, s.Credentials, s.UserAgent, s.Cookies},
		[]bool{req.Render || r.Render, s.Login != nil, s.Wrap != nil})
	path := filepath.Join(t.Cache, fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(key))))
	var page tried
	if saved, err := os.ReadFile(path); err == nil && !t.Fresh && json.Unmarshal(saved, &page) == nil && time.Since(page.FetchedAt) < triedLife {
		return page.response(), true, nil
	}
	if err := def.CheckSecrets(); err != nil {
		return nil, false, InputError{err}
	}
	if page, err = r.fetchOne(ctx, *s, req, opts); err != nil {
		return nil, false, err
	}
	_ = os.Remove(path) // there may be none
	if text := fmt.Sprintf("%s %s", page.Header, page.Body); def.Mask(text) == text {
		if err := page.keep(path); err != nil && opts.Logger != nil {
			opts.Logger.Warn("the response could not be kept for the next try: " + err.Error())
		}
	}
	return page.response(), false, nil
}

// keep saves the response, which may be from behind a login, for its user alone.
// It removes those that have had their day.
func (t *tried) keep(path string) error {
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir) // it may not be there yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > triedLife {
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

// fetchOne crawls one page, so that it is got as in any crawl: after the login, with
// cookies, through redirects and by leave of robots.txt.
func (r *Recipe) fetchOne(ctx context.Context, s trawl.Spider, req trawl.Request, opts Options) (page tried, err error) {
	parser := s.Parsers[req.Parser]
	s.Parsers = map[string]trawl.Parser{req.Parser: trawl.ParserFunc(func(ctx context.Context, got *trawl.Response, _ *trawl.Output) error {
		page = tried{got.URL, got.Status, got.Header, bytes.Clone(got.Body), got.Charset, got.FetchedAt}
		if e, ok := errors.AsType[*trawl.Error](parser.Parse(ctx, got, new(trawl.Output))); ok && e.Blocked {
			return e // no page to keep
		}
		return nil
	})}
	s.Name, s.Start, s.MoreStart, s.Sitemaps, s.StartParser, s.Check = "try", []trawl.Request{req}, nil, false, req.Parser, nil
	s.Scope.Include, s.Scope.Exclude, s.Limits.Retries = nil, nil, new(0)
	s.Incremental, s.Once, s.Gate = false, nil, trawl.Gate{}
	var opened closers
	defer func() { opened.close() }()
	cfg := engine.Config{Logger: opts.Logger}
	if cfg.Fetcher, err = openFetcher(&s, opts, &opened); err != nil {
		return page, err
	}
	if err := r.checkContent(ctx, &s, cfg.Fetcher); err != nil {
		return page, err
	}
	_, err = engine.Run(ctx, &s, cfg)
	if start, ok := errors.AsType[*frontier.PageError](err); ok {
		err = start
	}
	return page, err
}

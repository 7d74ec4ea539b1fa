// Package browser renders pages in headless Chromium.
//
// Chromium has no network of its own. The page and all that it loads come from
// the next fetcher, so proxies, TLS settings and address guards apply to them,
// and a page that navigates is reported as a redirect for the engine to check.
// No process or folder outlives the program, even if that is killed. If the
// program is root, Chromium runs as the user nobody.
package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/web/action"
)

const (
	defaultTimeout = 30 * time.Second
	defaultMaxBody = 32 << 20
	// maxCrashes is how often the browser may crash on a page before the page fails.
	maxCrashes = 3
)

var errCrashed = errors.New("the browser crashed")

// Config sets up a Fetcher. The zero value is ready.
type Config struct {
	// Path is the Chromium, Chrome or Edge to run. If it is empty, one is sought
	// on PATH and where they are usually installed.
	Path string
	// Tabs is the most pages rendered at once: twice the number of cores, up to 16.
	Tabs int
	// Logger is warned if the browser has to run without its sandbox, and the first time
	// that a page is refused a private address. If it is nil, the default logger is.
	Logger *slog.Logger
}

// Fetcher is a [trawl.Fetcher] that renders the requests that ask for it.
type Fetcher struct {
	next trawl.Fetcher
	pool *pool
	log  *slog.Logger

	warnedOfRefusal atomic.Bool
}

// New returns a fetcher that gets everything from next. Chromium starts when it
// is first needed, and runs until Close.
func New(next trawl.Fetcher, cfg Config) *Fetcher {
	if cfg.Tabs <= 0 {
		cfg.Tabs = min(2*runtime.GOMAXPROCS(0), 16)
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	return &Fetcher{next: next, pool: newPool(cfg), log: cfg.Logger}
}

// Check starts Chromium now, so that a crawl that needs it can fail before its
// first request. It also checks waitFor, if that is not empty, as a selector.
func (f *Fetcher) Check(ctx context.Context, waitFor string) error {
	chromium, err := f.pool.running(ctx)
	if err != nil || waitFor == "" {
		return err
	}
	return chromium.checkSelector(ctx, waitFor)
}

// Close ends Chromium and removes its files. It does not close the next fetcher.
func (f *Fetcher) Close() error { return f.pool.close() }

// Fetch gets the response from the next fetcher. If req.Render is set and that
// is an HTML page with a 2xx status, its body is replaced by the document as it
// is once its scripts and req.Actions have run, or by the JSON that req.Capture
// asks for. It sets the cookies that the scripts have set.
func (f *Fetcher) Fetch(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
	if !action.Renders(req) || req.Sitemap {
		return f.next.Fetch(ctx, req)
	}
	if err := action.CheckRequest(req); err != nil {
		return nil, &trawl.Error{Reason: "bad request", Err: err}
	}
	plain, began := *req, time.Now()
	action.WithoutBrowser(&plain)
	plain.Header = req.Header.Clone()
	// A document that has not changed may still show data that has.
	plain.Header.Del("If-None-Match")
	plain.Header.Del("If-Modified-Since")
	document, err := f.next.Fetch(ctx, &plain)
	took := time.Since(began)
	if account := budget.From(ctx); account != nil {
		took = min(took, account.Used())
	}
	if err != nil || document.Status/100 != 2 || document.Status == http.StatusResetContent || len(document.Body) == 0 || !document.IsHTML() {
		return document, err
	}
	document.Took = cmp.Or(document.Took, took) // rendering is not the server's slowness
	// The clock runs only while the page is in a tab, and anew after a crash.
	allowed := cmp.Or(req.Timeout, defaultTimeout) - took
	defer budget.From(ctx).Pause()()

	// A crash takes down every tab. Each of those pages is then rendered alone,
	// so that only the one that is to blame can fail.
	for crashes := range maxCrashes {
		var rendered *trawl.Response
		if rendered, err = f.render(ctx, req, document, allowed, crashes > 0); !errors.Is(err, errCrashed) {
			return rendered, err
		}
	}
	return nil, &trawl.Error{Reason: "browser crash", Err: fmt.Errorf("%d times on this page: %w", maxCrashes, err)}
}

func (f *Fetcher) render(ctx context.Context, req *trawl.Request, document *trawl.Response, allowed time.Duration, alone bool) (*trawl.Response, error) {
	page, err := newSource(req, document)
	if err != nil {
		return nil, err
	}
	t, release, err := f.pool.acquire(ctx, page.url.Origin(), alone)
	if err != nil {
		return nil, err
	}
	v := &visit{source: page, tab: t}
	rendered, err := v.run(ctx, f.subresourceFetcher(req, document), allowed)
	release(err == nil)
	return rendered, err
}

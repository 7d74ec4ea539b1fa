package browser

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/testing/testserver"
)

func TestTabsAreBoundedAndReused(t *testing.T) {
	t.Parallel()
	const tabs = 2
	s, f := newSite(t), newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: tabs})
	var open, started atomic.Int32
	full := make(chan struct{})
	s.HandleFunc("/data", func(_ http.ResponseWriter, r *http.Request) {
		defer open.Add(-1)
		if n := open.Add(1); n > tabs {
			t.Errorf("%d pages are being rendered", n)
		}
		if started.Add(1) == tabs {
			time.AfterFunc(300*time.Millisecond, func() { close(full) })
		}
		select {
		case <-full:
		case <-r.Context().Done():
		}
	})
	s.serve("/app.js", `fetch("/data").then(() => show(location.search))`, "Content-Type", "text/javascript", "Cache-Control", "max-age=600")
	url := s.serve("/app", show+`<script src=/app.js></script>`)
	var pages sync.WaitGroup
	for i := range 3 * tabs {
		pages.Go(func() {
			query := fmt.Sprint("?", i)
			if resp, err := f.Fetch(t.Context(), request(url+query, "output")); err != nil || resp.Find("output").Text() != query {
				t.Errorf("page %d: got %+v, %v", i, resp, err)
			}
		})
	}
	pages.Wait()
	// Each tab fetches the script once.
	if opened := len(s.requests("/app.js")); opened != tabs {
		t.Errorf("%d tabs were opened", opened)
	}
}

func TestWaitingForATabTakesNoTime(t *testing.T) {
	t.Parallel()
	s, f := newSite(t), newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 1})
	_, release, err := f.pool.acquire(t.Context(), s.URL, false)
	if err != nil {
		t.Fatal(err)
	}
	const timeout = 2 * time.Second
	f.next = trawl.FetcherFunc(func(context.Context, *trawl.Request) (*trawl.Response, error) {
		return &trawl.Response{Status: http.StatusOK, Body: []byte("<p>a")}, nil
	})
	var released atomic.Bool
	time.AfterFunc(timeout+time.Second/2, func() { released.Store(true); release(true) })
	ctx, account := budget.NewPool(1<<20).Open(t.Context(), timeout)
	defer account.Close()
	if _, err := f.Fetch(ctx, request(s.URL, "p")); err != nil || !released.Load() {
		t.Errorf("got %v; the only tab was free: %v", err, released.Load())
	}
}

func TestCrashes(t *testing.T) {
	t.Parallel()
	s, f := newSite(t), newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 2})
	var kills atomic.Int32
	s.HandleFunc("/kill", func(http.ResponseWriter, *http.Request) {
		kills.Add(1)
		f.pool.mu.Lock()
		defer f.pool.mu.Unlock()
		if err := chromedp.FromContext(f.pool.chromium.ctx).Browser.Process().Signal(os.Kill); err != nil {
			t.Error(err)
		}
	})
	t.Run("of the browser", func(t *testing.T) {
		// The bystander is in its tab when the browser first dies.
		inTab := make(chan struct{})
		arrive := sync.OnceFunc(func() { close(inTab) })
		s.HandleFunc("/hold", func(_ http.ResponseWriter, r *http.Request) {
			if kills.Load() == 0 {
				arrive()
				<-r.Context().Done()
			}
		})
		var killer sync.WaitGroup
		defer killer.Wait()
		defer arrive()
		url := s.serve("/killer", `<script src=/kill></script>`)
		killer.Go(func() { <-inTab; mustFail(t, f, request(url, "never"), "browser crash", false) })
		mustRender(t, f, request(s.serve("/bystander", show+`<script>fetch("/hold").then(() => show("whole"))</script>`), "output"), "output", "whole")
		if killer.Wait(); kills.Load() != maxCrashes || len(s.requests("/bystander")) != 1 {
			t.Errorf("%d crashes, and %d requests for the bystander", kills.Load(), len(s.requests("/bystander")))
		}
	})
	t.Run("of a tab", func(t *testing.T) {
		used, release, err := f.pool.acquire(t.Context(), s.URL, false)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = cdp.Call(used.ctx, used.session, page.Crash, cdp.Empty{}) // it never answers
		f.pool.mu.Lock()
		f.pool.idle = append(f.pool.idle, used) // as if it had died while idle
		f.pool.mu.Unlock()
		release(false)
		mustRender(t, f, request(s.serve("/after", "<p>whole"), "p"), "p", "whole")
	})
}

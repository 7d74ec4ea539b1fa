package engine_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
)

// parserSpider returns a spider that starts at a number of equal pages.
func parserSpider(t *testing.T, pages int, body string, parse trawl.ParserFunc) *trawl.Spider {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(site.Close)
	var urls []string
	for i := range pages {
		urls = append(urls, site.URL+"/"+strconv.Itoa(i))
	}
	s := trawl.NewSpider(parse, urls...)
	s.IgnoreRobots = true
	s.Limits.Delay = new(time.Duration)
	return s
}

func TestRunEndsWhileParserIsBusy(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	for name, busy := range map[string]func(*trawl.Response){
		"blocked":       func(*trawl.Response) { <-release },
		"in a selector": func(page *trawl.Response) { page.Find("div:has(div:has(div:has(div:has(div:has(b)))))") },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			s := parserSpider(t, 1, strings.Repeat("<div>", 400), func(_ context.Context, page *trawl.Response, _ *trawl.Output) error {
				cancel()
				busy(page)
				return nil
			})
			status, err := engine.Run(ctx, s, engine.Config{})
			if !errors.Is(err, context.Canceled) || status.Counts.Failed != 0 || status.Counts.Done != 0 {
				t.Errorf("got %+v, %v", status.Counts, err)
			}
		})
	}
}

// There are more such pages than parsing goroutines, so those must be replaced.
func TestParserPastALimitFailsItsPage(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	release := make(chan struct{})
	defer close(release)
	s := parserSpider(t, 3, "<p>", func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		if strings.HasSuffix(page.URL, "/2") {
			out.Emit("t", map[string]int{"n": 1})
			return nil
		}
		large := make([]byte, 1<<20)
		for range 200 {
			out.FollowRequest(trawl.Request{URL: "/x", Body: large})
		}
		if len(out.Requests) != 128 {
			t.Errorf("%d requests were kept", len(out.Requests))
		}
		<-release
		return nil
	})
	status, _ := engine.Run(t.Context(), s, engine.Config{})
	if status.Failures["output too large"] != 2 || status.Counts.Done != 1 {
		t.Errorf("got %+v", status.Counts)
	}
}

package sample

import (
	"context"
	"net/http"
	"sync"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/action"
)

// A memory answers the requests that an earlier batch has made, so that no page and no
// robots.txt is fetched twice.
type memory struct {
	inner func(trawl.Fetcher) trawl.Fetcher // the spider's own middleware, or nil

	mu        sync.Mutex
	responses map[memoryKey]*trawl.Response
}

type memoryKey struct {
	url     string
	purpose trawl.Purpose
	render  bool
	actions string
}

func newMemory(inner func(trawl.Fetcher) trawl.Fetcher) *memory {
	return &memory{inner: inner, responses: map[memoryKey]*trawl.Response{}}
}

func (m *memory) wrap(next trawl.Fetcher) trawl.Fetcher {
	if m.inner != nil {
		next = m.inner(next)
	}
	return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		if req.Method != "" && req.Method != http.MethodGet {
			return next.Fetch(ctx, req)
		}
		key := memoryKey{req.URL, req.Purpose, req.Render, action.Identity(req)}
		m.mu.Lock()
		known := m.responses[key]
		m.mu.Unlock()
		if known != nil {
			resp := copyOf(known)
			resp.Request = req
			return resp, nil
		}
		resp, err := next.Fetch(ctx, req)
		if err == nil && isLasting(req, resp) {
			m.mu.Lock()
			m.responses[key] = copyOf(resp)
			m.mu.Unlock()
		}
		return resp, err
	})
}

// forget makes the next request for a page reach the site.
func (m *memory) forget(req *trawl.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.responses, memoryKey{req.URL, trawl.ForPage, req.Render, action.Identity(req)})
}

// isLasting reports whether the same request would get the same answer. A redirect that
// sets a cookie, or an error that is retried, would not.
func isLasting(req *trawl.Request, resp *trawl.Response) bool {
	switch req.Purpose {
	case trawl.ForRobots:
		return resp.Status < http.StatusInternalServerError && resp.Status != http.StatusTooManyRequests
	case trawl.ForPage:
		return resp.Status/100 == 2 || resp.Status == http.StatusMovedPermanently || resp.Status == http.StatusPermanentRedirect
	}
	return false
}

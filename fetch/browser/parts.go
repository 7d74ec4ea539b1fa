package browser

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/chromedp/cdproto/network"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/failure"
	"github.com/trawl/trawl/internal/web/weburl"
)

// parts tracks the scripts and data from a page's own site, without which the page
// is incomplete.
type parts struct {
	page     weburl.URL
	pending  int              // awaited parts that have not ended
	failed   map[string]error // by URL
	answered map[string]bool  // by endpoint
}

// A part is a request that fails the page if it fails.
type part struct {
	url     weburl.URL
	awaited bool // it also fails the page if it never ends
}

func newParts(page weburl.URL) parts {
	return parts{page: page, failed: map[string]error{}, answered: map[string]bool{}}
}

// start notes a request for u. It returns nil if the page can do without it.
func (p *parts) start(kind network.ResourceType, req *trawl.Request, u weburl.URL) *part {
	if kind == network.ResourceTypeStylesheet || kind == network.ResourceTypeOther || u.Site() != p.page.Site() {
		return nil
	}
	started := &part{url: u, awaited: true}
	if u.Origin() != p.page.Origin() && kind != network.ResourceTypeScript {
		// Without Origin it is a no-cors request, whose response the page cannot read.
		if req.Header.Get("Origin") == "" {
			return nil
		}
		started.awaited = !p.mayStayOpen(req, u)
	}
	if started.awaited {
		p.pending++
	}
	return started
}

// mayStayOpen reports whether a request for data looks like a long poll, which asks
// one endpoint again and again, or like a beacon, which posts plain text or nothing.
func (p *parts) mayStayOpen(req *trawl.Request, u weburl.URL) bool {
	switch req.Method {
	case http.MethodGet:
		return p.answered[endpoint(u)]
	case http.MethodPost:
		return len(req.Body) == 0 || strings.HasPrefix(req.Header.Get("Content-Type"), "text/plain")
	}
	return false
}

func endpoint(u weburl.URL) string { return u.Origin() + u.Path() }

// finish notes how a part ended. A later request for the same URL replaces that.
func (p *parts) finish(ended *part, method string, err error) {
	if ended.awaited {
		p.pending--
	}
	if err == nil && method == http.MethodGet {
		p.answered[endpoint(ended.url)] = true
	}
	if ended.url.Origin() != p.page.Origin() && isUnavailable(err) {
		err = nil
	}
	p.failed[ended.url.Anonymous().String()] = err
}

// isUnavailable reports whether no visitor could load the resource either, as with a
// retired subdomain or an internal one. The page is then complete without it.
func isUnavailable(err error) bool {
	e, ok := errors.AsType[*trawl.Error](err)
	return ok && !e.Retry && failure.AffectsHost(e) || isUnknownHost(err)
}

func isUnknownHost(err error) bool {
	lookup, ok := errors.AsType[*net.DNSError](err)
	return ok && lookup.IsNotFound
}

// missing returns what went wrong with a part that the page never got, or nil.
func (p *parts) missing() error {
	for url, err := range p.failed {
		if err != nil {
			return fmt.Errorf("%s: %w", url, err)
		}
	}
	if p.pending > 0 {
		return errors.New("it is still loading scripts or data")
	}
	return nil
}

package browser

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/weburl"
)

// progress is how far a visit's actions have come. The interceptor's mutex guards it, since it
// decides what becomes of the page's requests.
type progress struct {
	done      int
	repeating *trawl.Action // the action under way, if it repeats
	posted    bool          // a form has been sent in the tab
}

func (in *interceptor) setProgress(done int, repeating *trawl.Action) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.progress.done, in.progress.repeating = done, repeating
}

func (in *interceptor) actionsDone() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.progress.done
}

func (in *interceptor) hasPosted() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.progress.posted
}

// beginStep gives the page a new allowance of requests.
func (in *interceptor) beginStep() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.traffic.data.acting = true
	in.traffic.earlier = in.traffic.requests
}

// pacedHost returns the host whose delay a request must keep, or "". It is called with in.mu held.
func (in *interceptor) pacedHost(r *dataRequest) string {
	if r == nil || !r.required || in.progress.repeating == nil {
		return ""
	}
	return r.url.HostPort()
}

// pendingRequests counts the requests under way that the page needs, and all of them.
func (in *interceptor) pendingRequests() (needed, all int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.traffic.data.pending, in.traffic.pending
}

func (in *interceptor) requestCount() int { return in.seen().requests }

// seen returns a copy of the counts.
func (in *interceptor) seen() traffic {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.traffic
}

func (in *interceptor) captured() ([]byte, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.traffic.data.body(in.maxBody)
}

func (in *interceptor) hasCaptured() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.traffic.data.hasCaptured()
}

func (in *interceptor) missingData() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.traffic.data == nil {
		return nil
	}
	return in.traffic.data.missing()
}

// leave deals with a page that goes to another document, and reports whether the request
// has been taken on. It is called with in.mu held.
func (in *interceptor) leave(paused *fetch.EventRequestPaused) bool {
	to := paused.Request
	if a := in.progress.repeating; a != nil {
		in.end(actionError(*a, errors.New("it opens another page, which an action that repeats must not do; for a link, use a follow rule"), false))
		return false
	}
	u, err := weburl.Parse(to.URL)
	if err == nil && to.Method == http.MethodPost && in.progress.done > 0 && credential.Allowed(in.url, u) {
		in.postForm(paused, u)
		return true
	}
	in.navigation = &navigation{to.Method, to.URL + weburl.Route(to.URLFragment), in.progress.done}
	in.end(errNavigated)
	return false
}

// postForm sends a form that an action has submitted, and shows the answer in the tab. As
// a redirect, its body would be stored, with any password in it. It is called with in.mu held.
func (in *interceptor) postForm(paused *fetch.EventRequestPaused, u weburl.URL) {
	req := in.subrequest(paused.Request, u)
	in.progress.posted = true
	in.traffic.requests++
	in.traffic.data.pending++
	in.answering.Go(func() {
		resp, err := in.get(req, false, u.HostPort())
		if err == nil && resp.Status >= http.StatusBadRequest {
			err = fmt.Errorf("HTTP %d", resp.Status)
		}
		if err != nil {
			in.end(&trawl.Error{Reason: "form failed", Err: fmt.Errorf("POST %s: %w", endpoint(u), err)})
			in.tab.refuse(paused.RequestID, network.ErrorReasonAborted)
			return
		}
		in.fulfil(paused.RequestID, resp)
		in.mu.Lock()
		defer in.mu.Unlock()
		in.traffic.data.pending--
	})
}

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

// progress is how far a visit's actions have come. The visit's mutex guards it, since it
// decides what becomes of the page's requests.
type progress struct {
	done      int
	repeating *trawl.Action // the action under way, if it repeats
	posted    bool          // a form has been sent in the tab
}

func (v *visit) setProgress(done int, repeating *trawl.Action) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.progress.done, v.progress.repeating = done, repeating
}

func (v *visit) actionsDone() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.progress.done
}

func (v *visit) hasPosted() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.progress.posted
}

// beginStep gives the page a new allowance of requests.
func (v *visit) beginStep() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.traffic.data.acting = true
	v.traffic.earlier = v.traffic.requests
}

// pacedHost returns the host whose delay a request must keep, or "". It is called with v.mu held.
func (v *visit) pacedHost(r *dataRequest) string {
	if r == nil || !r.required || v.progress.repeating == nil {
		return ""
	}
	return r.url.HostPort()
}

// pendingRequests counts the requests under way that the page needs, and all of them.
func (v *visit) pendingRequests() (needed, all int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.traffic.data.pending, v.traffic.pending
}

func (v *visit) requestCount() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.traffic.requests
}

func (v *visit) hasCaptured() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.traffic.data.hasCaptured()
}

func (v *visit) missingData() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.traffic.data == nil {
		return nil
	}
	return v.traffic.data.missing()
}

// leave deals with a page that goes to another document, and reports whether the request
// has been taken on. It is called with v.mu held.
func (v *visit) leave(paused *fetch.EventRequestPaused) bool {
	to := paused.Request
	if a := v.progress.repeating; a != nil {
		v.end(actionError(*a, errors.New("it opens another page, which an action that repeats must not do; for a link, use a follow rule"), false))
		return false
	}
	u, err := weburl.Parse(to.URL)
	if err == nil && to.Method == http.MethodPost && v.progress.done > 0 && credential.Allowed(v.url, u) {
		v.postForm(paused, u)
		return true
	}
	v.navigation = &navigation{to.Method, to.URL + weburl.Route(to.URLFragment), v.progress.done}
	v.end(errNavigated)
	return false
}

// postForm sends a form that an action has submitted, and shows the answer in the tab. As
// a redirect, its body would be stored, with any password in it. It is called with v.mu held.
func (v *visit) postForm(paused *fetch.EventRequestPaused, u weburl.URL) {
	req := v.subrequest(paused.Request, u)
	v.progress.posted = true
	v.traffic.requests++
	v.traffic.data.pending++
	v.answering.Go(func() {
		resp, err := v.get(req, false, u.HostPort())
		if err == nil && resp.Status >= http.StatusBadRequest {
			err = fmt.Errorf("HTTP %d", resp.Status)
		}
		if err != nil {
			v.end(&trawl.Error{Reason: "form failed", Err: fmt.Errorf("POST %s: %w", endpoint(u), err)})
			v.tab.refuse(paused.RequestID, network.ErrorReasonAborted)
			return
		}
		v.fulfil(paused.RequestID, resp)
		v.mu.Lock()
		defer v.mu.Unlock()
		v.traffic.data.pending--
	})
}

package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/outage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/web/weburl"
)

// maxDetail bounds what is stored of an error, which may quote a page.
const maxDetail = 2000

// task is a leased page on its way to a result.
type task struct {
	lease frontier.Lease
	route
	session int64 // the login under which it was fetched
	memo    *memo // in an incremental run: the last run's, then this one's

	// A response is there to be parsed; its body is in the account.
	response *trawl.Response
	account  *budget.Account

	result frontier.Result
	// usedToList says that this is a sitemap from which an earlier run got URLs.
	usedToList bool
}

func (c *crawl) newTask(lease frontier.Lease) (*task, error) {
	t := &task{lease: lease, result: frontier.Result{Key: lease.Key, Token: lease.Token, Attempts: lease.Attempts}}
	var err error
	t.Trusted = c.private.Trusts(lease.Request) // for a hop that trawl 0.1.0 stored
	if lease.Hop != nil {
		err = json.Unmarshal(lease.Hop, &t.route)
	}
	if len(t.Chain) > 0 {
		t.result.Final = t.Request.URL
	} else if err == nil {
		err = c.requests.read(lease.Request, &t.Request)
		t.Request.URL = lease.URL
		t.Trusted = c.private.Trusts(lease.Request)
	}
	if err == nil {
		t.url, err = weburl.Parse(t.Request.URL)
	}
	t.parent = lease.Parent
	t.Request.Depth, t.Request.Priority = lease.Depth, lease.Priority
	return t, err
}

// requeue sends the page back to the store for its next request.
func (t *task) requeue(after time.Duration) {
	t.result.State, t.result.Host, t.result.After = frontier.PageQueued, t.url.HostPort(), after
	if len(t.Chain) > 0 {
		t.result.Hop, _ = json.Marshal(&t.route) // it was read from JSON
	} else if t.Failures != (outage.Failures{}) {
		t.result.Hop, _ = json.Marshal(&route{Failures: t.Failures}) // the store has the request
	}
}

// rewind makes the next try begin at the page's own URL. Where a redirect led to a
// block page or a login form, asking there again would never give the page.
func (t *task) rewind() {
	if first, err := weburl.Parse(t.lease.URL); err == nil && len(t.Chain) > 0 {
		t.url, t.Chain, t.result.Final = first, nil, ""
	}
}

func (t *task) skip(reason, detail string) {
	t.result.State, t.result.Reason, t.result.Detail = frontier.PageSkipped, reason, clip(detail)
	t.result.Untried = len(t.Chain) == 0 && t.lease.Attempts == 0
}

// fail gives the page another try if the error and the limit allow one, and
// else fails it. Whatever it had produced is dropped.
func (t *task) fail(e *trawl.Error, retries int) {
	r := &t.result
	r.Children, r.Items, r.Counters, r.Rejected, r.Memo = nil, nil, nil, nil, nil
	r.State, r.Reason, r.Detail = frontier.PageFailed, e.Reason, ""
	if e.Err != nil {
		r.Detail = clip(e.Err.Error())
	}
	if !e.Blameless {
		r.Attempts++
	}
	if e.Blameless || (e.Retry || e.Blocked) && r.Attempts <= retries {
		t.requeue(backoff.After(r.Attempts))
	} else if t.usedToList {
		r.Memo = []byte(listedMemo)
	}
}

func clip(s string) string {
	if len(s) > maxDetail {
		s = s[:maxDetail] + "…"
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// explain returns err as a *trawl.Error, with the reason and flags of otherwise
// if it brings none.
func explain(err error, otherwise trawl.Error) *trawl.Error {
	if e, ok := errors.AsType[*trawl.Error](err); ok {
		if e.Reason != "" {
			return e
		}
		named := *e
		named.Reason = otherwise.Reason
		return &named
	}
	otherwise.Err = err
	return &otherwise
}

// recovered turns a panic in a user's code into an error. It must be deferred.
func recovered(reason string, err *error) {
	if p := recover(); p != nil {
		*err = &trawl.Error{Reason: reason, Err: fmt.Errorf("%v, at %s", p, panicSite())}
	}
}

// panicSite returns the file and line that panicked, from a deferred function.
func panicSite() string {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}

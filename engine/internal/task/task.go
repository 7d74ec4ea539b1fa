// Package task has the values that the stages of the pipeline pass to each other: a
// leased page, the route of its request, and the outcome of one attempt to fetch it.
package task

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Task is a leased page, from its lease until it has a result.
type Task struct {
	Lease frontier.Lease
	Route
	// Login is the number of the login under which the page was fetched.
	Login int64
	// SendHeader, if set, is sent in place of the request's header. It is not stored.
	SendHeader http.Header
	// HandlerState belongs to the handler for this kind of page.
	HandlerState any

	// Response is set if there is a page to parse. Account holds its body's memory.
	Response *trawl.Response
	Account  *budget.Account

	Result frontier.Result
	// FailureMemo is committed as the page's memo if the page fails.
	FailureMemo []byte
}

// Route is a request and the redirects that led to it. It is stored between hops.
type Route struct {
	Request trawl.Request `json:"request"`
	Chain   []string      `json:"chain"` // the URLs before Request.URL
	// Failures are the latest attempts that an outage may explain.
	Failures Failures `json:"failures,omitzero"`
	// Trusted says that the request may connect to a private address; see package private.
	Trusted bool `json:"trusted"`
	// Storage is what the earlier hops have left in a browser, by origin.
	Storage map[string]*trawl.Storage `json:"storage,omitempty"`
	// Step is set for a page that takes further requests after its own.
	Step *Step `json:"step,omitempty"`

	URL    weburl.URL `json:"-"` // Request.URL, parsed
	Parent string     `json:"-"` // the URL of the page that linked to it, if any
}

// Step is one of a page's further requests. Like a hop, it is stored with the page.
type Step struct {
	// Request is made in place of the page's own, unless it is nil.
	Request *trawl.Request `json:"request,omitempty"`
	Trusted bool           `json:"trusted,omitempty"`
	Parent  string         `json:"parent,omitempty"`
	// State belongs to the page's handler, which keeps its decoded form in Decoded.
	State   json.RawMessage `json:"state"`
	Decoded any             `json:"-"`
}

// Failures is a page's latest attempts, if they failed as they would in an outage. It is
// stored with the page.
type Failures struct {
	Count   int       `json:"count,omitempty"`
	Last    time.Time `json:"last,omitzero"`
	Refunds int       `json:"refunds,omitempty"`
	// The host's counts: at the first of these failures, and at the last.
	Recoveries int `json:"recoveries,omitempty"`
	GoodProbes int `json:"good_probes,omitempty"`
}

// Outgoing returns the route to send, which has SendHeader if that is set.
func (t *Task) Outgoing() *Route {
	if t.SendHeader == nil {
		return &t.Route
	}
	r := t.Route
	r.Request.Header = t.SendHeader
	return &r
}

// Requeue sends the page back to the store for its next request.
func (t *Task) Requeue(after time.Duration) {
	t.Result.State, t.Result.Host, t.Result.After = frontier.PageQueued, t.URL.HostPort(), after
	if len(t.Chain) > 0 {
		t.Result.Hop, _ = json.Marshal(&t.Route) // it was read from JSON
	} else if t.Failures != (Failures{}) || t.Step != nil {
		t.Result.Hop, _ = json.Marshal(&Route{Failures: t.Failures, Step: t.Step}) // the store has the request
	}
}

// Rewind makes the next try begin where its redirects did. Where a redirect led to a
// block page or a login form, asking there again would never give the page.
func (t *Task) Rewind() {
	if len(t.Chain) == 0 {
		return
	}
	if first, err := weburl.Parse(t.Chain[0]); err == nil {
		t.URL, t.Chain, t.Result.Final = first.WithRoute(t.Chain[0]), nil, ""
	}
}

// Skip records the page as skipped.
func (t *Task) Skip(reason, detail string) {
	t.Result.State, t.Result.Reason, t.Result.Detail = frontier.PageSkipped, reason, Clip(detail)
	t.Result.Untried = len(t.Chain) == 0 && t.Step == nil && t.Lease.Attempts == 0
}

// Fail queues the page for a retry if the error and the limit allow one. Otherwise the
// page fails. In both cases its output is dropped.
func (t *Task) Fail(e *trawl.Error, retries int) {
	r := &t.Result
	r.Children, r.Items, r.Counters, r.Rejected, r.Memo = nil, nil, nil, nil, nil
	r.State, r.Reason, r.Detail = frontier.PageFailed, e.Reason, ""
	if e.Err != nil {
		r.Detail = Clip(e.Err.Error())
	}
	if !e.Blameless {
		r.Attempts++
	}
	if e.Blameless || (e.Retry || e.Blocked) && r.Attempts <= retries {
		t.Requeue(backoff.After(r.Attempts))
	} else if t.FailureMemo != nil {
		r.Memo = t.FailureMemo
	}
}

// HopDetail says where the page was redirected to, or returns "" if it was not.
func (t *Task) HopDetail() string {
	if len(t.Chain) == 0 {
		return ""
	}
	return "it redirects to " + t.Request.URL
}

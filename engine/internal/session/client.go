// Package session makes a run's requests as one user of the site. It adds the spider's
// headers and the run's cookies, follows redirects, logs in, and sends credentials only to
// the hosts that they were given for.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/private"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/limits/openfiles"
	"github.com/trawl/trawl/internal/web/action"
	"github.com/trawl/trawl/internal/web/challenge"
	"github.com/trawl/trawl/internal/web/cookies"
)

// ClientConfig is what a Client needs.
type ClientConfig struct {
	Plan    *plan.Plan
	Fetcher trawl.Fetcher
	Jar     *cookies.Jar
	Queue   frontier.Queue
	Private private.Rule
	Bodies  *budget.Pool
	Log     *slog.Logger
	// Halt ends the run early.
	Halt func(error)
	// FetcherStalled reports whether the fetcher had trouble of its own when the time ran out.
	FetcherStalled func() bool
}

// Client sends single requests. It may be used concurrently.
type Client struct {
	cfg      ClientConfig
	headers  *headerBuilder
	token    tokenHolder
	storage  runStorage
	shortage shortage
	hinted   sync.Once
}

// NewClient returns the client for a run.
func NewClient(cfg ClientConfig) *Client {
	return &Client{cfg: cfg, headers: newHeaderBuilder(cfg.Plan), storage: runStorage{cfg.Queue}}
}

// Send makes one request, and does not follow a redirect. delay is the host's current delay
// between requests. The caller must close the attempt's Account.
func (c *Client) Send(ctx context.Context, r *task.Route, delay time.Duration) task.Attempt {
	a := task.Attempt{Began: time.Now()}
	req := r.Request
	req.Timeout, req.Delay = c.cfg.Plan.Limits.Timeout, delay
	req.Private = c.cfg.Private.Access(r.URL, r.Trusted)
	if req.Sitemap { // these are for the pages that it lists
		action.WithoutBrowser(&req)
	}
	if req.MaxBody == 0 {
		req.MaxBody = c.cfg.Plan.Limits.MaxBody
	}
	var fetching context.Context
	fetching, a.Account = c.cfg.Bodies.Open(ctx, req.Timeout)
	resp, err := c.roundTrip(fetching, &req, r)
	timedOut := errors.Is(context.Cause(fetching), budget.ErrTimeout)
	a.Account.Fetched()
	a.Took, a.Stalled = a.Account.Used(), a.Account.Stall().Any
	if err != nil {
		c.recordError(ctx, &a, err, timedOut)
		return a
	}
	c.shortage.end()
	recordResponse(&a, r, resp)
	c.explainRefusal(r, resp.Status)
	return a
}

// mayGetToken reports whether a page is on a host that the run's token was given for.
func (c *Client) mayGetToken(t *task.Task) bool {
	if c.token.get().Value == "" {
		return false
	}
	listed := slices.ContainsFunc(t.Request.Secrets, func(entry string) bool { return strings.HasSuffix(entry, "@"+t.URL.Origin()) })
	return listed || slices.ContainsFunc(c.cfg.Plan.Credentials, func(given plan.Credential) bool { return given.Hosts.Allows(t.URL) })
}

// explainRefusal warns, once in a run, when a host may have refused a request because the
// user's headers were not sent to it.
func (c *Client) explainRefusal(r *task.Route, status int) {
	refused := status == http.StatusUnauthorized || status == http.StatusForbidden
	if !refused || r.Request.Purpose != trawl.ForPage || !c.headers.withholds(&r.Request, r.URL) {
		return
	}
	c.hinted.Do(func() {
		c.cfg.Log.Warn("a host refused a request; your headers go only to the hosts in start and secret_hosts", "host", r.URL.Origin(), "status", status)
	})
}

func recordResponse(a *task.Attempt, r *task.Route, resp *trawl.Response) {
	a.RetryAfter = retryAfter(resp)
	if vendor := challenge.Vendor(resp.Header); vendor != "" {
		cause := fmt.Errorf("%s answered HTTP %d in place of the site", vendor, resp.Status)
		a.Failure = &trawl.Error{Reason: "blocked by a challenge", Err: cause, Retry: true, Blocked: true}
		a.Challenged = true
		return
	}
	a.Response, a.Took = resp, cmp.Or(resp.Took, a.Took)
	resp.Request, resp.URL = &r.Request, r.Request.URL
	if resp.FetchedAt.IsZero() {
		resp.FetchedAt = time.Now()
	}
}

func (c *Client) recordError(ctx context.Context, a *task.Attempt, err error, timedOut bool) {
	failure := task.AsError(err, trawl.Error{Reason: "network error", Retry: true})
	switch {
	case openfiles.Exhausted(err):
		a.Failure = &trawl.Error{Reason: openfiles.Reason, Err: err, Blameless: true}
		fatal := c.shortage.note(c.cfg.Log, err)
		if fatal != nil {
			c.cfg.Halt(fatal)
		}
	case failure.Halt:
		a.Failure = &trawl.Error{Reason: "halted", Err: err, Blameless: true}
		c.cfg.Halt(err)
	case errors.Is(context.Cause(ctx), flow.ErrMaxTime) && !c.cfg.FetcherStalled():
		// The page is queued again and loses no attempt. If the run then ends, the page fails.
		a.Failure = &trawl.Error{Reason: "timeout", Err: errors.New("no whole response before the time limit"), Blameless: true}
		a.OutOfTime = true
	case timedOut && !failure.Blameless:
		a.Failure = &trawl.Error{Reason: "timeout", Err: fmt.Errorf("no whole response in %v", c.cfg.Plan.Limits.Timeout), Retry: true}
	default:
		a.Failure = failure
	}
}

// roundTrip sends req with the spider's headers and the run's cookies and storage, and
// keeps those that come back.
func (c *Client) roundTrip(ctx context.Context, req *trawl.Request, r *task.Route) (resp *trawl.Response, err error) {
	defer task.Recover("fetcher panic", &err)
	// The jar's errors are the store's, not the page's, whose timeout does not apply.
	storing := context.WithoutCancel(ctx)
	u := r.URL
	cookie, err := c.cfg.Jar.Header(storing, u, c.cfg.Plan.StartHosts)
	if err != nil {
		return nil, c.storeFailed(err)
	}
	if req.Storage, err = c.storage.load(storing, r); err != nil {
		return nil, c.storeFailed(err)
	}
	req.Header = c.headers.build(req, headerTarget{URL: u, StartHost: c.cfg.Plan.Scope.IsHome(u), Parent: r.Parent, Cookie: cookie})
	if resp, err = c.cfg.Fetcher.Fetch(c.token.lend(ctx, req.Purpose == trawl.ForPage), req); err != nil {
		return nil, err
	}
	if resp == nil {
		return nil, &trawl.Error{Reason: "fetcher gave no response"}
	}
	c.storage.save(r, resp.Storage)
	if lines := resp.Header["Set-Cookie"]; len(lines) > 0 {
		if err := c.cfg.Jar.Set(storing, u, lines); err != nil {
			return nil, c.storeFailed(err)
		}
	}
	return resp, nil
}

func (c *Client) storeFailed(err error) error {
	c.cfg.Halt(err)
	return &trawl.Error{Reason: "store error", Err: err, Blameless: true}
}

// retryAfter returns how long a refusal or a redirect asks us to wait.
func retryAfter(resp *trawl.Response) time.Duration {
	if resp == nil || resp.Status < 300 || resp.Status == http.StatusNotFound || resp.Status == http.StatusGone {
		return 0
	}
	value := strings.TrimSpace(resp.Header.Get("Retry-After"))
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The Date header corrects for a server whose clock is wrong.
	if sent, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		return max(0, at.Sub(sent))
	}
	return max(0, time.Until(at))
}

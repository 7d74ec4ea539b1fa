package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/headers"
	"github.com/trawl/trawl/engine/internal/loginpage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/limits/openfiles"
	"github.com/trawl/trawl/internal/web/challenge"
	"github.com/trawl/trawl/internal/web/robots"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/sitemap"
)

// fetch spends a lease's turn. It returns nil if the page was put back, and
// otherwise a task that has either a response to parse or its result.
func (c *crawl) fetch(ctx context.Context, lease frontier.Lease) *task {
	t, err := c.newTask(lease)
	if err != nil {
		c.queue.Release(lease.Slot, frontier.Feedback{Unused: true})
		t.fail(&trawl.Error{Reason: "damaged request", Err: err}, 0)
		return t
	}
	if c.recall(ctx, t); c.doneOnce(ctx, t) {
		return t
	}
	s := c.sites.get(t.url)
	switch refusal := c.admit(ctx, lease.Slot, s, &t.route, lease.Attempts); {
	case errors.Is(refusal, errNotYet):
		return nil
	case errors.Is(refusal, errDisallowed):
		t.skip(errDisallowed.Error(), t.hopDetail())
		c.noteSitemap(t)
		return t
	case refusal != nil:
		t.fail(explain(refusal, trawl.Error{}), 0)
		return t
	}

	if t.Request.Sitemap && c.listKnownSitemaps(ctx, t) {
		return t
	}
	t.session = c.session.number.Load()
	t.limitBody(c.plan)
	s.refund(t)
	a := c.ask(ctx, t.conditional())
	a.again = lease.Attempts > 0
	if !c.conclude(ctx, lease.Slot, t.url, a) {
		return nil
	}
	s.noteAnswer(&t.route, a)
	a.response = c.compare(t, a.response)
	if c.judge(t, a); t.response == nil {
		a.account.Close()
		c.noteSitemap(t)
	}
	return t
}

// limitBody says how much of the answer is wanted.
func (t *task) limitBody(p *plan) {
	switch req := &t.Request; {
	case !req.Sitemap:
		req.HTMLOnly = p.HTMLOnly
	case t.isRobots():
		req.MaxBody, req.CutBody = robots.MaxSize+1, true
	default:
		req.MaxBody = sitemap.MaxSize
	}
}

// judge decides what an answer means for its page.
func (c *crawl) judge(t *task, a answer) {
	if a.response != nil {
		t.result.Status = a.response.Status
	}
	switch status := t.result.Status; {
	case a.challenged: // a new login would meet it too
		t.rewind()
		t.fail(a.failure, c.plan.limits.retries)
	case a.failure != nil:
		c.failTask(t, a.failure)
	case status == http.StatusUnauthorized && c.usesLogin(t):
		c.failTask(t, &trawl.Error{Reason: statusError(status).Reason, Blocked: true})
	case status/100 == 2 && c.loginMatch(t) == loginpage.Maybe && loginpage.AsksForPassword(a.response):
		c.failTask(t, sentToLogin(t))
	case status/100 == 2:
		t.response, t.account = a.response, a.account
	case status == http.StatusNotFound || status == http.StatusGone:
		t.result.State = frontier.PageMissing
	case isRedirect(status):
		c.redirect(t, a.response)
	default:
		c.failTask(t, statusError(status))
	}
}

func statusError(status int) *trawl.Error {
	return &trawl.Error{
		Reason: fmt.Sprintf("HTTP %d", status),
		Retry:  status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests,
	}
}

func (c *crawl) failTask(t *task, e *trawl.Error) {
	if e.Blocked {
		c.lapse(t.session)
		t.rewind()
	}
	t.fail(e, c.plan.limits.retries)
}

// redirect queues the page's next hop, which then passes robots.txt and
// politeness like any request but is never dropped as seen.
func (c *crawl) redirect(t *task, resp *trawl.Response) {
	if e := t.follow(resp); e != nil {
		c.failTask(t, e)
		return
	}
	t.result.Final = t.Request.URL
	if c.loginMatch(t) == loginpage.Yes {
		c.failTask(t, sentToLogin(t))
		return
	}
	refuses := c.plan.scope.Refuses
	if t.Request.Sitemap { // many are kept with a storage provider
		refuses = scope.Trap
	} else if t.lease.Depth == 0 {
		refuses = c.plan.scope.RefusesStart
	}
	if reason := refuses(t.url); reason != "" {
		t.skip(reason, t.hopDetail())
	} else {
		t.requeue(0)
	}
}

func (t *task) hopDetail() string {
	if len(t.Chain) == 0 {
		return ""
	}
	return "it redirects to " + t.Request.URL
}

// answer is what came of one request.
type answer struct {
	response *trawl.Response // nil if there is a failure
	failure  *trawl.Error
	account  *budget.Account // holds the body
	began    time.Time
	sent     time.Time     // when it left, if the fetcher goes by net/http
	took     time.Duration // without our own waits
	stalled  bool          // this process was frozen meanwhile, so took says nothing about the host
	again    bool          // the page has failed before

	retryAfter time.Duration
	challenged bool // the failure is a firewall's challenge
	outOfTime  bool // the failure is that Limits.MaxTime ended the request
}

// ask makes one request, in a turn that the caller holds.
func (c *crawl) ask(ctx context.Context, r *route) answer {
	s := c.sites.get(r.url)
	s.keepDistance(ctx, c.plan.limits.Delay)
	a := answer{began: time.Now()}
	req := r.Request
	req.Timeout, req.Delay = c.plan.limits.timeout, max(c.plan.limits.Delay, s.currentPace().Delay)
	req.Private = c.private.Access(r.url, r.Trusted)
	if req.Sitemap { // these are for the pages that it lists
		req.Render, req.WaitFor = false, ""
	}
	if req.MaxBody == 0 {
		req.MaxBody = c.plan.limits.maxBody
	}
	var fetching context.Context
	fetching, a.account = c.bodies.Open(ctx, req.Timeout)
	fetching, sent := s.watchSending(fetching)
	resp, err := c.exchange(fetching, &req, r)
	a.sent = sent()
	timedOut := errors.Is(context.Cause(fetching), budget.ErrTimeout)
	a.account.Fetched()
	a.took, a.stalled = a.account.Used(), a.account.Stall().Any
	if err == nil {
		c.shortage.end()
	}

	switch {
	case err == nil:
		a.retryAfter = retryAfter(resp)
		if vendor := challenge.Vendor(resp.Header); vendor != "" {
			cause := fmt.Errorf("%s answered HTTP %d in place of the site", vendor, resp.Status)
			a.failure = &trawl.Error{Reason: "blocked by a challenge", Err: cause, Retry: true, Blocked: true}
			a.challenged = true
			break
		}
		a.response, a.took = resp, cmp.Or(resp.Took, a.took)
		resp.Request, resp.URL = &r.Request, r.Request.URL
		if resp.FetchedAt.IsZero() {
			resp.FetchedAt = time.Now()
		}
	case openfiles.Exhausted(err):
		a.failure = &trawl.Error{Reason: openfiles.Reason, Err: err, Blameless: true}
		if lasting := c.shortage.note(c.log, err); lasting != nil {
			c.halt(lasting)
		}
	case explain(err, trawl.Error{}).Halt:
		a.failure = &trawl.Error{Reason: "halted", Err: err, Blameless: true}
		c.halt(err)
	case errors.Is(context.Cause(ctx), errMaxTime) && !c.wasHeldUp():
		// The page is queued again, uncharged, in case the run goes on. If it ends, the page fails.
		a.failure = &trawl.Error{Reason: "timeout", Err: errors.New("no whole response before the time limit"), Blameless: true}
		a.outOfTime = true
	case timedOut && !explain(err, trawl.Error{}).Blameless:
		a.failure = &trawl.Error{Reason: "timeout", Err: fmt.Errorf("no whole response in %v", req.Timeout), Retry: true}
	default:
		a.failure = explain(err, trawl.Error{Reason: "network error", Retry: true})
	}
	s.freezes.excuse(&a)
	if c.log.Enabled(ctx, slog.LevelDebug) {
		c.log.Debug("fetched", "url", r.Request.URL, "result", a.String(), "took", a.took.Round(10*time.Microsecond))
	}
	return a
}

// wasHeldUp reports whether the fetcher had trouble of its own when the time ran out.
func (c *crawl) wasHeldUp() bool {
	trouble := c.heldUp.Load()
	return trouble != nil && len(*trouble) > 0
}

func (a answer) String() string {
	if a.failure != nil {
		return a.failure.Error()
	}
	return fmt.Sprintf("HTTP %d", a.response.Status)
}

// exchange sends req with the spider's headers and the run's cookies, and keeps
// the cookies that come back.
func (c *crawl) exchange(ctx context.Context, req *trawl.Request, r *route) (resp *trawl.Response, err error) {
	defer recovered("fetcher panic", &err)
	// The jar's errors are the store's, not the page's, whose timeout does not apply.
	storing := context.WithoutCancel(ctx)
	u := r.url
	cookie, err := c.jar.Header(storing, u, c.plan.headers.Starts)
	if err != nil {
		return nil, c.haltBlameless(err)
	}
	req.Header = c.plan.headers.Build(req, headers.Target{URL: u, StartHost: c.plan.scope.IsHome(u), Parent: r.parent, Cookie: cookie})
	if resp, err = c.fetcher.Fetch(ctx, req); err != nil {
		return nil, err
	}
	if resp == nil {
		return nil, &trawl.Error{Reason: "fetcher gave no response"}
	}
	if lines := resp.Header["Set-Cookie"]; len(lines) > 0 {
		if err := c.jar.Set(storing, u, lines); err != nil {
			return nil, c.haltBlameless(err)
		}
	}
	return resp, nil
}

func (c *crawl) haltBlameless(err error) error {
	c.halt(err)
	return &trawl.Error{Reason: "store error", Err: err, Blameless: true}
}

package engine

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/politeness"
	"github.com/trawl/trawl/engine/internal/private"
	"github.com/trawl/trawl/engine/internal/session"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// fetchStage makes the request of a leased page, and decides what the outcome means.
type fetchStage struct {
	plan     *plan.Plan
	queue    frontier.Queue
	private  private.Rule
	hosts    *politeness.Controller
	session  *session.Login
	handlers handlers
	requests plan.RequestReader
}

// run uses a lease's slot. It returns nil if the page was put back. Otherwise the task has
// either a response to parse or its result.
func (f *fetchStage) run(ctx context.Context, lease frontier.Lease) *task.Task {
	t, err := f.newTask(lease)
	if err != nil {
		f.queue.Release(lease.Slot, frontier.Feedback{Unused: true})
		t.Fail(&trawl.Error{Reason: "damaged request", Err: err}, 0)
		return t
	}
	h := f.handlers.of(t)
	done := h.BeforeAdmit(ctx, t)
	if done {
		return t
	}
	permit, err := f.hosts.Admit(ctx, lease.Slot, &t.Route, lease.Attempts)
	switch {
	case errors.Is(err, politeness.ErrPutBack):
		return nil
	case errors.Is(err, politeness.ErrDisallowed):
		t.Skip(err.Error(), t.HopDetail())
		h.NoResponse(t)
		return t
	case err != nil:
		t.Fail(task.AsError(err, trawl.Error{}), 0)
		h.NoResponse(t)
		return t
	}

	done = h.BeforeSend(ctx, t)
	if done {
		return t
	}
	t.Login = f.session.Number()
	a, completed := permit.Fetch(ctx, t)
	if !completed {
		return nil
	}
	a.Response = h.AfterSend(t, a.Response)
	f.classify(t, a)
	if t.Response == nil {
		a.Account.Close()
		h.NoResponse(t)
	}
	return t
}

func (f *fetchStage) newTask(lease frontier.Lease) (*task.Task, error) {
	t := &task.Task{Lease: lease, Result: frontier.Result{Key: lease.Key, Token: lease.Token, Attempts: lease.Attempts}}
	var err error
	t.Trusted = f.private.Trusts(lease.Request) // for a hop that trawl 0.1.0 stored
	if lease.Hop != nil {
		err = json.Unmarshal(lease.Hop, &t.Route)
	}
	t.Parent = lease.Parent
	hasStep := t.Step != nil && t.Step.Request != nil
	if hasStep {
		t.Parent = t.Step.Parent
	}
	switch {
	case len(t.Chain) > 0:
		t.Result.Final = t.Request.URL
	case hasStep:
		t.Request, t.Trusted = *t.Step.Request, t.Step.Trusted
	case err == nil:
		err = f.requests.Read(lease.Request, &t.Request)
		t.Request.URL = lease.URL
		t.Trusted = f.private.Trusts(lease.Request)
	}
	if err == nil {
		t.URL, err = weburl.Parse(t.Request.URL)
		t.URL = t.URL.WithRoute(t.Request.URL)
	}
	t.Request.Depth, t.Request.Priority = lease.Depth, lease.Priority
	return t, err
}

// putBack returns a page for which no request was made.
func (f *fetchStage) putBack(ctx context.Context, lease frontier.Lease) {
	t, err := f.newTask(lease)
	if err != nil { // the page fails when it is leased again
		f.queue.Release(lease.Slot, frontier.Feedback{Unused: true, PutBack: true})
		return
	}
	f.hosts.PutBack(ctx, t)
}

// classify gives a task a response to parse, or else its result.
func (f *fetchStage) classify(t *task.Task, a task.Attempt) {
	if a.Challenged { // a new session would get the challenge too
		t.Rewind()
		t.Fail(a.Failure, f.plan.Limits.Retries)
		return
	}
	failure := a.Failure
	if a.Response != nil {
		t.Result.Status = a.Response.Status
		failure = f.session.CheckResponse(t, a.Response)
	}
	switch status := t.Result.Status; {
	case failure != nil:
	case status/100 == 2:
		t.Response, t.Account = a.Response, a.Account
	case status == http.StatusNotFound || status == http.StatusGone:
		t.Result.State = frontier.PageMissing
	case session.IsRedirect(status):
		failure = f.redirect(t, a.Response)
	default:
		failure = task.StatusError(status)
	}
	if failure != nil {
		failTask(t, failure, f.session, f.plan.Limits.Retries)
	}
}

// redirect queues the page's next hop. The hop is admitted like any request, but is never
// dropped as a duplicate.
func (f *fetchStage) redirect(t *task.Task, resp *trawl.Response) *trawl.Error {
	if failure := session.Redirect(&t.Route, resp); failure != nil {
		return failure
	}
	t.Result.Final = t.Request.URL
	if failure := f.session.CheckRedirect(t); failure != nil {
		return failure
	}
	if reason := f.handlers.of(t).RefuseRedirect(t); reason != "" {
		t.Skip(reason, t.HopDetail())
	} else {
		t.Requeue(0)
	}
	return nil
}

// failTask fails a task or queues its retry. A page that was blocked starts again at its
// own URL, in a new session.
func failTask(t *task.Task, failure *trawl.Error, s *session.Login, retries int) {
	if failure.Blocked {
		s.Expire(t)
		t.Rewind()
	}
	t.Fail(failure, retries)
	if failure.Blocked && s.RenewsToken(t) {
		t.Result.After = 0
	}
}

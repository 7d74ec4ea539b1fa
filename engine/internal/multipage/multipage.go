// Package multipage fetches the pages that a parser needs to finish its items; see package linked.
//
// A linked page is not a page of its own in the store. It is a step of the page that needs it,
// and is queued as a redirect hop is: under its own host, with the page's progress. So it
// passes every check of an ordinary request, counts towards neither the depth nor the page
// limit, and survives a kill. The page's items are committed once, when all steps are done.
// Those that need a page that failed are left for a retry; see deferral.
package multipage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/incremental"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/politeness"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/linked"
	"github.com/trawl/trawl/internal/web/weburl"
)

// reasonWaiting is the reason of a page between steps. If a limit ends the run, the page
// fails with it.
const reasonWaiting = "waiting for a linked page"

// Config is what a Handler needs.
type Config struct {
	Plan   *plan.Plan
	Hosts  *politeness.Controller
	Memos  *incremental.Cache
	Bodies *budget.Pool
	Queue  frontier.Queue
	// Pages is the handler for a page's own request.
	Pages task.Handler
}

// Handler adds the steps for linked pages to the handler for ordinary pages.
type Handler struct {
	Config
	cache    *resultCache
	overlaps overlaps
	// These say that this process has named a page in the counters.
	sampledFailure, sampledSkip atomic.Bool
}

// New returns the handler for a run.
func New(cfg Config) *Handler {
	return &Handler{Config: cfg, cache: newResultCache(), overlaps: overlaps{queue: cfg.Queue}}
}

// BeforeAdmit implements task.Handler.
func (h *Handler) BeforeAdmit(ctx context.Context, t *task.Task) (done bool) {
	if t.Step == nil {
		return h.Pages.BeforeAdmit(ctx, t)
	}
	p := &progress{}
	if err := json.Unmarshal(t.Step.State, p); err != nil {
		h.Hosts.ReleaseUnused(t)
		t.Fail(&trawl.Error{Reason: "damaged request", Err: err}, 0)
		return true
	}
	t.Step.Decoded = p
	if len(p.Wanted) == 0 {
		return h.returnToPage(ctx, t, p)
	}
	cached := p.answerFrom(h.cache, p.Wanted[0]) // another page may have fetched it meanwhile
	if cached {
		h.Hosts.ReleaseUnused(t)
		h.queueNextStep(t, p)
	}
	return cached
}

// returnToPage gives a task its own page again. It reports false if that must be fetched.
func (h *Handler) returnToPage(ctx context.Context, t *task.Task, p *progress) (done bool) {
	h.Memos.Restore(t, p.Memo)
	if p.Page == nil {
		return false
	}
	h.Hosts.ReleaseUnused(t)
	if err := p.Page.restore(t); err != nil {
		t.Fail(&trawl.Error{Reason: "damaged request", Err: err}, 0)
		return true
	}
	_, t.Account = h.Bodies.Open(ctx, h.Plan.Limits.Timeout) // a stored body is small
	return true
}

// BeforeSend implements task.Handler.
func (h *Handler) BeforeSend(ctx context.Context, t *task.Task) bool {
	return !isLinked(t) && h.Pages.BeforeSend(ctx, t)
}

// AfterSend implements task.Handler.
func (h *Handler) AfterSend(t *task.Task, resp *trawl.Response) *trawl.Response {
	if isLinked(t) {
		return resp
	}
	return h.Pages.AfterSend(t, resp)
}

// RefuseRedirect implements task.Handler.
func (h *Handler) RefuseRedirect(t *task.Task) string {
	if isLinked(t) {
		return h.Plan.Scope.Refuses(t.URL)
	}
	return h.Pages.RefuseRedirect(t)
}

// NoResponse makes a linked page's outcome the answer for its link, and not the task's.
func (h *Handler) NoResponse(t *task.Task) {
	r := &t.Result
	if t.Step != nil && r.State == frontier.PageQueued && r.Reason == "" {
		r.Reason = reasonWaiting
	}
	if !isLinked(t) {
		h.Pages.NoResponse(t)
		return
	}
	result := linked.Result{State: linked.Failed, Reason: r.Reason}
	switch r.State {
	case frontier.PageQueued:
		r.Final = ""
		return
	case frontier.PageMissing:
		result = linked.Result{State: linked.Missing, Reason: task.StatusError(r.Status).Reason}
	case frontier.PageSkipped:
		result.State = linked.Skipped
	default:
	}
	h.finishStep(t, func(string) linked.Result { return result })
}

// Read implements task.Handler.
func (h *Handler) Read(ctx context.Context, t *task.Task) (context.Context, bool) {
	p := progressOf(t)
	if isLinked(t) {
		return linked.WithReaders(ctx, p.Wanted[0].Readers), false
	}
	s := &source{plan: h.Plan, cache: h.cache, page: t.Response, progress: p, deferral: deferralOf(t)}
	return h.Pages.Read(linked.WithSource(ctx, s), t)
}

// Parsed queues the task's next step, if it has one.
func (h *Handler) Parsed(ctx context.Context, t *task.Task, out *trawl.Output, err error) (done bool) {
	if linked.Readers(ctx) != nil && err == nil {
		h.finishStep(t, func(reader string) linked.Result { return resultOf(t, out, reader) })
		return true
	}
	s, ok := linked.SourceOf(ctx).(*source)
	if !ok || s.progress == nil {
		return h.pageParsed(ctx, t, nil, out, err)
	}
	h.Memos.DependsOnOtherPages(t)
	if len(s.progress.Wanted) > 0 { // an error may be due to the values that are lacking
		h.suspend(t, s)
		return true
	}
	if s.incomplete || s.deferral.isRetry() {
		h.Memos.Forget(t)
	}
	if err != nil {
		return h.Pages.Parsed(ctx, t, out, err)
	}
	if failure := s.deferral.finish(t, out); failure != nil {
		t.Fail(failure, 0)
		return true
	}
	h.report(t, out, s.deferral.toReport(s.unread))
	return h.pageParsed(ctx, t, s.later, out, nil)
}

// pageParsed passes on a page that has all that it needs. Its item continues on the later pages.
func (h *Handler) pageParsed(ctx context.Context, t *task.Task, later []linked.Page, out *trawl.Output, err error) (done bool) {
	later = h.Memos.LaterPages(t, later)
	if err == nil && h.overlaps.record(ctx, t, later, out) {
		h.Memos.Forget(t) // or the next run would repeat the count
	}
	return h.Pages.Parsed(ctx, t, out, err)
}

// AfterParse implements task.Handler.
func (h *Handler) AfterParse(t *task.Task, out *trawl.Output) { h.Pages.AfterParse(t, out) }

func resultOf(t *task.Task, out *trawl.Output, reader string) linked.Result {
	for _, item := range out.Items {
		if item.Type == reader {
			return linked.Result{State: linked.Done, URL: t.Request.URL, Partial: t.Response.Partial, Private: t.Response.Private, Data: item.Data}
		}
	}
	return linked.Result{State: linked.Failed, Reason: "the parser has changed"}
}

// suspend keeps a page for later, and queues its first link.
func (h *Handler) suspend(t *task.Task, s *source) {
	p := s.progress
	if !s.progressed() {
		t.Fail(&trawl.Error{Reason: "links keep changing", Err: errors.New("the page has other links each time that it is fetched")}, 0)
		return
	}
	p.Memo, p.Parent, p.Fetched = h.Memos.Export(t), t.Request.URL, nil
	if p.Page == nil && !s.noStore {
		p.Page = storePage(t)
	}
	h.queueNextStep(t, p)
}

// finishStep records the answers for the task's current link.
func (h *Handler) finishStep(t *task.Task, answer func(reader string) linked.Result) {
	p := progressOf(t)
	w := p.Wanted[0]
	for _, reader := range w.Readers {
		result := answer(reader)
		h.cache.put(w.keyFor(reader), result)
		p.answer(w.keyFor(reader), result)
	}
	h.queueNextStep(t, p)
}

// queueNextStep queues the first link that has no answer, or else the page itself.
func (h *Handler) queueNextStep(t *task.Task, p *progress) {
	for len(p.Wanted) > 0 && p.answerFrom(h.cache, p.Wanted[0]) {
		p.Fetched = append(p.Fetched, p.Wanted[0].Key)
		p.Wanted = p.Wanted[1:]
	}
	step, url := &task.Step{}, t.Lease.URL
	if len(p.Wanted) > 0 {
		w := &p.Wanted[0]
		step.Request, step.Trusted, step.Parent, url = &w.Request, w.Trusted, p.Parent, w.Request.URL
	} else if p.Page != nil {
		step.Request, url = &p.Page.Request, p.Page.Request.URL
	}
	step.State = p.encode()
	t.Route = task.Route{Step: step}
	t.URL, _ = weburl.Parse(url) // each has been parsed before
	t.Result = frontier.Result{Key: t.Result.Key, Token: t.Result.Token, Reason: reasonWaiting}
	t.Requeue(0)
}

// report records the linked pages that could not be read, as skipped children of the page.
func (h *Handler) report(t *task.Task, out *trawl.Output, unread []unreadLink) {
	seen := map[string]bool{}
	for _, link := range unread {
		reason := "linked page: " + link.Reason
		key := frontier.NewKey(reason, link.url)
		t.Result.Children = append(t.Result.Children, frontier.Entry{Key: key, URL: task.Clip(link.url), Skip: reason})
		counter, sampled := coverage.LinkedFailed, &h.sampledFailure
		if link.State == linked.Skipped {
			counter, sampled = coverage.LinkedSkipped, &h.sampledSkip
		}
		if link.State == linked.Missing || seen[counter] {
			continue
		}
		seen[counter] = true
		out.Count(counter, 1)
		if !sampled.Swap(true) {
			out.Count(coverage.SampleOf(counter, task.Clip(fmt.Sprintf("%s: %s", link.url, link.Reason))), 1)
		}
	}
}

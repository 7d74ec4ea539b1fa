package engine

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/incremental"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/politeness"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/budget"
)

// A handler has the steps of the fetch and parse stages that depend on the kind of page.
// The stages call its methods in this order.
type handler interface {
	// BeforeAdmit is called when a page has been leased. If it is done, it has given the
	// task a response or a result and released its slot, so no request is made.
	BeforeAdmit(ctx context.Context, t *task.Task) (done bool)
	// BeforeSend is called when the host may get the request. done is as for BeforeAdmit.
	BeforeSend(ctx context.Context, t *task.Task) (done bool)
	// AfterSend returns the response to use in place of resp, which is nil after a failure.
	AfterSend(t *task.Task, resp *trawl.Response) *trawl.Response
	// RefuseRedirect returns the reason to skip a page that has been redirected, or "".
	RefuseRedirect(t *task.Task) string
	// NoResponse is called for a task that has its result and nothing to parse.
	NoResponse(t *task.Task)
	// Read is called before the parser. If it is done, the task has its result.
	Read(ctx context.Context, t *task.Task) (done bool)
	// AfterParse is called with the output of a parser that has succeeded.
	AfterParse(t *task.Task, out *trawl.Output)
}

// handlers has the handler for each kind of page.
type handlers struct{ page, sitemap handler }

func (h handlers) of(t *task.Task) handler {
	if t.Request.Sitemap {
		return h.sitemap
	}
	return h.page
}

// pageHandler is the handler for ordinary pages. In an incremental run it reuses the output
// of those that have not changed.
type pageHandler struct {
	plan   *plan.Plan
	memos  *incremental.Cache
	hosts  *politeness.Controller
	bodies *budget.Pool
}

func (h *pageHandler) BeforeAdmit(ctx context.Context, t *task.Task) bool {
	h.memos.Load(ctx, t)
	skip := h.memos.SkipFetch(t)
	if skip {
		h.hosts.ReleaseUnused(t)
		h.memos.Reuse(t)
		_, t.Account = h.bodies.Open(ctx, h.plan.Limits.Timeout) // it has no body to hold
	}
	return skip
}

func (h *pageHandler) BeforeSend(_ context.Context, t *task.Task) bool {
	t.Request.HTMLOnly = h.plan.Spider.HTMLOnly
	h.memos.MakeConditional(t)
	return false
}

func (h *pageHandler) AfterSend(t *task.Task, resp *trawl.Response) *trawl.Response {
	return h.memos.Compare(t, resp)
}

func (h *pageHandler) RefuseRedirect(t *task.Task) string {
	if t.Lease.Depth == 0 {
		return h.plan.Scope.RefusesStart(t.URL)
	}
	return h.plan.Scope.Refuses(t.URL)
}

func (h *pageHandler) NoResponse(*task.Task) {}

func (h *pageHandler) Read(context.Context, *task.Task) bool { return false }

// AfterParse records a page that was only partly read, and keeps no memo of it.
func (h *pageHandler) AfterParse(t *task.Task, out *trawl.Output) {
	h.plan.NoteCanonical(t, out)
	if t.Response.Partial == "" {
		h.memos.Save(t, out)
		return
	}
	t.Result.Reason, t.Result.Detail = frontier.Partial, task.Clip(t.Response.Partial)
	out.Count(coverage.PartialPages, 1)
}

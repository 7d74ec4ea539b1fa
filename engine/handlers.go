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

// handlers has the handler for each kind of page.
type handlers struct{ page, sitemap task.Handler }

func (h handlers) of(t *task.Task) task.Handler {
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

func (h *pageHandler) Read(ctx context.Context, _ *task.Task) (context.Context, bool) {
	return ctx, false
}

func (h *pageHandler) Parsed(context.Context, *task.Task, *trawl.Output, error) bool { return false }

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

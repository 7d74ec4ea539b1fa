package task

import (
	"context"

	"github.com/trawl/trawl"
)

// A Handler has the steps of the fetch and parse stages that depend on the kind of page.
// The stages call its methods in this order.
type Handler interface {
	// BeforeAdmit is called when a page has been leased. If it is done, it has given the
	// task a response or a result and released its slot, so no request is made.
	BeforeAdmit(ctx context.Context, t *Task) (done bool)
	// BeforeSend is called when the host may get the request. done is as for BeforeAdmit.
	BeforeSend(ctx context.Context, t *Task) (done bool)
	// AfterSend returns the response to use in place of resp, which is nil after a failure.
	AfterSend(t *Task, resp *trawl.Response) *trawl.Response
	// RefuseRedirect returns the reason to skip a page that has been redirected, or "".
	RefuseRedirect(t *Task) string
	// NoResponse is called for a task that has its result and nothing to parse.
	NoResponse(t *Task)
	// Read is called before the parser, and returns the parser's context. If it is done, the
	// task has its result.
	Read(ctx context.Context, t *Task) (parsing context.Context, done bool)
	// Parsed is called with that context when the parser has returned. If it is done, the task
	// has its result, and the parser's output and error are dropped.
	Parsed(parsing context.Context, t *Task, out *trawl.Output, err error) (done bool)
	// AfterParse is called with the output of a parser that has succeeded.
	AfterParse(t *Task, out *trawl.Output)
}

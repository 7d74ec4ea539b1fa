// Package problem says what an error means to a client of the server, as an
// RFC 9457 document and as a gRPC status.
package problem

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"github.com/trawl/trawl/cmd/trawl/internal/authoring"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/repairjob"
	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/conn/guard"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/jsonl"
	"github.com/trawl/trawl/spider"
)

// MediaType is the type of a problem document.
const MediaType = "application/problem+json"

// Problem is a problem document, and the error that a client makes of one.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`

	Field       string          `json:"field,omitempty"`       // of the request, with bad input
	Mistakes    spider.Mistakes `json:"mistakes,omitempty"`    // in a spider
	State       string          `json:"state,omitempty"`       // of the job, in a conflict
	Job         string          `json:"job,omitempty"`         // that has the name which a new job asked for
	Replaceable bool            `json:"replaceable,omitempty"` // the new one may become that job's next run
}

func (p *Problem) Error() string { return p.Detail }

// New returns a problem with an HTTP status.
func New(status int, format string, args ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Of returns the problem that an error stands for.
func Of(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	p := New(statusOf(err), "%v", err)
	if bad, ok := errors.AsType[invalid.FieldError](err); ok {
		p.Field = bad.Field
		p.Mistakes, _ = errors.AsType[spider.Mistakes](err)
	}
	if conflict, ok := errors.AsType[*frontier.StateError](err); ok {
		p.State = string(conflict.Is)
	}
	if conflict, ok := errors.AsType[*jobs.ConflictError](err); ok {
		p.Job, p.Replaceable = conflict.Existing, conflict.Replaceable
	}
	return p
}

func statusOf(err error) int {
	switch refusal, refused := errors.AsType[guard.Refusal](err); {
	case refused:
		return refusal.Status
	case errors.Is(err, authoring.ErrFetch):
		return http.StatusUnprocessableEntity
	case jobs.IsConflict(err), errors.Is(err, repairjob.ErrNoRun):
		return http.StatusConflict
	case errors.Is(err, engine.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, frontier.ErrNoJob), errors.Is(err, jobs.ErrNotFound), errors.Is(err, schedule.ErrNone):
		return http.StatusNotFound
	case errors.Is(err, supervisor.ErrClosing), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

var codes = map[int]connect.Code{
	http.StatusBadRequest:            connect.CodeInvalidArgument,
	http.StatusUnauthorized:          connect.CodeUnauthenticated,
	http.StatusForbidden:             connect.CodePermissionDenied,
	http.StatusNotFound:              connect.CodeNotFound,
	http.StatusConflict:              connect.CodeFailedPrecondition,
	http.StatusUnprocessableEntity:   connect.CodeFailedPrecondition,
	http.StatusRequestEntityTooLarge: connect.CodeResourceExhausted,
	http.StatusServiceUnavailable:    connect.CodeUnavailable,
}

// RPC returns the problem as a gRPC status.
func (p *Problem) RPC() *connect.Error {
	code, known := codes[p.Status]
	if !known {
		code = connect.CodeInternal
	}
	return connect.NewError(code, p.Detail)
}

// Write answers a request with the problem that an error stands for, in the
// request's own protocol.
func Write(w http.ResponseWriter, r *http.Request, err error) {
	p := Of(err)
	if rpc := connecthttp.NewErrorWriter(connecthttp.WithRequireConnectProtocolHeader()); rpc.IsSupported(r) {
		_ = rpc.Write(w, r, p.RPC()) // the client has gone
		return
	}
	document, _ := jsonl.Append(nil, p) // text and numbers alone
	w.Header().Set("Content-Type", MediaType)
	w.WriteHeader(p.Status)
	_, _ = w.Write(document)
}

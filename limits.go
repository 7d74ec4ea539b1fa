package trawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/knownlinks"
)

// Parse runs a parser as the engine does: within the limits on a page's output and CPU
// time, and with selectors that stop when ctx ends. It returns the error that fails the
// page, which may be that of [Response.Err] or [Output.Err].
func Parse(ctx context.Context, parser Parser, page *Response, out *Output) error {
	err := work.Run(ctx, work.Options{}, func(ctx context.Context) error {
		page.meter, page.known = work.From(ctx), knownlinks.From(ctx)
		out.size = outputSize{meter: page.meter, limits: work.LimitsFor(len(page.Body))}
		if page.Request != nil {
			out.size.pageArgs = len(page.Request.Args)
		}
		err := parser.Parse(ctx, page, out)
		out.recount()
		page.meter, page.known = nil, nil
		// A bad selector is the likelier cause of whatever else went wrong.
		return cmp.Or(page.Err(), err, out.Err())
	})
	return limitError(err)
}

// limitError gives a passed limit its reason, and returns any other error as it is.
func limitError(err error) error {
	if limit, ok := errors.AsType[*work.LimitError](err); ok {
		return &Error{Reason: limit.Reason, Err: limit}
	}
	return err
}

// outputSize measures an Output while it grows.
type outputSize struct {
	meter    *work.Meter
	limits   work.Limits
	pageArgs int // bytes that a request inherits if it names no parser

	items, requests, rejected int // how many of each are in bytes
	bytes                     int
	exceeded                  bool
}

// recount measures the whole output again, since a parser may have changed its fields.
func (o *Output) recount() {
	s := &o.size
	s.items, s.requests, s.rejected, s.bytes = 0, 0, 0, 0
	o.checkSize()
}

// checkSize counts what has been added, and fails the page if that passes a limit.
func (o *Output) checkSize() {
	s := &o.size
	if s.items > len(o.Items) || s.requests > len(o.Requests) || s.rejected > len(o.Rejected) {
		o.recount()
		return
	}
	for ; s.items < len(o.Items); s.items++ {
		item := &o.Items[s.items]
		s.bytes += len(item.Type) + len(item.Key) + len(item.Data)
	}
	for ; s.requests < len(o.Requests); s.requests++ {
		s.bytes += s.requestBytes(&o.Requests[s.requests])
	}
	for ; s.rejected < len(o.Rejected); s.rejected++ {
		s.bytes += len(o.Rejected[s.rejected])
	}
	err := s.limits.CheckItems(s.items + s.rejected)
	if err == nil {
		err = s.limits.CheckBytes(s.bytes)
	}
	if s.requests > dom.MaxLinks {
		err = &work.LimitError{Reason: "too many links", Detail: fmt.Sprintf("over %d requests from one page", dom.MaxLinks)}
	}
	if err != nil {
		s.exceeded = true
		s.meter.Fail(err)
		o.fail(limitError(err))
	}
}

func (s *outputSize) requestBytes(req *Request) int {
	n := len(req.URL) + len(req.Body) + len(req.Args)
	if req.Parser == "" && req.Args == nil {
		n += s.pageArgs
	}
	for _, a := range req.Actions {
		n += len(a.Scroll) + len(a.Click) + len(a.Fill) + len(a.Value) + len(a.Wait)
	}
	if len(req.Header) == 0 {
		return n
	}
	for name, values := range req.Header {
		for _, value := range values {
			n += len(name) + len(value)
		}
	}
	return n
}

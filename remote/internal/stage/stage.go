// Package stage does a worker's tasks, whichever carrier has brought them.
package stage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/wire"
)

// Grace is how long the tasks under way get to finish when a worker is stopped.
const Grace = 5 * time.Second

// Runner is a worker at work.
type Runner struct {
	remote.Worker
	name     string
	bodies   *budget.Pool
	fetching chan struct{}
	parsing  chan struct{}

	mu      sync.Mutex
	spiders *cache.Map[func() (*trawl.Spider, error)] // by source

	saver saver
}

// New checks a worker and fills in its defaults.
func New(w remote.Worker) (*Runner, error) {
	w.Concurrency, w.Logger = cmp.Or(w.Concurrency, 64), cmp.Or(w.Logger, slog.New(slog.DiscardHandler))
	if err := w.Check(); err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // the name is only for messages
	return &Runner{
		Worker: w, name: fmt.Sprintf("%s/%d", host, os.Getpid()), bodies: budget.NewPool(64 << 20),
		fetching: make(chan struct{}, w.Concurrency), parsing: make(chan struct{}, min(w.Concurrency, runtime.GOMAXPROCS(0))),
		spiders: cache.New[func() (*trawl.Spider, error)](8 << 20),
	}, nil
}

// Meets returns the needs that the worker meets.
func (r *Runner) Meets() (needs []wire.Need) {
	if r.Fetcher != nil {
		needs = append(needs, wire.Need{Stage: wire.Fetching})
	}
	for _, label := range slices.Compact(slices.Sorted(slices.Values(r.Labels))) {
		needs = append(needs, wire.Need{Stage: wire.Fetching, Name: label})
	}
	if r.Load != nil {
		needs = append(needs, wire.Need{Stage: wire.Parsing})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Parsers)) {
		needs = append(needs, wire.Need{Stage: wire.Parsing, Name: name})
	}
	return needs
}

// Name returns what the worker calls itself in its replies.
func (r *Runner) Name() string { return r.name }

// Reply returns a reply to a message that has nothing but the error, if any.
func (r *Runner) Reply(to wire.Envelope, e *wire.Error) *wire.Reply {
	return &wire.Reply{Envelope: wire.Envelope{ID: to.ID}, Worker: r.name, Error: e}
}

// Fetch makes a task's request, and with parse also parses the page if the task
// asks for that. It calls started just before the request, unless that is nil.
func (r *Runner) Fetch(ctx context.Context, task *wire.Task, parse bool, started func()) *wire.Reply {
	fetcher := r.Fetcher
	if task.Request.PublicOnly {
		if fetcher = r.PublicFetcher; fetcher == nil {
			return r.Reply(task.Envelope, &wire.Error{Kind: wire.Failed, Reason: "unsupported", Detail: "the worker cannot keep a request from private addresses"})
		}
	}
	if refusal := r.admit(ctx, task); refusal != nil {
		return r.Reply(task.Envelope, refusal)
	}
	defer func() { <-r.fetching }()
	if started != nil {
		started()
	}

	req := request(task)
	fetching, account := r.bodies.Open(ctx, req.Timeout)
	defer account.Close()
	page, err := guarded("fetcher panic", func() (*trawl.Response, error) { return fetcher.Fetch(fetching, req) })
	took, timedOut := account.Used(), errors.Is(context.Cause(fetching), budget.ErrTimeout)
	account.Fetched()
	if err == nil && page == nil {
		err = &trawl.Error{Reason: "fetcher gave no response"}
	}
	if err != nil {
		e := wire.ErrorOf(err, wire.Retry, "network error")
		if ctx.Err() != nil {
			e = stopped()
		} else if account.Stall().Freeze != 0 && (timedOut || e.Kind == wire.Retry) {
			e = &wire.Error{Kind: wire.Unavailable, Reason: "worker was frozen", Detail: err.Error()}
		} else if timedOut && e.Kind != wire.Unavailable {
			e = &wire.Error{Kind: wire.Retry, Reason: "timeout", Detail: fmt.Sprintf("no whole response in %v", req.Timeout)}
		}
		r.logTask(ctx, "fetched", task, e.Reason)
		return r.Reply(task.Envelope, e)
	}
	r.logTask(ctx, "fetched", task, fmt.Sprint("HTTP ", page.Status))

	reply := r.Reply(task.Envelope, nil)
	reply.Response = &wire.Response{Status: page.Status, Headers: wire.HeaderOf(page.Header), Charset: page.Charset, TookMS: float64(took.Microseconds()) / 1000, Private: page.Private}
	reply.Response.Partial, reply.Response.ActionsDone, reply.Response.Storage = page.Partial, page.ActionsDone, page.Storage
	if parse && task.Wants(reply) {
		reply.Output, reply.Error = r.parse(ctx, task, page)
	} else {
		reply.Response.Body = bytes.Clone(page.Body) // the account takes its memory back
	}
	return reply
}

// admit takes a fetcher's slot for a task that may still be begun.
func (r *Runner) admit(ctx context.Context, task *wire.Task) *wire.Error {
	if task.Request.URL == "" {
		return wire.Malformed(errors.New("the task has no request.url"))
	}
	if !task.StartBy.IsZero() {
		if late := time.Since(task.StartBy); late > 0 {
			return &wire.Error{Kind: wire.Expired, Reason: "task expired", Detail: fmt.Sprintf("it came %v too late by the worker's clock", late.Round(time.Millisecond))}
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, task.StartBy)
		defer cancel()
	}
	select {
	case r.fetching <- struct{}{}:
		return nil
	case <-ctx.Done():
		return Busy()
	}
}

// Full reports whether a task would have to wait for a fetcher.
func (r *Runner) Full() bool { return len(r.fetching) == cap(r.fetching) }

// Busy is the error of a task that the worker has no room for.
func Busy() *wire.Error { return &wire.Error{Kind: wire.Expired, Reason: "worker busy"} }

func stopped() *wire.Error {
	return &wire.Error{Kind: wire.Unavailable, Reason: "worker stopped", Detail: "it was shut down, or lost its connection"}
}

func request(task *wire.Task) *trawl.Request {
	w := &task.Request
	req := &trawl.Request{
		URL: w.URL, Method: w.Method, Header: w.Headers.HTTP(), Body: w.Body, Render: w.Render, WaitFor: w.WaitFor,
		Actions: w.Actions, Capture: w.Capture, Storage: w.Storage, Delay: time.Duration(min(max(w.DelayMS, 0), 1<<40)) * time.Millisecond,
		Timeout: time.Duration(cmp.Or(min(max(w.TimeoutMS, 0), 1<<40), 30_000)) * time.Millisecond,
		MaxBody: min(w.MaxBody, 1<<40), CutBody: w.CutBody, HTMLOnly: w.HTMLOnly, KeepPDF: w.KeepPDF, Private: w.PrivateAccess(),
	}
	if p := task.Parse; p != nil {
		req.Parser, req.Args, req.Depth = p.Parser, p.Args, p.Depth
	}
	return req
}

// logTask leaves out the URL of a task without a parser: only such a one can
// have secrets filled in.
func (r *Runner) logTask(ctx context.Context, what string, task *wire.Task, result string) {
	if !r.Logger.Enabled(ctx, slog.LevelDebug) {
		return
	}
	if task.Parse == nil {
		r.Logger.Debug(what, "task", task.ID, "result", result)
	} else {
		r.Logger.Debug(what, "url", task.Request.URL, "result", result)
	}
}

// guarded turns a panic in a user's code into an error.
func guarded[T any](reason string, f func() (T, error)) (_ T, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = &trawl.Error{Reason: reason, Err: fmt.Errorf("%v", p)}
		}
	}()
	return f()
}

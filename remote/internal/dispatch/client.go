// Package dispatch is the crawl's end of every carrier. It sends a task when its
// host's delay allows, checks the reply, and bounds how often one page may be lost.
package dispatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/internal/web/action"
	"github.com/trawl/trawl/internal/web/failure"
	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/remote/internal/wire"
)

const (
	// maxFaults is how often in a row workers may lose or garble one page. Without
	// a bound, a page that kills its worker would keep the run from ending.
	maxFaults = 10
	// taskExpiry, in units of Patience, is how long a task waits for a stage that has
	// no worker before it is sent anew.
	taskExpiry = 60
	// troubleShown is how long a worker's failure stays in the status.
	troubleShown = 5 * time.Second
)

// Config is remote.Config, which this package cannot import.
type Config struct {
	Patience time.Duration
	Logger   *slog.Logger
}

// Client is what a remote.Client hides.
type Client struct {
	carrier  wire.Carrier
	patience time.Duration
	log      *slog.Logger
	starts   *starts

	idPrefix string
	lastID   atomic.Uint64

	mu        sync.Mutex
	faults    *cache.Map[int] // by page
	trouble   string
	troubleAt time.Time
	loggedAt  time.Time
}

// New returns a client for the carrier that connect makes, which gets cfg with
// its defaults filled in.
func New(cfg Config, connect func(Config) (wire.Carrier, error)) (*Client, error) {
	if cfg.Patience < 0 {
		return nil, errors.New("Config.Patience is negative")
	}
	cfg.Patience, cfg.Logger = cmp.Or(cfg.Patience, 10*time.Second), cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	carrier, err := connect(cfg)
	if err != nil {
		return nil, err
	}
	return &Client{
		carrier: carrier, patience: cfg.Patience, log: cfg.Logger, starts: newStarts(),
		idPrefix: rand.Text()[:16] + "-", faults: cache.New[int](4 << 20),
	}, nil
}

// Close ends the client's connections.
func (c *Client) Close() error { return c.carrier.Close() }

// Fetch sends a task when its host's delay allows.
func (c *Client) Fetch(ctx context.Context, call *wire.Call, delay time.Duration) (*wire.Reply, *wire.Error) {
	task := call.Task
	u, err := weburl.Parse(task.Request.URL)
	if label := call.Needs[0]; err == nil && label.Name != "" {
		if err := label.Check(); err != nil {
			return nil, &wire.Error{Kind: wire.Failed, Reason: wire.ReasonUnknownLabel, Detail: err.Error()}
		}
	}
	if err != nil {
		return nil, &wire.Error{Kind: wire.Failed, Reason: "bad request", Detail: err.Error()}
	}
	start := c.starts.await(ctx, u.HostPort(), delay, c.patience)
	if start == nil {
		return nil, &wire.Error{Kind: wire.Expired, Reason: "waiting for a worker"}
	}
	task.StartBy, task.Announce = start.by.UTC().Truncate(time.Millisecond), delay > 0
	call.Started = func() { start.began(time.Now()) }

	reply, failure := c.Send(ctx, call)
	switch {
	case failure == nil:
		if status := reply.Response.Status; status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable ||
			reply.Error != nil && reply.Error.Kind == wire.Blocked {
			start.recall()
		}
		start.began(time.Now().Add(-reply.Response.Took()))
	case failure.Kind == wire.Expired:
		start.began(time.Time{})
	case failure.Kind != wire.Unavailable: // else it may be on its way still
		start.began(time.Now())
	}
	return reply, failure
}

// Send returns a checked reply that has a response, or an error as the engine takes it.
func (c *Client) Send(ctx context.Context, call *wire.Call) (*wire.Reply, *wire.Error) {
	task := call.Task
	page := task.Request.Method + task.Request.URL + string(task.Request.Body)
	c.mu.Lock()
	faults, _ := c.faults.Get(page)
	c.mu.Unlock()

	// A page that was lost may only be slow to parse, so each try waits longer.
	timeout, delay := time.Duration(task.Request.TimeoutMS)*time.Millisecond, time.Duration(task.Request.DelayMS)*time.Millisecond
	call.Wait = c.patience + timeout + action.ExpectedTime(task.Request.Actions, timeout, delay) + c.patience<<min(faults, 5)
	task.ID = c.idPrefix + strconv.FormatUint(c.lastID.Add(1), 10)
	task.Expires = time.Now().Add(call.Wait + taskExpiry*c.patience).UTC().Truncate(time.Millisecond)
	reply, err := c.carrier.Send(ctx, call)
	if ctx.Err() != nil && err != nil {
		return nil, &wire.Error{Kind: wire.Unavailable, Reason: "interrupted"}
	}
	var failure *wire.Error
	if err != nil {
		failure = wire.ErrorOf(err, wire.Unavailable, "carrier failure")
	} else if failure = failureOf(task, reply); failure != nil && failure.Local().Blameless && reply.Worker != "" {
		failure = &wire.Error{Kind: failure.Kind, Reason: failure.Reason, Detail: fmt.Sprintf("%s (worker %s)", failure.Detail, wire.Clip(reply.Worker, 100))}
	}
	if failure = c.account(page, faults, failure, call.Secret); failure != nil {
		return nil, failure
	}
	return reply, nil
}

// failureOf returns why a reply is no answer from the host, or nil. A parser's
// own error is left in it, since the page was fetched all the same.
func failureOf(task *wire.Task, r *wire.Reply) *wire.Error {
	if r.Error != nil {
		if err := r.Error.Check(); err != nil {
			return wire.Malformed(err)
		}
		if r.Error.Local().Blameless || r.Response == nil && task.Response == nil {
			return r.Error
		}
	}
	if task.Response != nil {
		r.Response = task.Response
	}
	switch limit := task.Request.MaxBody; {
	case r.Response == nil:
		return wire.Malformed(errors.New("the reply has neither a response nor an error"))
	case r.Response.Status < 100 || r.Response.Status > 999:
		return wire.Malformed(fmt.Errorf("the response has the status %d", r.Response.Status))
	case task.Wants(r):
		return wire.Malformed(errors.New("the reply has neither an output nor an error"))
	case task.Parse == nil && r.Error != nil:
		return r.Error
	case limit > 0 && int64(len(r.Response.Body)) > limit:
		if !task.Request.CutBody && r.Response.Status/100 == 2 {
			return &wire.Error{Kind: wire.Failed, Reason: failure.TooLarge, Detail: fmt.Sprintf("the body is over %d bytes", limit)}
		}
		r.Response.Body = r.Response.Body[:limit]
	}
	return nil
}

// account counts a page's faults, makes the last of them final, and notes what
// is the workers' doing for the status and the log.
func (c *Client) account(page string, faults int, failure *wire.Error, secret bool) *wire.Error {
	ours := failure != nil && failure.Local().Blameless
	if !ours && faults == 0 {
		return failure
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !ours {
		c.faults.Put(page, 0, len(page))
		return failure
	}
	if failure.Kind != wire.Expired || failure.Detail != "" {
		shown := *failure
		if secret {
			shown.Detail = ""
		}
		c.trouble, c.troubleAt = "sending pages again: "+shown.Error(), time.Now()
		if time.Since(c.loggedAt) > time.Minute {
			c.loggedAt = time.Now()
			c.log.Info(c.trouble)
		}
	}
	if failure.Kind != wire.Fault {
		return failure
	}
	c.faults.Put(page, (faults+1)%maxFaults, len(page))
	if faults+1 < maxFaults {
		return failure
	}
	return &wire.Error{Kind: wire.Failed, Reason: failure.Reason, Detail: fmt.Sprintf("%d times in a row: %s", maxFaults, failure.Detail)}
}

// Trouble says which stages have no worker, and what else holds tasks up.
func (c *Client) Trouble() []string {
	all := c.carrier.Trouble()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(all) == 0 && time.Since(c.troubleAt) < troubleShown {
		return []string{c.trouble}
	}
	return all
}

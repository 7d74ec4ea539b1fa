package jsonrpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/dispatch"
	"github.com/trawl/trawl/remote/internal/wire"
)

// rest is how long a worker gets no task after it gave one back. It would
// otherwise always be the least busy, and draw them all.
const rest = 200 * time.Millisecond

var errSilent = errors.New("it has stopped answering")

// pool is the carrier: the workers, and how each is faring.
type pool struct {
	dispatch.Config
	stop     context.CancelFunc
	watching sync.WaitGroup

	mu      sync.Mutex
	workers []*worker
	turn    int               // breaks ties
	waiting map[wire.Need]int // tasks that have no worker yet
	changed chan struct{}     // made by whoever waits for it
}

type worker struct {
	*endpoint
	wire.Description
	away    error // why it is set aside, or nil
	busy    int
	resting bool
	// alive ends when the worker falls silent, and the calls to it with it.
	alive   context.Context
	silence context.CancelFunc
}

// Dial returns a client that sends each task to the least busy of the workers
// that can do it. A worker that is away, now or later, is taken when it answers.
// It is an error only if all of them refuse: the token, say, or the version.
func Dial(ctx context.Context, workers []string, token string, cfg remote.Config) (*remote.Client, error) {
	dialled, err := dispatch.New(dispatch.Config(cfg), func(cfg dispatch.Config) (wire.Carrier, error) {
		p := &pool{Config: cfg, waiting: map[wire.Need]int{}}
		for _, text := range workers {
			e, err := newEndpoint(text, token, "http", "https")
			if err == nil && slices.ContainsFunc(p.workers, func(w *worker) bool { return w.url == e.url }) {
				err = address.Invalid("it is given twice")
			}
			if err != nil {
				shown, _ := redact.URL(text)
				return nil, redact.Error(fmt.Errorf("worker %s: %w", shown, err), text)
			}
			p.workers = append(p.workers, &worker{endpoint: e, away: errUnasked})
		}
		if len(workers) == 0 {
			return nil, address.Invalid("no worker is given")
		}
		if err := p.open(ctx); err != nil {
			return nil, errors.Join(err, p.Close())
		}
		return p, nil
	})
	return (*remote.Client)(dialled), err
}

var errUnasked = errors.New("it has not answered yet")

// open starts to watch the workers, and waits a moment for their first answers.
func (p *pool) open(ctx context.Context) error {
	var life context.Context
	life, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	answers := make(chan error, len(p.workers))
	for _, w := range p.workers {
		p.watching.Go(func() {
			answers <- p.check(life, w)
			for backoff.Sleep(life, min(time.Second, p.Patience/4)) == nil {
				_ = p.check(life, w) // it has set the worker aside
			}
		})
	}
	var refusals []error
	for range p.workers {
		select {
		case err := <-answers:
			if !is[refusal](err) {
				return nil
			}
			refusals = append(refusals, err)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return errors.Join(refusals...)
}

// check asks a worker what it is, and sets it aside or takes it back.
func (p *pool) check(ctx context.Context, w *worker) error {
	asking, cancel := context.WithTimeout(ctx, max(p.Patience, 5*time.Second))
	defer cancel()
	description, err := w.describe(asking)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		// One that refuses connections may be finishing its last tasks.
		if asking.Err() != nil {
			if err = errSilent; w.silence != nil {
				w.silence()
			}
		}
		p.setAside(w, err)
		return fmt.Errorf("worker %s: %w", w.url, err)
	}
	if w.away != nil && !errors.Is(w.away, errUnasked) {
		p.Logger.Info(fmt.Sprintf("the worker %s is answering", w.url))
	}
	if w.alive == nil || w.alive.Err() != nil {
		w.alive, w.silence = context.WithCancel(ctx)
	}
	w.Description, w.away = *description, nil
	p.wake()
	return nil
}

// setAside gives a worker no tasks until its next check. The caller holds p.mu.
func (p *pool) setAside(w *worker, why error) {
	if w.away == nil || errors.Is(w.away, errUnasked) {
		p.Logger.Warn("a worker is unavailable, and gets no tasks until it answers", "worker", w.url, "error", why)
	}
	w.away = why
}

func (p *pool) wake() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

func (w *worker) meets(need wire.Need) bool {
	switch {
	case w.away != nil || !slices.Contains(w.Methods, need.Stage):
		return false
	case need.Stage == wire.Fetching:
		return need.Name == "" || slices.Contains(w.Labels, need.Name)
	case need.Name == "":
		return w.Spiders
	}
	return slices.Contains(w.Parsers, need.Name)
}

// met reports whether a worker that answers meets the need. The caller holds p.mu.
func (p *pool) met(need wire.Need) bool {
	return slices.ContainsFunc(p.workers, func(w *worker) bool { return w.meets(need) })
}

// Send has one worker do all of a task if the one whose turn it is can, and
// else passes its response on to a parser.
func (p *pool) Send(ctx context.Context, call *wire.Call) (*wire.Reply, error) {
	task := call.Task
	reply, err := p.step(ctx, call, task, call.Needs)
	if err != nil || len(call.Needs) == 1 || !task.Wants(reply) {
		return reply, err
	}
	fetched := reply.Response
	if reply, err = p.step(ctx, call, task.Fetched(fetched), call.Needs[1:]); err == nil {
		fetched.Body, reply.Response = nil, fetched
	}
	return reply, err
}

// step sends a task to a worker that meets the first of its needs.
func (p *pool) step(ctx context.Context, call *wire.Call, task *wire.Task, needs []wire.Need) (*wire.Reply, error) {
	w, method, alive, err := p.acquire(ctx, task, needs)
	if err != nil {
		return nil, err
	}
	if method != wire.Parsing {
		call.Started() // the worker has room, so there is no queue to wait in
	}
	calling, cancel := context.WithTimeout(ctx, call.Wait)
	defer cancel()
	defer context.AfterFunc(alive, cancel)()
	var reply wire.Reply
	err = w.call(calling, method, task, &reply)
	reply.Worker = w.url

	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.wake()
	w.busy--
	failure, answered := errors.AsType[*wire.Error](err)
	switch {
	case err == nil:
		if reply.Error != nil && reply.Error.Local().Blameless {
			p.rest(w)
		}
		return &reply, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case answered:
		p.rest(w)
		return &wire.Reply{Worker: w.url, Error: failure}, nil
	case alive.Err() != nil:
		err = errSilent
	case calling.Err() != nil:
		err = fmt.Errorf("no reply in %v", call.Wait)
	}
	p.setAside(w, err)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" || is[refusal](err) {
		return nil, &wire.Error{Kind: wire.Expired, Reason: "worker away"}
	}
	return nil, &wire.Error{Kind: wire.Fault, Reason: wire.ReasonLost, Detail: fmt.Sprintf("%v (worker %s)", err, w.url)}
}

// rest spares a worker for a moment. The caller holds p.mu.
func (p *pool) rest(w *worker) {
	if w.resting {
		return
	}
	w.resting = true
	time.AfterFunc(rest, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		w.resting = false
		p.wake()
	})
}

// acquire waits for room at a worker, for as long as the task is of use, and
// returns the method to call there.
func (p *pool) acquire(ctx context.Context, task *wire.Task, needs []wire.Need) (_ *worker, method string, alive context.Context, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	need, until := needs[0], task.Expires
	if need.Stage == wire.Fetching {
		until = task.StartBy.Add(-p.Patience / 2) // the rest is for the way there, and for the worker's clock
	}
	for {
		if !slices.ContainsFunc(p.workers, func(w *worker) bool { return w.away != nil }) {
			for _, n := range needs {
				if n.Name != "" && !p.met(n) {
					return nil, "", nil, n.Unknown()
				}
			}
		}
		if w := p.leastBusy(need); w != nil {
			w.busy++
			if len(needs) > 1 && w.meets(needs[1]) && slices.Contains(w.Methods, methodProcess) {
				return w, methodProcess, w.alive, nil
			}
			return w, need.Stage, w.alive, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, "", nil, err
		} else if time.Until(until) <= 0 {
			// The page is soon leased again, and the display should not flicker.
			p.waiting[need]++
			time.AfterFunc(2*time.Second, func() { p.mu.Lock(); p.waiting[need]--; p.mu.Unlock() })
			return nil, "", nil, &wire.Error{Kind: wire.Expired, Reason: "waiting for a worker"}
		}
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.waiting[need]++
		p.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(time.Until(until)):
		case <-ctx.Done():
		}
		p.mu.Lock()
		p.waiting[need]--
	}
}

// leastBusy returns the worker that uses the least share of its capacity, or nil.
func (p *pool) leastBusy(need wire.Need) (best *worker) {
	p.turn++
	load := func(w *worker) float64 { return float64(w.busy) / float64(w.Capacity) }
	for i := range p.workers {
		w := p.workers[(p.turn+i)%len(p.workers)]
		if w.busy < w.Capacity && !w.resting && w.meets(need) && (best == nil || load(w) < load(best)) {
			best = w
		}
	}
	return best
}

// Trouble names the needs that tasks wait for in vain, and then the workers that
// might have met them.
func (p *pool) Trouble() (lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for need, tasks := range p.waiting {
		if tasks > 0 && !p.met(need) {
			lines = append(lines, "waiting: "+need.Missing())
		}
	}
	slices.Sort(lines)
	for _, w := range p.workers {
		if len(lines) > 0 && w.away != nil {
			lines = append(lines, fmt.Sprintf("the worker %s is unavailable: %v", w.url, w.away))
		}
	}
	return lines
}

func (p *pool) Close() error {
	p.stop()
	p.watching.Wait()
	for _, w := range p.workers {
		w.transport.CloseIdleConnections()
	}
	return nil
}

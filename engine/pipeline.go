package engine

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/engine/internal/outputs"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/politeness"
	"github.com/trawl/trawl/engine/internal/session"
	"github.com/trawl/trawl/internal/frontier"
)

// A pipeline crawls one run in one process. Each stage ends when the one before it has.
//
//	store ──> lease ──> fetch ──> parse ──> commit ──> store ──> deliver ──> sinks
//	          1         up to     1 for     1                    1 for each
//	          at a time the limit each core at a time            sink
//
// A page that needs no parser (a redirect, a retry, a failure) goes from fetch to commit.
//
// Each context ends when its parent does, and as the second column says:
//
//	context                    ends                          used by
//	caller's                   the run is interrupted
//	└─ running                 halt: an error or a stop      watchers
//	   ├─ leasing              the time limit                lease
//	   │  ├─ open              the barrier closes            one round of leasing
//	   │  └─ working           2 s after its parent          parse
//	   │     └─ requesting     a node hands its pages back   fetch
//	   └─ delivering           2 s after its parent          deliver
//
// The commit stage has no deadline, so every result that exists is stored.
type pipeline struct {
	limits  plan.Limits
	queue   frontier.Queue
	cluster coordinator
	outputs *outputs.Set

	barrier *flow.Barrier
	slots   *flow.Slots
	share   *flow.Share // of Config.Pool, or nil
	pause   *pauser

	login     *session.Login
	lastProbe *politeness.LastProbe
	trouble   *fetcherTrouble

	fetch  *fetchStage
	parse  *parseStage
	commit *commitStage

	cancel context.CancelCauseFunc // of the context "running"
}

// halt ends the run early. The first cause is kept.
func (p *pipeline) halt(cause error) { p.cancel(cause) }

// run crawls until the store has no more work or the run ends early, and lets the sinks
// catch up. If the run reached its end and the sinks have everything, it returns
// frontier.ErrDrained or flow.ErrMaxTime. Otherwise it returns what stopped the run, and
// calls stopRetrying so that nothing waits for a store that is unavailable.
func (p *pipeline) run(caller context.Context, stopRetrying func()) error {
	running, cancel := context.WithCancelCause(caller)
	p.cancel = cancel
	keepRetrying := context.AfterFunc(running, stopRetrying)
	leasing, stopLeasing := context.WithCancelCause(running)
	defer stopLeasing(nil)
	if p.limits.MaxTime > 0 {
		stopClock := p.pause.clock.Start(p.limits.MaxTime, func() {
			p.trouble.save()
			stopLeasing(flow.ErrMaxTime)
		})
		defer stopClock()
	}
	if err := p.pause.sync(running); err != nil { // a node may join a run that is paused
		p.halt(err)
	}
	working, stopWorking := flow.WithGrace(leasing)
	defer stopWorking()
	requesting, stopRequests := requestContext(caller, working, p.cluster)
	defer stopRequests()

	var watchers, committer, deliverers sync.WaitGroup
	watchers.Go(func() { p.halt(p.pause.watchState(running)) })
	watchers.Go(func() { p.cluster.watchOutputs(running, p.outputs, p.halt) })
	p.parse.start()
	workers := flow.NewWorkers(p.limits.Concurrency+runtime.GOMAXPROCS(0), min(p.limits.Concurrency, defaultConcurrency),
		func(lease frontier.Lease) bool { return p.processPage(requesting, working, lease) })
	p.parse.abandon = workers.Abandon
	committer.Go(func() { p.commit.run(context.WithoutCancel(running)) })
	crawled := make(chan struct{})
	for _, feed := range p.outputs.Streaming() {
		deliverers.Go(func() { p.deliver(running, feed, crawled) })
	}

	end := p.leaseAll(leasing, func(lease frontier.Lease) {
		p.slots.Take()
		workers.Submit(lease)
	})
	if !reachedEnd(end) {
		p.halt(end)
	}

	workers.Close()
	p.commit.results.close()
	committer.Wait()
	close(crawled)
	deliverers.Wait()

	haltedBy := context.Cause(running)
	keepRetrying()
	cancel(nil)
	watchers.Wait()
	return cmp.Or(haltedBy, end)
}

func reachedEnd(err error) bool {
	return errors.Is(err, frontier.ErrDrained) || errors.Is(err, flow.ErrMaxTime)
}

// leaseAll leases until the queue is drained. The run's owner then probes the hosts that
// were given up, and leases again if one of them is back.
func (p *pipeline) leaseAll(ctx context.Context, start func(frontier.Lease)) error {
	for {
		end := p.lease(ctx, start)
		if !errors.Is(end, frontier.ErrDrained) || p.limits.Joined {
			return end
		}
		requeued, err := p.lastProbe.Run(ctx)
		if requeued > 0 && err == nil {
			err = p.cluster.announceAgain(ctx)
		}
		if requeued == 0 || err != nil {
			return cmp.Or(context.Cause(ctx), err, end)
		}
	}
}

// lease hands pages to free fetchers, and returns why it has stopped.
func (p *pipeline) lease(ctx context.Context, start func(frontier.Lease)) error {
	for ctx.Err() == nil {
		open := p.barrier.Wait(ctx)
		err := p.login.Ensure(open)
		if err != nil && open.Err() == nil {
			return err
		}
		free := p.slots.Await(open)
		if free == 0 {
			continue
		}
		err = p.share.Lease(open, p.queue, free, start)
		if err != nil && open.Err() == nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// processPage fetches and parses a page. It keeps its share of the pool until it is parsed,
// so the pool limits bodies too.
func (p *pipeline) processPage(requesting, working context.Context, lease frontier.Lease) (abandoned bool) {
	t := p.fetch.run(requesting, lease)
	switch {
	case t == nil: // it was put back
		p.share.Release()
		p.slots.Settled(1)
	case t.Response != nil:
		return p.parse.run(working, t, p.slots.Fetched)
	default:
		p.commit.results.add(t.Result)
		p.share.Release()
	}
	p.slots.Fetched()
	return false
}

func (p *pipeline) deliver(running context.Context, feed *outputs.Feed, crawled <-chan struct{}) {
	delivering, stop := flow.WithGrace(running)
	defer stop()
	if err := feed.Stream(delivering, p.barrier, crawled); err != nil {
		p.halt(err)
	}
}

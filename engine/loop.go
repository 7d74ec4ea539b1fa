package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/private"
	"github.com/trawl/trawl/engine/internal/workers"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/web/cookies"
)

// grace is how long requests in flight, and then sinks, get to finish when a
// run is cut short. What they do not finish stays queued.
const grace = 2 * time.Second

var errMaxTime = errors.New("the time limit was reached")

// crawl is one process's work on one run.
type crawl struct {
	plan     *plan
	keepRuns int
	log      *slog.Logger
	cleanups []func() error

	beforePublish func() error // nil if there is none

	store    frontier.Store
	run      frontier.Run
	unseeded bool
	private  private.Rule
	queue    frontier.Queue
	peers    frontier.SharedQueue // the same queue, if other nodes may have the run open
	outputs  *outputs
	base     frontier.Run // the last published run, or nil
	after    string       // see Config.After

	fetcher trawl.Fetcher
	trouble func() []string          // the fetcher's, or nil
	heldUp  atomic.Pointer[[]string] // its trouble when the time ran out
	bodies  *budget.Pool
	jar     *cookies.Jar
	sites   *sites
	session session

	requests requestReader

	barrier  barrier
	slots    *slots
	share    *share // of Config.Pool, or nil
	shortage shortage
	// halt cuts the run short. The first cause wins.
	halt context.CancelCauseFunc
}

// loop crawls until the store has no more work or the run is cut short, and
// lets the sinks catch up. It returns frontier.ErrDrained or errMaxTime if the
// run reached its end and the sinks have everything, or else what stopped it.
// Once the run is cut short it calls giveUp, to wait no more for an absent store.
func (c *crawl) loop(ctx context.Context, giveUp func()) error {
	interrupt := ctx
	ctx, c.halt = context.WithCancelCause(ctx)
	keepWaiting := context.AfterFunc(ctx, giveUp)
	leasing, stopLeasing := context.WithCancelCause(ctx)
	defer stopLeasing(nil)
	if limit := c.plan.limits.maxTime; limit > 0 {
		defer c.barrier.clock.start(limit, func() { c.noteTrouble(); stopLeasing(errMaxTime) })()
	}
	if err := c.syncPause(ctx); err != nil { // a node may join a run that is paused
		c.halt(err)
	}
	working, stopWork := outlast(leasing)
	defer stopWork()
	requesting, cutOff := c.handBackOn(interrupt, working)
	defer cutOff()

	results := newResults()
	crawled := make(chan struct{})

	var watching, committing, delivering sync.WaitGroup
	watching.Go(func() { c.obey(ctx) })
	watching.Go(func() { c.watchSinks(ctx) })
	// A page keeps its slot in the pool until it is parsed, so the pool bounds bodies too.
	cores := runtime.GOMAXPROCS(0)
	fetched := make(chan *task, 2*cores)
	parsing := &parserPool{crawl: c, fetched: fetched, done: func(t *task) { results.add(t.result) }}
	parsing.start(working, cores)
	fetch := func(lease frontier.Lease) {
		switch t := c.fetch(requesting, lease); {
		case t == nil: // put back
			c.share.release()
			c.slots.settled(1)
		case t.response != nil:
			fetched <- t
		default:
			results.add(t.result)
			c.share.release()
		}
		c.slots.fetched()
	}
	concurrency := c.plan.limits.concurrency
	fetchers := workers.New(concurrency, min(concurrency, defaultConcurrency), func() func(frontier.Lease) { return fetch })
	committing.Go(func() { c.commit(context.WithoutCancel(ctx), results) })
	for _, feed := range c.outputs.streaming() {
		delivering.Go(func() { c.deliver(ctx, feed, crawled) })
	}

	end := c.leaseAll(leasing, func(lease frontier.Lease) {
		c.slots.take(1)
		fetchers.Submit(lease)
	})
	if !reachedEnd(end) {
		c.halt(end)
	}

	// Each stage ends when the one before it has.
	fetchers.Close()
	close(fetched)
	parsing.wait()
	results.close()
	committing.Wait()
	close(crawled)
	delivering.Wait()

	cutShort := context.Cause(ctx)
	keepWaiting()
	c.halt(nil)
	watching.Wait()
	return cmp.Or(cutShort, end)
}

func reachedEnd(err error) bool {
	return errors.Is(err, frontier.ErrDrained) || errors.Is(err, errMaxTime)
}

// lease hands pages to free fetchers, and returns why it has stopped.
func (c *crawl) lease(ctx context.Context, start func(frontier.Lease)) error {
	for ctx.Err() == nil {
		open := c.barrier.pass(ctx) // it ends if the barrier closes meanwhile
		if err := c.logIn(open); err != nil && open.Err() == nil {
			return err
		}
		free := c.slots.await(open)
		if free == 0 {
			continue
		}
		err := c.share.lease(open, c.queue, free, start)
		if err != nil && open.Err() == nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// outlast returns a context that ends a grace period after ctx does, with the same cause.
func outlast(ctx context.Context) (context.Context, func()) {
	longer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			cancel(context.Cause(ctx))
		case <-longer.Done():
		}
	})
	return longer, func() { stop(); cancel(nil) }
}

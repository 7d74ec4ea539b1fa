package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/trawl/trawl/engine/internal/outputs"
	"github.com/trawl/trawl/internal/frontier"
)

// A coordinator has everything that depends on whether other nodes may work on the run.
type coordinator interface {
	// shared reports whether other nodes may change the run's stored values.
	shared() bool
	// lock waits until no other node holds a name.
	lock(ctx context.Context, name string) (unlock func(), err error)
	// commitDelay is how long an urgent result may wait for its group.
	commitDelay() time.Duration
	// hasBacklog reports whether a lease's host has so many queued pages that nothing waits
	// for the lease's links.
	hasBacklog(token uint64) bool
	// handsBack reports whether requests are cancelled at once when the caller's context ends
	// with cause, so that other nodes can take their pages.
	handsBack(cause error) bool
	// announce lets other nodes join the run.
	announce(ctx context.Context, job jobSpec) error
	// announceAgain brings back the nodes that left when the queue was drained.
	announceAgain(ctx context.Context) error
	// watchOutputs stops all nodes while a sink of this one is far behind, and trims what the
	// sinks have. The barrier stops only this node, and knows only of its items.
	watchOutputs(ctx context.Context, sinks *outputs.Set, halt func(error))
}

func newCoordinator(run frontier.Run, queue frontier.Queue) coordinator {
	if shared, ok := queue.(frontier.SharedQueue); ok {
		return sharedCoordinator{run: run, queue: shared}
	}
	return soloCoordinator{}
}

// requestContext returns the context for requests. It ends with working, or with caller if
// the node then hands its pages back.
func requestContext(caller, working context.Context, cluster coordinator) (context.Context, func()) {
	requesting, cancel := context.WithCancel(working)
	stop := context.AfterFunc(caller, func() {
		if cluster.handsBack(context.Cause(caller)) {
			cancel()
		}
	})
	return requesting, func() {
		stop()
		cancel()
	}
}

// soloCoordinator is for a run that only this process works on.
type soloCoordinator struct{}

func (soloCoordinator) shared() bool                                            { return false }
func (soloCoordinator) lock(context.Context, string) (func(), error)            { return func() {}, nil }
func (soloCoordinator) commitDelay() time.Duration                              { return 20 * time.Millisecond }
func (soloCoordinator) hasBacklog(uint64) bool                                  { return false }
func (soloCoordinator) handsBack(error) bool                                    { return false }
func (soloCoordinator) announce(context.Context, jobSpec) error                 { return nil }
func (soloCoordinator) announceAgain(context.Context) error                     { return nil }
func (soloCoordinator) watchOutputs(context.Context, *outputs.Set, func(error)) {}

// sharedCoordinator is for a run on a store that nodes share.
type sharedCoordinator struct {
	run   frontier.Run
	queue frontier.SharedQueue
}

func (sharedCoordinator) shared() bool { return true }

func (c sharedCoordinator) lock(ctx context.Context, name string) (func(), error) {
	return c.queue.Lock(ctx, name)
}

// commitDelay is longer than for a solo run, since a call costs the server as much as
// several pages do.
func (sharedCoordinator) commitDelay() time.Duration { return 50 * time.Millisecond }

func (c sharedCoordinator) hasBacklog(token uint64) bool { return c.queue.HasBacklog(token) }

func (sharedCoordinator) handsBack(cause error) bool { return !errors.Is(cause, errSpecChanged) }

func (c sharedCoordinator) announce(ctx context.Context, job jobSpec) error {
	last, err := readClusterSpec(ctx, c.run)
	if err != nil {
		return err
	}
	spec := clusterSpec{ID: rand.Text(), Since: last.Since, jobSpec: job}
	if spec.Since == "" || !reflect.DeepEqual(job, last.jobSpec) {
		spec.Since = spec.ID
	}
	return writeClusterSpec(ctx, c.run, spec)
}

func (c sharedCoordinator) announceAgain(ctx context.Context) error {
	spec, err := readClusterSpec(ctx, c.run)
	if err != nil {
		return err
	}
	spec.ID = rand.Text()
	return writeClusterSpec(ctx, c.run, spec)
}

func (c sharedCoordinator) watchOutputs(ctx context.Context, sinks *outputs.Set, halt func(error)) {
	feeds := sinks.Streaming()
	if len(feeds) == 0 {
		return
	}
	for {
		frontier.Sleep(ctx, nil, time.Now().Add(outputs.PollInterval))
		if ctx.Err() != nil {
			return
		}
		info, errInfo := c.run.Info(ctx)
		stored, err := c.run.Cursors(ctx)
		if errInfo != nil || err != nil {
			continue // the pipeline gets the error too
		}
		behind := slices.ContainsFunc(feeds, func(f *outputs.Feed) bool {
			cursor, _ := f.State()
			i := slices.IndexFunc(stored, func(s frontier.Cursor) bool { return s.Sink == f.Name() })
			if i >= 0 && f.Shared() {
				cursor = stored[i] // other nodes may have moved it
			}
			return info.ItemCount()-cursor.Delivered > outputs.MaxBacklog
		})
		c.queue.SetBackpressure(behind)
		if err := sinks.Trim(ctx); err != nil {
			halt(err)
		}
	}
}

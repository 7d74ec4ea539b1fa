package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// tick is how often a running parser is looked at. Waits are counted in ticks, so a
	// freeze or a sleep of any length counts as one.
	tick = 100 * time.Millisecond
	// stopTicks is how long a parser has to return once it should stop.
	stopTicks = 10
)

// ErrAbandoned is what [Run] returns after it has called [Options.Abandon].
var ErrAbandoned = errors.New("the parser was abandoned")

// Options are the settings of [Run].
type Options struct {
	// Abandon, if set, is called on another goroutine with the reason when a parser must
	// stop but does not return. The parser may still be using its page and its output.
	Abandon func(reason error)
	// MayWait lifts the limit on waiting, for a parser that waits for a remote worker.
	MayWait bool
	// CPUTime replaces the usual limit on CPU time.
	CPUTime time.Duration
	// Ticker may be set by a caller that runs many parsers, one at a time.
	Ticker *Ticker
}

// Run calls parse with a context that has a meter, unless ctx has one already.
func Run(ctx context.Context, opts Options, parse func(context.Context) error) (err error) {
	if From(ctx) != nil {
		return parse(ctx)
	}
	w := &watchdog{opts: opts}
	w.meter.ctx = ctx
	w.meter.maxCPU = cmp.Or(opts.CPUTime, maxCPUTime)
	ticker := opts.Ticker
	if ticker == nil {
		ticker = &Ticker{}
	}
	ticker.watch(w)
	defer func() {
		ticker.watch(nil)
		if w.finish() {
			_ = recover() // the page has its outcome already
			err = ErrAbandoned
		}
	}()
	err = parse(context.WithValue(ctx, meterKey{}, &w.meter))
	return cmp.Or(w.meter.failed(), err)
}

// A watchdog wakes a meter at each tick, and abandons a parser that does not stop.
type watchdog struct {
	meter Meter
	opts  Options

	mu        sync.Mutex
	waited    int // ticks in which no CPU time was measured
	overdue   int // ticks since the parser should have stopped
	finished  bool
	abandoned bool
}

func (w *watchdog) onTick() {
	if reason := w.advance(); reason != nil {
		w.opts.Abandon(reason)
	}
}

// advance counts a tick. It returns a reason if the parser is to be abandoned.
func (w *watchdog) advance() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished || w.abandoned {
		return nil
	}
	m := &w.meter
	m.due.Store(true)
	if !m.measured.Swap(false) && !w.opts.MayWait {
		w.waited++
	}
	if w.waited >= int(maxWaitTime/tick) {
		m.Fail(&LimitError{reasonSlow, fmt.Sprintf("the parser did not return in %g minutes", maxWaitTime.Minutes())})
	}
	reason := cmp.Or(m.failed(), m.ctx.Err())
	if reason != nil {
		w.overdue++
	}
	if w.overdue > stopTicks && w.opts.Abandon != nil {
		m.Fail(reason)
		w.abandoned = true
		return reason
	}
	return nil
}

// finish reports whether the parser had been abandoned.
func (w *watchdog) finish() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished = true
	return w.abandoned
}

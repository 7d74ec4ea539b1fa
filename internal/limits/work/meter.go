// Package work limits and interrupts the parsing of one page.
//
// [Run] gives the parser a [Meter]. Loops whose length depends on the page call
// [Meter.Check], which unwinds to the nearest [Meter.Do] once the context has ended or
// a limit is passed. A parser that makes no such call is abandoned.
package work

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

// A Meter tells a parser when to stop. It is for one goroutine at a time, except for
// Fail. A nil Meter never stops anything.
type Meter struct {
	ctx      context.Context
	maxCPU   time.Duration
	due      atomic.Bool // the next check must look at the context and the clock
	measured atomic.Bool // CPU time was measured since the last tick
	failure  atomic.Pointer[error]

	depth  int  // of calls to Do
	slow   bool // the page has outlasted a tick; faster ones are never timed
	timing bool // the goroutine is locked to its thread, whose clock was at last
	last   time.Duration
	used   time.Duration
}

type meterKey struct{}

// From returns the meter that [Run] put in a context, or nil.
func From(ctx context.Context) *Meter {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	return m
}

// stopped is the panic with which Check unwinds.
type stopped struct{}

// Check returns only if the work may go on. It must be called inside Do.
func (m *Meter) Check() {
	if m != nil && m.due.Load() {
		m.stopIfFailed()
	}
}

func (m *Meter) stopIfFailed() {
	if m.Err() != nil {
		panic(stopped{})
	}
}

// Do calls f and counts its CPU time. It returns the reason if f was stopped.
func (m *Meter) Do(f func()) (err error) {
	if m == nil {
		f()
		return nil
	}
	m.depth++
	defer func() {
		m.leave()
		switch p := recover(); p.(type) {
		case nil:
		case stopped:
			err = m.failed()
		default:
			panic(p)
		}
	}()
	if m.slow {
		m.measure()
	}
	m.Check()
	f()
	return m.failed()
}

func (m *Meter) leave() {
	m.depth--
	if m.depth == 0 && m.timing {
		m.measure()
		m.timing = false
		runtime.UnlockOSThread()
	}
}

// Err is Check for code that cannot be unwound. It returns why the work must stop, or nil.
func (m *Meter) Err() error {
	if m == nil || !m.due.Swap(false) {
		return nil
	}
	m.slow = true
	if m.failed() == nil && m.ctx.Err() != nil {
		m.Fail(m.ctx.Err())
	}
	if m.depth > 0 {
		m.measure()
	}
	if m.depth > 0 && !hasThreadClock {
		m.charge(tick)
	}
	err := m.failed()
	if err != nil {
		m.due.Store(true)
	}
	return err
}

// Fail makes every later check stop the work. The first reason is kept.
func (m *Meter) Fail(err error) {
	if m != nil {
		m.failure.CompareAndSwap(nil, &err)
		m.due.Store(true)
	}
}

func (m *Meter) failed() error {
	if err := m.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// measure reads the thread's CPU clock, which stands still while other programs run,
// the process is frozen or the machine sleeps.
func (m *Meter) measure() {
	m.measured.Store(true)
	if !m.timing {
		runtime.LockOSThread()
		m.timing = true
		m.last = threadTime()
		return
	}
	now := threadTime()
	m.charge(now - m.last)
	m.last = now
}

func (m *Meter) charge(spent time.Duration) {
	m.used += spent
	if m.used > m.maxCPU {
		m.Fail(&LimitError{reasonSlow, fmt.Sprintf("it took over %g s of CPU time; in a spider, look for a selector that searches the whole page for each row or element", m.maxCPU.Seconds())})
	}
}

// Package lazyctx has a context that can be cancelled, and costs little unless it is waited for.
//
// A context of the standard library registers with its parent, and needs a channel and a map
// for a function that is to run at its end. Every fetch would pay for that.
package lazyctx

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Context is like the result of [context.WithCancelCause], which it makes on the first call of
// Done. Its owner must call Poll at short intervals, and Cancel at the end.
type Context struct {
	Parent context.Context

	full atomic.Pointer[cancellable] // set under mu

	mu      sync.Mutex
	cause   error
	after   func() // nil once it has been started or stopped
	awaited bool   // AfterFunc has been called
}

type cancellable struct {
	context.Context
	cancel context.CancelCauseFunc
}

// Deadline implements context.Context.
func (c *Context) Deadline() (time.Time, bool) { return c.Parent.Deadline() }

// Done implements context.Context.
func (c *Context) Done() <-chan struct{} { return c.expand().Done() }

// Err implements context.Context.
func (c *Context) Err() error {
	c.mu.Lock()
	cancelled := c.cause != nil
	c.mu.Unlock()
	if !cancelled && c.Parent.Err() == nil {
		return nil
	}
	return c.expand().Err()
}

// Value implements context.Context.
func (c *Context) Value(key any) any {
	if full := c.full.Load(); full != nil {
		return full.Value(key) // package context finds the cause and the list of children this way
	}
	return c.Parent.Value(key)
}

func (c *Context) expand() *cancellable {
	c.mu.Lock()
	defer c.mu.Unlock()
	if full := c.full.Load(); full != nil {
		return full
	}
	full := &cancellable{}
	if c.cause == nil {
		full.Context, full.cancel = context.WithCancelCause(c.Parent)
	} else { // the parent may have ended later
		full.Context, full.cancel = context.WithCancelCause(context.WithoutCancel(c.Parent))
		full.cancel(c.cause)
	}
	c.full.Store(full)
	return full
}

// Poll lets the function of AfterFunc know if the parent has ended.
func (c *Context) Poll() {
	if c.Parent.Err() != nil {
		c.Cancel(context.Cause(c.Parent))
	}
}

// Cancel ends the context. The first cause is kept, and must not be nil.
func (c *Context) Cancel(cause error) {
	if c.Parent.Err() != nil { // its cause came first
		c.expand()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause != nil {
		return
	}
	c.cause = cause
	if full := c.full.Load(); full != nil {
		full.cancel(cause)
	}
	if c.after != nil {
		go c.after()
		c.after = nil
	}
}

// AfterFunc is [context.AfterFunc], except that f may wait for a Poll if the parent ends.
func (c *Context) AfterFunc(f func()) (stop func() bool) {
	c.mu.Lock()
	isFirst := !c.awaited && c.cause == nil
	if isFirst {
		c.after, c.awaited = f, true
	}
	c.mu.Unlock()
	if isFirst {
		return c.stopAfter
	}
	return context.AfterFunc(c.expand().Context, f)
}

func (c *Context) stopAfter() (stopped bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	stopped, c.after = c.after != nil, nil
	return stopped
}

// AfterFunc uses the method AfterFunc of a context that has one, and else [context.AfterFunc].
func AfterFunc(ctx context.Context, f func()) (stop func() bool) {
	if lazy, ok := ctx.(interface{ AfterFunc(func()) func() bool }); ok {
		return lazy.AfterFunc(f)
	}
	return context.AfterFunc(ctx, f)
}

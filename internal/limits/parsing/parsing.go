// Package parsing runs a parser for a caller that must not wait for it for ever.
package parsing

import (
	"context"
	"errors"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/work"
)

// Run is [work.Run] with errors that fail a page. If parse must stop and does not, it calls
// opts.Abandon on another goroutine, and returns [work.ErrAbandoned] if parse ever ends.
func Run(ctx context.Context, opts work.Options, parse func(context.Context) error) error {
	abandon := opts.Abandon
	opts.Abandon = func(reason error) { abandon(PageError(reason)) }
	return PageError(work.Run(ctx, opts, parse))
}

// Wait calls parse on a goroutine of its own. If it reports that parse was abandoned,
// the caller must not touch anything that parse uses.
func Wait(ctx context.Context, parse func(context.Context) error) (abandoned bool, err error) {
	type outcome struct {
		err       error
		abandoned bool
		panicked  any
	}
	done := make(chan outcome, 1)
	go func() {
		var end outcome
		defer func() {
			end.panicked = recover()
			if !errors.Is(end.err, work.ErrAbandoned) {
				done <- end
			}
		}()
		abandon := func(reason error) { done <- outcome{err: reason, abandoned: true} }
		end.err = Run(ctx, work.Options{Abandon: abandon}, parse)
	}()
	end := <-done
	if end.panicked != nil {
		panic(end.panicked)
	}
	return end.abandoned, end.err
}

// PageError gives a passed limit its reason, and returns any other error as it is.
func PageError(err error) error {
	if limit, ok := errors.AsType[*work.LimitError](err); ok {
		return &trawl.Error{Reason: limit.Reason, Err: limit}
	}
	return err
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

// The exit statuses. Scripts are written against them.
const (
	exitOK          = 0
	exitUnpublished = 1
	exitUsage       = 2
	exitIncomplete  = 3
	exitInterrupted = 130
	exitTerminated  = 143
)

// exitStatus is the error of a command that has already printed its own messages.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// catchSignals returns a context that the first SIGINT or SIGTERM ends, with the
// exitStatus for its cause. A second one ends the process, which is as safe as
// any kill.
func (a *app) catchSignals() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// A closed pipe is then an error from Write, and the run stops cleanly.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		for sig := range signals {
			status := exitInterrupted
			if sig == syscall.SIGTERM {
				status = exitTerminated
			}
			if ctx.Err() != nil {
				os.Exit(status)
			}
			cancel(exitStatus(status))
		}
	}()
	return ctx, func() { signal.Stop(signals); close(signals) }
}

// closedPipe reports whether the reader of standard output has gone away.
func closedPipe(err error) bool {
	pathErr, ok := errors.AsType[*os.PathError](err)
	return ok && pathErr.Path == os.Stdout.Name() && brokenPipe(err)
}

// exit reports a command's error and returns the exit status.
func (a *app) exit(ctx context.Context, err error) int {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return exitOK
	case closedPipe(err):
		return exitInterrupted
	}
	a.screen.printf("trawl: %s", cleanLines(err.Error()))
	if hint := a.hint(err); hint != "" {
		a.screen.printf("%s", hint)
	}
	if errors.Is(err, engine.ErrInvalid) || errors.Is(err, connect.ErrUnknown) || errors.Is(err, frontier.ErrNoJob) {
		return exitUsage
	}
	if errors.Is(err, runner.ErrCommandFailed) {
		return exitIncomplete
	}
	return exitUnpublished
}

// hint says what to do about an error.
func (a *app) hint(err error) string {
	if busy, ok := errors.AsType[*frontier.BusyError](err); ok {
		return fmt.Sprintf("Wait for it, or stop it with '%s'.", a.command("stop", busy.Job))
	}
	if state, ok := errors.AsType[*frontier.StateError](err); ok && state.Is == frontier.Interrupted {
		return "No process is running it. Run the same command again to resume."
	}
	switch {
	case errors.Is(err, engine.ErrChanged):
		return "To resume it, use the earlier settings. To discard it, add --restart. Or name another job with --job."
	case errors.Is(err, frontier.ErrTrimmed):
		return "These items are now only in the outputs. To get them into the store, crawl again with --restart, and without --trim or --changes."
	case errors.Is(err, frontier.ErrNoJob):
		return fmt.Sprintf("'%s' lists the jobs; --store names another store.", a.command("jobs"))
	}
	return ""
}

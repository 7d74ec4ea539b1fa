package engine

import (
	"context"
	"errors"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/crashlog"
	"github.com/trawl/trawl/internal/frontier"
)

// parseFunc gives a task its result, or reports false to leave its page queued.
type parseFunc func(context.Context, *task, *parseState) bool

// withCrashLog wraps parse so that a page that keeps killing the process fails,
// and the run can finish.
func withCrashLog(queue frontier.Queue, parse parseFunc) parseFunc {
	source, ok := queue.(crashlog.Source)
	if !ok {
		return parse
	}
	log := source.CrashLog()
	return func(ctx context.Context, t *task, state *parseState) (hasResult bool) {
		err := log.Parse(ctx, t.lease.Key, len(t.response.Body), func() { hasResult = parse(ctx, t, state) })
		if err == nil {
			return hasResult
		}
		t.account.Close()
		if !errors.Is(err, crashlog.ErrKillsProcess) {
			return false
		}
		t.fail(&trawl.Error{Reason: "process crash", Err: err}, 0)
		return true
	}
}

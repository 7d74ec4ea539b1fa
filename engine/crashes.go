package engine

import (
	"context"
	"errors"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/frontier/crashlog"
)

// beginParse lists a page in the queue's crash log, if it has one, until end is called.
// If end is nil, the page is not to be parsed: it has failed because it keeps killing the
// process, or else it stays queued.
func beginParse(ctx context.Context, queue frontier.Queue, t *task) (end func(), failed bool) {
	source, ok := queue.(crashlog.Source)
	if !ok {
		return func() {}, false
	}
	end, err := source.CrashLog().Begin(ctx, t.lease.Key, len(t.response.Body))
	if err == nil {
		return end, false
	}
	t.account.Close()
	if !errors.Is(err, crashlog.ErrKillsProcess) {
		return nil, false
	}
	t.fail(&trawl.Error{Reason: "process crash", Err: err}, 0)
	return nil, true
}

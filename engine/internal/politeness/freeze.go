package politeness

import (
	"errors"
	"net/http"
	"sync"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
)

// maxFreezes is how many freezes in a row may explain a host's failures. Without a limit,
// a machine that keeps freezing would try a dead host for ever.
const maxFreezes = 10

// freezeFilter keeps requests that failed while this process was frozen from counting
// against their site.
type freezeFilter struct {
	mu     sync.Mutex
	last   int // the number of the last freeze that explained a failure
	inARow int
}

// reclassify makes an attempt a blameless failure if a freeze could have caused it.
func (f *freezeFilter) reclassify(a *task.Attempt) {
	freeze := a.Account.Stall().Freeze
	f.mu.Lock()
	defer f.mu.Unlock()
	var cause error
	switch {
	case a.Failure == nil && a.Response.Status == http.StatusRequestTimeout:
		cause = errors.New(a.String())
	case a.Failure == nil:
		f.inARow = 0
	case a.Failure.Retry && !a.Failure.Blocked && !a.Failure.Blameless:
		cause = a.Failure
	}
	if cause == nil || freeze == 0 {
		return
	}
	if freeze != f.last {
		f.last = freeze
		f.inARow++
	}
	if f.inARow <= maxFreezes {
		a.Response = nil
		a.Failure = &trawl.Error{Reason: "process was frozen", Err: cause, Blameless: true}
	}
}

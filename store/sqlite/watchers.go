package sqlite

import (
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// pollPerWatcher keeps all watchers together to 1,000 polls a second.
const pollPerWatcher = time.Millisecond

// stateWatchers are the calls of Await. Their cost must stay low with thousands of jobs.
type stateWatchers struct {
	count   atomic.Int64
	signals [256]frontier.Signal
}

// signal is raised when the run's state is changed through this store. Few other runs share it.
func (w *stateWatchers) signal(run int64) *frontier.Signal {
	return &w.signals[run%int64(len(w.signals))]
}

// interval returns how long a watcher waits between polls.
func (w *stateWatchers) interval() time.Duration {
	return max(statePoll, time.Duration(w.count.Load())*pollPerWatcher)
}

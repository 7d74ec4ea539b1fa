package engine

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/openfiles"
)

const (
	// maxFreezes is how many freezes in a row excuse a host that never answers.
	// Without a limit, a machine that keeps freezing would try a dead host for ever.
	maxFreezes = 10
	// A run is halted when maxShortage has passed, and minShortageTries have failed, with
	// no request that found a descriptor and a port. Ports come free within four minutes.
	maxShortage      = 5 * time.Minute
	minShortageTries = 20
)

// freezes keeps a site from being blamed for requests that broke while this process was frozen.
type freezes struct {
	mu     sync.Mutex
	last   int // the number of the last freeze that was an excuse
	inARow int
}

// excuse makes an answer a blameless failure if a freeze could have caused it.
func (f *freezes) excuse(a *answer) {
	freeze := a.account.Stall().Freeze
	f.mu.Lock()
	defer f.mu.Unlock()
	var cause error
	switch {
	case a.failure == nil && a.response.Status == http.StatusRequestTimeout:
		cause = errors.New(a.String())
	case a.failure == nil:
		f.inARow = 0
	case a.failure.Retry && !a.failure.Blocked && !a.failure.Blameless:
		cause = a.failure
	}
	if cause == nil || freeze == 0 {
		return
	}
	if freeze != f.last {
		f.last = freeze
		f.inARow++
	}
	if f.inARow <= maxFreezes {
		a.response = nil
		a.failure = &trawl.Error{Reason: "process was frozen", Err: cause, Blameless: true}
	}
}

// shortage is a time in which no request can get a descriptor or a port.
type shortage struct {
	warning sync.Once
	since   atomic.Pointer[time.Time]
	tries   atomic.Int64
}

// note records a request that failed with err. It returns an error if the run should halt.
func (s *shortage) note(log *slog.Logger, err error) error {
	s.warning.Do(func() {
		log.Warn("requests are waiting for open files or local ports", slog.Any("error", err))
	})
	now := time.Now()
	if s.since.CompareAndSwap(nil, &now) {
		s.tries.Store(0)
	}
	tries := s.tries.Add(1)
	since := s.since.Load()
	if since == nil || now.Sub(*since) < maxShortage || tries < minShortageTries {
		return nil
	}
	return fmt.Errorf("no request could be made for %v; lower the concurrency, or %s: %w", maxShortage, openfiles.Advice, err)
}

// end records a request that was answered.
func (s *shortage) end() {
	if s.since.Load() != nil {
		s.since.Store(nil)
	}
}

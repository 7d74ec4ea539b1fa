package session

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/limits/openfiles"
)

// A run is halted when maxShortage has passed, and minShortageTries have failed, with no
// request that got a file descriptor and a port. Ports become free within four minutes.
const (
	maxShortage      = 5 * time.Minute
	minShortageTries = 20
)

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
	first := s.since.CompareAndSwap(nil, &now)
	if first {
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

package task

import (
	"fmt"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/budget"
)

// Attempt is the outcome of one request.
type Attempt struct {
	Response *trawl.Response // nil if there is a Failure
	Failure  *trawl.Error
	Account  *budget.Account // holds the body
	Began    time.Time
	Sent     time.Time     // when the request was written; zero if the fetcher does not report it
	Took     time.Duration // without the time spent waiting for this process
	Stalled  bool          // this process was frozen meanwhile, so Took says nothing about the host
	IsRetry  bool          // the page has failed before

	RetryAfter time.Duration
	Challenged bool // the Failure is a firewall's challenge
	OutOfTime  bool // the Failure is that Limits.MaxTime ended the request
}

func (a Attempt) String() string {
	if a.Failure != nil {
		return a.Failure.Error()
	}
	return fmt.Sprintf("HTTP %d", a.Response.Status)
}

package politeness

import (
	"net/http"
	"time"

	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
)

// Why a host is being waited for, besides the user's own limits.
const (
	whyCrawlDelay = "Crawl-delay"
	whyRetryAfter = "Retry-After"
	whyBackOff    = "backing off"
	whyRobots     = "waiting for robots.txt"
	whyOutage     = frontier.WaitOutage
)

const (
	maxRetryAfter = time.Hour

	// The backoff is the time between requests to an overloaded host. It doubles with each
	// refusal, shrinks by a quarter with each good response, and ends below minBackoff.
	initialBackoff = 100 * time.Millisecond
	minBackoff     = 20 * time.Millisecond
	maxBackoff     = 30 * time.Second

	// A host has slowed down when slowStreak answers in a row take three times as
	// long as usual, and at least slowMargin longer.
	slowStreak = 3
	slowMargin = 200 * time.Millisecond

	// After probeStreak failures in a row, a probe tests whether the host is down.
	probeStreak = 5
	// A host that has answered only 429 to this many rounds of backoff is given up.
	// That takes about six minutes.
	max429Streak = 20
)

// pacer adapts the pace of requests to a host's responses. It only
// tightens the user's limits.
type pacer struct {
	crawlDelay     time.Duration
	backoff        time.Duration
	increasedAt    time.Time
	consecutive429 int // rounds of 429 since the last other answer

	usual time.Duration // a slow-moving average of the time to answer
	slow  int

	failures      int  // in a row
	healthyProbes int  // checks that found the host up since its last good answer
	needsProbe    bool // a check is due
	refusing      bool // the last failure was a response, not a network error
	maybeDown     bool // the last failure was one that an outage gives
}

func (p *pacer) pace() frontier.Pace {
	pace := frontier.Pace{Delay: p.crawlDelay}
	if p.crawlDelay > 0 {
		pace.Why = whyCrawlDelay
	}
	if p.backoff > p.crawlDelay {
		pace.Delay, pace.Why = p.backoff, whyBackOff
	}
	if p.needsProbe {
		pace.PerHost, pace.Why = 1, whyOutage
	}
	return pace
}

// isRefusal reports whether an answer says that the host wants fewer requests.
func isRefusal(a task.Attempt) bool {
	if a.Failure != nil {
		return a.Failure.Blocked
	}
	return a.Response.Status == http.StatusTooManyRequests || a.Response.Status == http.StatusServiceUnavailable
}

// isGatewayError reports whether a proxy says that the server behind it is down.
func isGatewayError(a task.Attempt) bool {
	return a.Failure == nil && isOutageStatus(a.Response.Status) && a.Response.Status != http.StatusServiceUnavailable
}

// observe learns from an answer. delay is the user's.
func (p *pacer) observe(a task.Attempt, delay time.Duration) {
	if a.Failure != nil && a.Failure.Blameless && !a.Failure.Blocked {
		return
	}
	p.maybeDown = isOutage(a)
	switch {
	case isRefusal(a):
		// A 429 is about this client. A 503 may be about one page, or about pages that are
		// broken on a host that a check has found up.
		if a.Failure == nil && a.Response.Status == http.StatusTooManyRequests {
			increased := p.increaseBackoff(a, max(2*p.backoff, 2*delay, initialBackoff))
			if increased {
				p.consecutive429++
			}
			return
		}
		if !a.IsRetry && p.healthyProbes == 0 {
			p.increaseBackoff(a, max(2*p.backoff, 2*delay, initialBackoff))
		}
		p.failed(true)
	case isGatewayError(a):
		p.failed(true)
	case a.Failure != nil:
		if a.Failure.Retry {
			p.failed(false)
		}
	default:
		p.failures, p.healthyProbes, p.consecutive429 = 0, 0, 0
		if !a.Stalled {
			p.answered(a)
		}
	}
}

// increaseBackoff raises the backoff, once for all the requests that were in flight
// together, and reports whether it did.
func (p *pacer) increaseBackoff(a task.Attempt, to time.Duration) bool {
	if a.Began.Before(p.increasedAt) {
		return false
	}
	p.backoff, p.increasedAt = min(to, maxBackoff), time.Now()
	return true
}

func (p *pacer) failed(refused bool) {
	p.failures++
	p.refusing = refused
	// Each healthy probe doubles the number of failures before the next probe.
	p.needsProbe = p.needsProbe || p.failures >= probeStreak<<min(p.healthyProbes, 8)
}

func (p *pacer) answered(a task.Attempt) {
	if p.usual == 0 {
		p.usual = a.Took
	}
	if a.Took > max(3*p.usual, p.usual+slowMargin) {
		p.slow++
	} else {
		p.slow = 0
	}
	p.usual += (a.Took - p.usual) / 32
	if p.slow >= slowStreak {
		p.increaseBackoff(a, max(p.backoff, a.Took*3/2)) // it counts from a request's start
		return
	}
	p.backoff -= p.backoff / 4
	if p.backoff < minBackoff {
		p.backoff = 0
	}
}

// markHealthy notes that a check was answered.
func (p *pacer) markHealthy(delay time.Duration) {
	if p.needsProbe {
		p.needsProbe, p.failures = false, 0
		p.healthyProbes++
		p.backoff = min(p.backoff, max(2*delay, minBackoff))
	}
}

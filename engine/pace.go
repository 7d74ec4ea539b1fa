package engine

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/outage"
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

	// The room that a struggling host is given: it doubles with each refusal, and
	// shrinks by a quarter with each good answer until it is too small to matter.
	firstRoom = 100 * time.Millisecond
	leastRoom = 20 * time.Millisecond
	mostRoom  = 30 * time.Second

	// A host has slowed down when slowStreak answers in a row take three times as
	// long as usual, and at least slowMargin longer.
	slowStreak = 3
	slowMargin = 200 * time.Millisecond

	// suspectStreak failures in a row raise the question whether it is the pages
	// that are broken or the host.
	suspectStreak = 5
	// A host that has answered nothing but 429 to so many ever slower tries, which
	// takes about six minutes, is given up.
	shutOutStreak = 20
)

// pacer adapts the pace of requests to how a host is faring. It only ever
// tightens the user's limits.
type pacer struct {
	crawlDelay time.Duration
	room       time.Duration
	widenedAt  time.Time
	shutOut    int // rounds of 429 since the last other answer

	usual time.Duration // a slow-moving average of the time to answer
	slow  int

	failures  int  // in a row
	acquitted int  // checks that found the host alive since its last good answer
	suspect   bool // a check is due
	refusing  bool // the last failure was an answer, not silence
	maybeDown bool // the last failure was one that an outage gives
}

func (p *pacer) pace() frontier.Pace {
	pace := frontier.Pace{Delay: p.crawlDelay}
	if p.crawlDelay > 0 {
		pace.Why = whyCrawlDelay
	}
	if p.room > p.crawlDelay {
		pace.Delay, pace.Why = p.room, whyBackOff
	}
	if p.suspect {
		pace.PerHost, pace.Why = 1, whyOutage
	}
	return pace
}

// isRefusal reports whether an answer says that the host wants fewer requests.
func isRefusal(a answer) bool {
	if a.failure != nil {
		return a.failure.Blocked
	}
	return a.response.Status == http.StatusTooManyRequests || a.response.Status == http.StatusServiceUnavailable
}

// isGatewayError reports whether a site's front says that what is behind it is down.
func isGatewayError(a answer) bool {
	return a.failure == nil && outage.IsStatus(a.response.Status) && a.response.Status != http.StatusServiceUnavailable
}

// observe learns from an answer. delay is the user's.
func (p *pacer) observe(a answer, delay time.Duration) {
	if a.failure != nil && a.failure.Blameless && !a.failure.Blocked {
		return
	}
	p.maybeDown = isOutage(a)
	switch {
	case isRefusal(a):
		// A 429 is about us. A 503 may be about one page, or about pages that are
		// broken on a host that a check has found well.
		if a.failure == nil && a.response.Status == http.StatusTooManyRequests {
			if p.widen(a, max(2*p.room, 2*delay, firstRoom)) {
				p.shutOut++
			}
			return
		}
		if !a.again && p.acquitted == 0 {
			p.widen(a, max(2*p.room, 2*delay, firstRoom))
		}
		p.failed(true)
	case isGatewayError(a):
		p.failed(true)
	case a.failure != nil:
		if a.failure.Retry {
			p.failed(false)
		}
	default:
		p.failures, p.acquitted, p.shutOut = 0, 0, 0
		if !a.stalled {
			p.answered(a)
		}
	}
}

// widen gives the host more room, once for all the requests that were in flight
// together, and reports whether it did.
func (p *pacer) widen(a answer, room time.Duration) bool {
	if a.began.Before(p.widenedAt) {
		return false
	}
	p.room, p.widenedAt = min(room, mostRoom), time.Now()
	return true
}

func (p *pacer) failed(refused bool) {
	p.failures++
	p.refusing = refused
	// Each acquittal doubles the streak that it takes to ask again.
	p.suspect = p.suspect || p.failures >= suspectStreak<<min(p.acquitted, 8)
}

func (p *pacer) answered(a answer) {
	if p.usual == 0 {
		p.usual = a.took
	}
	if a.took > max(3*p.usual, p.usual+slowMargin) {
		p.slow++
	} else {
		p.slow = 0
	}
	p.usual += (a.took - p.usual) / 32
	if p.slow >= slowStreak {
		p.widen(a, max(p.room, a.took*3/2)) // it counts from a request's start
	} else if p.room -= p.room / 4; p.room < leastRoom {
		p.room = 0
	}
}

// provedAlive notes that a check was answered.
func (p *pacer) provedAlive(delay time.Duration) {
	if p.suspect {
		p.suspect, p.failures = false, 0
		p.acquitted++
		p.room = min(p.room, max(2*delay, leastRoom))
	}
}

// retryAfter returns how long a refusal or a redirect asks us to wait.
func retryAfter(resp *trawl.Response) time.Duration {
	if resp == nil || resp.Status < 300 || resp.Status == http.StatusNotFound || resp.Status == http.StatusGone {
		return 0
	}
	value := strings.TrimSpace(resp.Header.Get("Retry-After"))
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The server's own clock says how far off its date is.
	if sent, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		return max(0, at.Sub(sent))
	}
	return max(0, time.Until(at))
}

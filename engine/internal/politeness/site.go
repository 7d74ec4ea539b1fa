package politeness

import (
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/robots"
)

// site is what this process has learned about an origin.
type site struct {
	sendClock
	freezes      freezeFilter
	origin, host string

	mu sync.Mutex
	pacer
	outage *outageState // set by siteTable.load
	// behindCache says that a cache has answered a probe.
	behindCache bool
	// probeRobots says that a page has answered its probe, and robots.txt is next.
	probeRobots bool

	rules      *robots.Rules // nil until robots.txt has been read
	rulesUntil time.Time

	// A check is a request for robots.txt, to get its rules or to see whether the host is up.
	checking     bool
	failedChecks int
	worker       string // the label that the last check asked for
	// trusted says that a trusted request is for the site, so its checks and probes are trusted too.
	trusted bool
	// While a site is given up, its pages fail with no request.
	givenUp      *trawl.Error
	givenUpUntil time.Time
	givenUpAfter int // good probes; one more, by any node, ends it
}

// markRecovered notes that the site has answered a probe. The caller holds s.mu.
func (s *site) markRecovered(delay time.Duration) {
	s.failedChecks, s.givenUp, s.consecutive429 = 0, nil, 0
	s.probeRobots = false
	s.needsProbe = true // whatever the reason for the probe was
	s.markHealthy(delay)
}

// trust notes that a trusted request is for the site. A check that was refused for the
// site's private address is then made again. The caller holds s.mu.
func (s *site) trust() {
	if s.trusted || s.checking {
		return
	}
	s.trusted = true
	if s.givenUp != nil && s.givenUp.Reason == trawl.ReasonPrivateAddress {
		s.givenUp = nil
	}
}

// pace returns the pacer's pace, with one request at a time while robots.txt fails.
// The caller holds s.mu.
func (s *site) pace() frontier.Pace {
	pace := s.pacer.pace()
	if s.failedChecks > 0 {
		pace.PerHost, pace.Why = 1, whyOutage
	}
	return pace
}

func (s *site) currentPace() frontier.Pace {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checking {
		return frontier.Pace{PerHost: 1, Delay: s.pace().Delay, Why: whyRobots}
	}
	return s.pace()
}

// recordAttempt records what a page's request says about its host.
func (s *site) recordAttempt(r *task.Route, a task.Attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if isOutage(a) {
		s.outage.Failed(&r.Failures)
		return
	}
	if a.Failure != nil && (a.Failure.Blameless || a.Failure.Reason == trawl.ReasonPrivateAddress) {
		return
	}
	r.Failures = task.Failures{}
	if a.Failure == nil && !task.IsTemporary(a.Response.Status) && r.Request.Purpose != trawl.ForLogin {
		target := probeTarget{URL: r.Request.URL, Secrets: r.Request.Secrets, Worker: r.Request.Worker}
		livePage := a.Response.File == "" && isLivePage(a.Response.Status, a.Response.Header)
		s.outage.Answered(target, a.Began, livePage)
	}
}

// refund gives a page back the attempts that an outage has cost it.
func (s *site) refund(t *task.Task) {
	if t.Failures.Count == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t.Result.Attempts -= s.outage.Refund(&t.Failures)
}

// mustProbe reports whether the host must prove to be up before r is sent. No page makes
// its last attempt while an outage could explain the others. The caller holds s.mu.
func (s *site) mustProbe(r *task.Route, lastAttempt bool) bool {
	if !s.outage.HasAnswered() {
		return false
	}
	return s.outage.Down() || s.needsProbe && s.maybeDown || lastAttempt && s.outage.MayExplain(r.Failures)
}

package politeness

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/session"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/web/failure"
	"github.com/trawl/trawl/internal/web/robots"
	"github.com/trawl/trawl/internal/web/weburl"
)

const (
	// RobotsToken is the name that trawl looks for in robots.txt.
	RobotsToken        = "trawl"
	robotsTTL          = 24 * time.Hour // RFC 9309, section 2.4
	maxRobotsRedirects = 5              // section 2.3.1.2
	// giveUpPeriod is how long a site stays given up. Pages that are found after
	// that cause one more check.
	giveUpPeriod = time.Minute
	// extraOutageChecks is how many more checks than a page has retries are made of
	// a site that was up, since more than one page depends on it.
	extraOutageChecks = 2
)

func robotsKey(s *site) string { return "robots/" + s.origin }

// privateRobotsKey has a value if the site's robots.txt came from a private address.
func privateRobotsKey(origin string) string { return "private robots/" + origin }

// robotsChecker fetches robots.txt, to get a site's rules or to see whether it is up.
type robotsChecker struct{ sites *siteTable }

// check uses a slot for the site's robots.txt, and puts the slot's page back. Each redirect
// waits for a slot of its own. It asks for the same worker as the page does, since others
// may not reach the site. It reports whether the site answered.
func (rc robotsChecker) check(ctx context.Context, slot frontier.Slot, s *site, worker string) bool {
	s.mu.Lock()
	s.worker = worker
	trusted := s.trusted
	s.mu.Unlock()
	home, _ := weburl.Parse(s.origin + "/robots.txt") // the origin is from a URL
	req := trawl.Request{URL: home.String(), Purpose: trawl.ForRobots, MaxBody: robots.MaxSize + 1, CutBody: true, Worker: worker}
	r := task.Route{URL: home, Trusted: trusted, Request: req}

	var last task.Attempt
	var lastURL weburl.URL
	releaseHop := func() {
		pace := rc.sites.get(lastURL).currentPace()
		rc.sites.Queue.Release(slot, frontier.Feedback{PutBack: true, Pace: pace, Sent: last.Sent})
	}
	_, _, err := session.FollowRedirects(&r, maxRobotsRedirects, func() (_ task.Attempt, err error) {
		if len(r.Chain) > 0 {
			last.Account.Close()
			releaseHop()
			slot, err = rc.sites.Queue.AcquireSlot(ctx, r.URL.HostPort())
			if err != nil {
				return task.Attempt{}, err
			}
		}
		lastURL = r.URL
		last = rc.sites.send(ctx, &r)
		return last, nil
	})
	if err != nil {
		if ctx.Err() == nil {
			rc.sites.Halt(err)
		}
		s.mu.Lock()
		s.checking = false
		s.mu.Unlock()
		return false
	}

	feedback, answered := rc.finishCheck(ctx, s, last)
	last.Account.Close()
	if lastURL.Origin() == s.origin {
		feedback.Sent = last.Sent
		rc.sites.Queue.Release(slot, feedback)
	} else {
		releaseHop()
		rc.sites.Queue.Release(frontier.Slot{Host: home.HostPort()}, feedback)
	}
	return answered
}

// finishCheck ends a check with its last answer, and returns the feedback for the site.
func (rc robotsChecker) finishCheck(ctx context.Context, s *site, a task.Attempt) (_ frontier.Feedback, answered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checking = false
	needRules := !rc.sites.Plan.Spider.IgnoreRobots && !time.Now().Before(s.rulesUntil)
	cause := a.Failure
	if cause == nil && task.IsTemporary(a.Response.Status) && (needRules || s.refusing && (isRefusal(a) || isGatewayError(a))) {
		cause = task.StatusError(a.Response.Status)
	}
	if cause == nil {
		if needRules {
			rc.saveRules(s, a.Response)
		}
		s.failedChecks, s.givenUp = 0, nil
		s.markHealthy(rc.sites.Plan.Limits.Delay)
		return frontier.Feedback{PutBack: true, Pace: s.pace()}, true
	}
	if a.OutOfTime {
		s.failedChecks++
	}
	if ctx.Err() != nil {
		return frontier.Feedback{PutBack: true, CutOff: true, Pace: s.pace()}, false
	}

	why, tries := whyRobots, rc.sites.Plan.Limits.Retries
	reason := &trawl.Error{Reason: reasonNoRobots, Err: cause}
	if s.needsProbe {
		why, reason.Reason = whyOutage, reasonUnreachable
		tries += extraOutageChecks
	}
	if a.Challenged {
		reason = &trawl.Error{Reason: reasonChallenging, Err: fmt.Errorf("robots.txt: %w", cause.Err)}
	}
	if failure.AffectsHost(cause) {
		reason = cause
	}
	if !cause.Blameless && cause.Reason != trawl.ReasonPrivateAddress {
		s.failedChecks++
	}
	feedback := frontier.Feedback{PutBack: true, Pace: frontier.Pace{PerHost: 1, Delay: s.crawlDelay, Why: why}, HoldWhy: why}
	if s.failedChecks > 0 {
		feedback.Pace.Why = whyOutage
	}
	permanent := !cause.Retry && !cause.Blocked && !cause.Blameless
	if permanent || s.failedChecks > tries {
		rc.sites.giveUp(s, reason, giveUpPeriod)
		feedback.Pace = frontier.Pace{}
	} else {
		feedback.Hold = max(backoff.After(s.failedChecks), rc.sites.holdFor(s, a))
	}
	return feedback, false
}

// saveRules applies the response for robots.txt and stores it. Anything
// but a 2xx means that there are no rules.
func (rc robotsChecker) saveRules(s *site, resp *trawl.Response) {
	var file []byte
	if resp.Status/100 == 2 {
		file = resp.Body
	}
	until := time.Now().Add(robotsTTL)
	rc.sites.setRules(s, file, until)
	if resp.Private {
		rc.sites.Queue.Save(privateRobotsKey(s.origin), []byte("1"))
	}
	expiry := binary.BigEndian.AppendUint64(nil, uint64(until.Unix()))
	rc.sites.Queue.Save(robotsKey(s), append(expiry, file...))
}

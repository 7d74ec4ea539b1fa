package engine

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
	failures "github.com/trawl/trawl/internal/web/failure"
	"github.com/trawl/trawl/internal/web/robots"
	"github.com/trawl/trawl/internal/web/weburl"
)

const (
	robotsToken        = "trawl"
	robotsLife         = 24 * time.Hour // RFC 9309, section 2.4
	maxRobotsRedirects = 5              // section 2.3.1.2
	// secondChance is how long a site stays given up. Pages that turn up after
	// that cause one more check.
	secondChance = time.Minute
	// outagePatience is how many more checks than a page has retries are spent on
	// a site that was alive, since more than one page is at stake.
	outagePatience = 2
)

func robotsKey(s *site) string { return "robots/" + s.origin }

// privateRobotsKey has a value if the site's robots.txt came from a private address.
func privateRobotsKey(s *site) string { return "private robots/" + s.origin }

// recallRules takes a site's robots.txt from the store, where an earlier process
// or another node may have left it.
func (c *crawl) recallRules(ctx context.Context, s *site) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.plan.IgnoreRobots || s.rules != nil {
		return nil
	}
	stored, err := c.queue.Load(context.WithoutCancel(ctx), robotsKey(s))
	if len(stored) >= 8 {
		c.setRules(s, stored[8:], time.Unix(int64(binary.BigEndian.Uint64(stored)), 0))
	}
	return err
}

// setRules puts a robots.txt in force. The caller holds s.mu.
func (c *crawl) setRules(s *site, file []byte, until time.Time) {
	s.rules, s.rulesUntil = robots.Parse(file, robotsToken), until
	c.sites.reweigh(s, len(file))
	if c.plan.identity.Replay != "" { // a replay makes no request to the site
		return
	}
	delay := s.rules.CrawlDelay
	if delay != s.crawlDelay && delay > c.plan.limits.Delay && delay >= time.Second {
		c.log.Info(fmt.Sprintf("robots.txt of %s sets a Crawl-delay of %v, so every 100 pages there take %v", s.origin, delay, 100*delay))
	}
	s.crawlDelay = delay
}

// check spends a turn on the site's robots.txt, and puts the turn's page back.
// Each redirect waits for a turn of its own. It asks for the same worker as the
// page does, since others may not reach the site. It reports whether the site answered.
func (c *crawl) check(ctx context.Context, turn frontier.Slot, s *site, worker string) (answered bool) {
	s.mu.Lock()
	s.worker = worker
	trusted := s.trusted
	s.mu.Unlock()
	home, _ := weburl.Parse(s.origin + "/robots.txt") // the origin is from a URL
	r := route{url: home, Trusted: trusted, Request: trawl.Request{URL: home.String(), Purpose: trawl.ForRobots, MaxBody: robots.MaxSize + 1, CutBody: true, Worker: worker}}
	for {
		at, a := r.url, c.ask(ctx, &r)
		redirected := a.failure == nil && isRedirect(a.response.Status) && len(r.Chain) < maxRobotsRedirects && r.follow(a.response) == nil
		var feedback frontier.Feedback
		if !redirected {
			feedback, answered = c.checked(ctx, s, a)
		}
		a.account.Close()
		if !redirected && at.Origin() == s.origin {
			feedback.Sent = a.sent
			c.queue.Release(turn, feedback)
			return answered
		}
		c.queue.Release(turn, frontier.Feedback{PutBack: true, Pace: c.sites.get(at).currentPace(), Sent: a.sent})
		if !redirected {
			c.queue.Release(frontier.Slot{Host: home.HostPort()}, feedback)
			return answered
		}
		var err error
		if turn, err = c.queue.AcquireSlot(ctx, r.url.HostPort()); err != nil {
			if ctx.Err() == nil {
				c.halt(err)
			}
			s.mu.Lock()
			s.checking = false
			s.mu.Unlock()
			return false
		}
	}
}

func (s *site) currentPace() frontier.Pace {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checking {
		return frontier.Pace{PerHost: 1, Delay: s.pace().Delay, Why: whyRobots}
	}
	return s.pace()
}

// checked ends a check with its last answer, and returns the feedback for the site.
func (c *crawl) checked(ctx context.Context, s *site, a answer) (_ frontier.Feedback, answered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checking = false
	needRules := !c.plan.IgnoreRobots && !time.Now().Before(s.rulesUntil)
	failure := a.failure
	if failure == nil && statusError(a.response.Status).Retry && (needRules || s.refusing && (isRefusal(a) || isGatewayError(a))) {
		failure = statusError(a.response.Status)
	}
	if failure == nil {
		if needRules {
			c.keepRules(s, a.response)
		}
		s.failedChecks, s.givenUp = 0, nil
		s.provedAlive(c.plan.limits.Delay)
		return frontier.Feedback{PutBack: true, Pace: s.pace()}, true
	}
	if a.outOfTime {
		s.failedChecks++
	}
	if ctx.Err() != nil {
		return frontier.Feedback{PutBack: true, CutOff: true, Pace: s.pace()}, false
	}

	why, tries := whyRobots, c.plan.limits.retries
	reason := &trawl.Error{Reason: reasonNoRobots, Err: failure}
	if s.suspect {
		why, tries, reason.Reason = whyOutage, tries+outagePatience, reasonUnreachable
	}
	if a.challenged {
		reason = &trawl.Error{Reason: reasonChallenging, Err: fmt.Errorf("robots.txt: %w", failure.Err)}
	}
	if failures.AffectsHost(failure) {
		reason = failure
	}
	if !failure.Blameless && failure.Reason != trawl.ReasonPrivateAddress {
		s.failedChecks++
	}
	feedback := frontier.Feedback{PutBack: true, Pace: frontier.Pace{PerHost: 1, Delay: s.crawlDelay, Why: why}, HoldWhy: why}
	if s.failedChecks > 0 {
		feedback.Pace.Why = whyOutage
	}
	if hopeless := !failure.Retry && !failure.Blocked && !failure.Blameless; hopeless || s.failedChecks > tries {
		c.giveUp(s, reason, secondChance)
		feedback.Pace = frontier.Pace{}
	} else {
		feedback.Hold = max(backoff.After(s.failedChecks), c.retryAfter(s, a))
	}
	return feedback, false
}

// keepRules puts the answer for robots.txt in force and in the store. Anything
// but a 2xx means that there are no rules.
func (c *crawl) keepRules(s *site, resp *trawl.Response) {
	var file []byte
	if resp.Status/100 == 2 {
		file = resp.Body
	}
	until := time.Now().Add(robotsLife)
	c.setRules(s, file, until)
	if resp.Private {
		c.queue.Save(privateRobotsKey(s), []byte("1"))
	}
	c.queue.Save(robotsKey(s), append(binary.BigEndian.AppendUint64(nil, uint64(until.Unix())), file...))
}

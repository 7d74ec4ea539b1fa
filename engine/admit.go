package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/outage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// checkPoll is how long a host rests when one of its pages finds a check under way.
const checkPoll = 50 * time.Millisecond

var (
	// errNotYet means that the page has been put back, to be leased again.
	errNotYet     = errors.New("not yet")
	errDisallowed = errors.New("robots.txt")
)

// admit returns nil if a turn may be spent on r. Otherwise it has released the
// turn, perhaps after spending it on robots.txt or a probe, and returns errNotYet,
// errDisallowed or the reason why the site was given up. r has failed so many attempts.
func (c *crawl) admit(ctx context.Context, turn frontier.Slot, s *site, r *route, attempts int) error {
	if err := c.loadSite(ctx, s); err != nil {
		c.halt(err)
		c.queue.Release(turn, frontier.Feedback{Unused: true, PutBack: true})
		return errNotYet
	}
	s.mu.Lock()
	if r.Trusted {
		s.trust()
	}
	now := time.Now()
	feedback := frontier.Feedback{Unused: true, Pace: s.pace()}
	var refusal error
	switch {
	case s.givenUp != nil && now.Before(s.givenUpUntil):
		refusal, feedback.Pace = s.givenUp, frontier.Pace{}
	case s.checking:
		refusal, feedback.PutBack = errNotYet, true
		feedback.Hold, feedback.HoldWhy = checkPoll, whyRobots
		if s.outage.Down() {
			feedback.HoldWhy = whyOutage
		}
	case c.plan.limits.maxOutage > 0 && s.needsProbe(r, attempts >= c.plan.limits.retries):
		s.checking = true
		s.mu.Unlock()
		c.probe(ctx, turn, s)
		return errNotYet
	case s.suspect || !c.plan.IgnoreRobots && !now.Before(s.rulesUntil):
		s.checking = true
		s.mu.Unlock()
		c.check(ctx, turn, s, r.Request.Worker)
		return errNotYet
	case s.rules != nil && !s.rules.Allows(r.url.Target()):
		refusal = errDisallowed
	}
	s.mu.Unlock()
	if refusal != nil {
		c.queue.Release(turn, feedback)
	}
	return refusal
}

// loadSite reads what an earlier process or another node has learnt about a site.
func (c *crawl) loadSite(ctx context.Context, s *site) error {
	return errors.Join(c.loadOutage(ctx, s), c.recallRules(ctx, s), c.recallLongWait(ctx, s))
}

func (c *crawl) loadOutage(ctx context.Context, s *site) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outage == nil {
		s.outage = outage.NewHost(c.queue, s.host)
	}
	err := s.outage.Load(context.WithoutCancel(ctx), c.peers != nil)
	if s.givenUp != nil && s.givenUpAfter != s.outage.GoodProbes() {
		s.clearTrouble(c.plan.limits.Delay)
	}
	return err
}

// conclude releases a turn that was spent on u, with what its answer says about
// the host. If the crawl itself cut the request off, it puts the page back,
// closes the answer and reports false.
func (c *crawl) conclude(ctx context.Context, turn frontier.Slot, u weburl.URL, a answer) bool {
	cutOff := a.failure != nil && ctx.Err() != nil && !a.outOfTime
	s := c.sites.get(u)
	s.mu.Lock()
	feedback := frontier.Feedback{PutBack: cutOff, CutOff: cutOff || a.outOfTime, Sent: a.sent}
	if !cutOff {
		if s.observe(a, c.plan.limits.Delay); s.shutOut >= shutOutStreak {
			c.giveUp(s, &trawl.Error{Reason: reasonRefusing, Err: fmt.Errorf("%d times HTTP 429 in a row", s.shutOut)}, secondChance)
		}
		feedback.Hold, feedback.HoldWhy = c.retryAfter(s, a), whyRetryAfter
	}
	feedback.Pace = s.pace()
	s.mu.Unlock()
	c.queue.Release(turn, feedback)
	if cutOff {
		a.account.Close()
	}
	return !cutOff
}

// retryAfter returns how long an answer asks the whole host to be left alone. A
// site that asks for longer than a night can spare is given up. The caller
// holds s.mu.
func (c *crawl) retryAfter(s *site, a answer) time.Duration {
	wait := a.retryAfter
	if wait > maxRetryAfter {
		c.giveUp(s, &trawl.Error{Reason: longWait, Err: fmt.Errorf("%v with a Retry-After of %v", a, wait.Round(time.Second))}, wait)
		if c.peers != nil {
			c.queue.Save(longWaitKey(s), s.givenUpUntil.AppendFormat(nil, time.RFC3339))
		}
		return 0
	}
	if wait >= 10*time.Second {
		c.log.Info(fmt.Sprintf("%s answered %v and asks for a wait of %v", s.origin, a, wait.Round(time.Second)))
	}
	return wait
}

const longWait = "host asks for a long wait"

func longWaitKey(s *site) string { return "wait/" + s.origin }

// recallLongWait gives up a site that has asked another node for a long wait.
func (c *crawl) recallLongWait(ctx context.Context, s *site) error {
	if c.peers == nil {
		return nil
	}
	stored, err := c.queue.Load(context.WithoutCancel(ctx), longWaitKey(s))
	var until time.Time
	if stored != nil && until.UnmarshalText(stored) == nil && time.Now().Before(until) {
		s.mu.Lock()
		defer s.mu.Unlock()
		c.giveUp(s, &trawl.Error{Reason: longWait, Err: fmt.Errorf("until %s", stored)}, time.Until(until))
	}
	return err
}

// giveUp fails the site's pages for a while. The caller holds s.mu.
func (c *crawl) giveUp(s *site, why *trawl.Error, d time.Duration) {
	if s.givenUp == nil {
		c.log.Warn(fmt.Sprintf("giving up on %s: %v", s.origin, why))
	}
	s.givenUp, s.givenUpUntil = why, time.Now().Add(d)
	if s.outage != nil {
		s.givenUpAfter = s.outage.GoodProbes()
	}
}

// Package politeness decides when a host may get a request. It obeys robots.txt, applies
// rate limits and backoff, and waits for hosts that are down.
//
// The store enforces the limits when it grants a slot. This package tells it what they are,
// with the feedback that releases each slot.
package politeness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/session"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/internal/web/robots"
	"github.com/trawl/trawl/internal/web/weburl"
)

// checkPoll is how long a host is held when one of its pages finds a check in progress.
const checkPoll = 50 * time.Millisecond

var (
	// ErrPutBack means that the page has been put back, to be leased again.
	ErrPutBack = errors.New("the page was put back")
	// ErrDisallowed means that robots.txt forbids the page. Its text is the stored reason.
	ErrDisallowed = errors.New("robots.txt")
)

// Config is what a Controller needs.
type Config struct {
	Plan   *plan.Plan
	Queue  frontier.Queue
	Client *session.Client
	Log    *slog.Logger
	// Shared says that other nodes may change what the queue stores about a host.
	Shared bool
	// Halt ends the run early.
	Halt func(error)
}

// Controller admits and sends a run's requests. It may be used concurrently.
type Controller struct {
	sites  *siteTable
	robots robotsChecker
	prober prober
}

// New returns the controller for a run.
func New(cfg Config) *Controller {
	sites := &siteTable{Config: cfg, byOrigin: cache.New[*site](siteMemory)}
	return &Controller{sites: sites, robots: robotsChecker{sites}, prober: prober{sites}}
}

// Permit allows one request to a site. It holds the slot.
type Permit struct {
	sites *siteTable
	site  *site
	slot  frontier.Slot
}

// Admit decides whether a slot may be used for r, which has failed so many attempts. If not,
// it releases the slot, perhaps after using it for robots.txt or a probe. The error is then
// ErrPutBack, ErrDisallowed or the reason why the site was given up.
func (c *Controller) Admit(ctx context.Context, slot frontier.Slot, r *task.Route, attempts int) (Permit, error) {
	s := c.sites.get(r.URL)
	return Permit{sites: c.sites, site: s, slot: slot}, c.admit(ctx, slot, s, r, attempts)
}

func (c *Controller) admit(ctx context.Context, slot frontier.Slot, s *site, r *task.Route, attempts int) error {
	if err := c.sites.load(ctx, s); err != nil {
		c.sites.Halt(err)
		c.sites.Queue.Release(slot, frontier.Feedback{Unused: true, PutBack: true})
		return ErrPutBack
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
		refusal, feedback.PutBack = ErrPutBack, true
		feedback.Hold, feedback.HoldWhy = checkPoll, whyRobots
		if s.outage.Down() {
			feedback.HoldWhy = whyOutage
		}
	case c.sites.Plan.Limits.MaxOutage > 0 && s.mustProbe(r, attempts >= c.sites.Plan.Limits.Retries):
		s.checking = true
		s.mu.Unlock()
		c.prober.probe(ctx, slot, s)
		return ErrPutBack
	case s.needsProbe || !c.sites.Plan.Spider.IgnoreRobots && !now.Before(s.rulesUntil):
		s.checking = true
		s.mu.Unlock()
		c.robots.check(ctx, slot, s, r.Request.Worker)
		return ErrPutBack
	case s.rules != nil && !s.rules.Allows(r.URL.Target()):
		refusal = ErrDisallowed
	}
	s.mu.Unlock()
	if refusal != nil {
		c.sites.Queue.Release(slot, feedback)
	}
	return refusal
}

// Fetch sends a page's request and releases the slot. It reports false if the run itself
// cancelled the request. The page has then been put back.
func (p Permit) Fetch(ctx context.Context, t *task.Task) (task.Attempt, bool) {
	p.site.refund(t)
	return p.send(ctx, &t.Route, t.Outgoing(), t.Lease.Attempts > 0)
}

// send sends outgoing, which is r or a copy, and records the outcome in r.
func (p Permit) send(ctx context.Context, r, outgoing *task.Route, isRetry bool) (task.Attempt, bool) {
	a := p.sites.send(ctx, outgoing)
	a.IsRetry = isRetry
	completed := p.sites.releaseSlot(ctx, p.slot, r.URL, a)
	if completed {
		p.site.recordAttempt(r, a)
	}
	return a, completed
}

// Send waits for a slot and makes one request that is not in the queue. The attempt's
// Account is already closed, and its body is a copy.
func (c *Controller) Send(ctx context.Context, r *task.Route, attempts int) (task.Attempt, error) {
	for {
		slot, err := c.sites.Queue.AcquireSlot(ctx, r.URL.HostPort())
		if err != nil {
			return task.Attempt{}, err
		}
		permit, err := c.Admit(ctx, slot, r, attempts)
		switch {
		case errors.Is(err, ErrPutBack):
			continue
		case errors.Is(err, ErrDisallowed):
			return task.Attempt{}, errors.New("robots.txt forbids it")
		case err != nil:
			return task.Attempt{}, err
		}
		a, completed := permit.send(ctx, r, r, false)
		if !completed {
			return a, cmp.Or(context.Cause(ctx), error(a.Failure))
		}
		if a.Response != nil {
			a.Response.Body = bytes.Clone(a.Response.Body)
		}
		a.Account.Close()
		return a, nil
	}
}

// ReportBlocked slows a host down because a parser has recognized its block page.
func (c *Controller) ReportBlocked(ctx context.Context, t *task.Task, blocked *trawl.Error) {
	a := task.Attempt{Failure: blocked, Began: t.Response.FetchedAt, IsRetry: t.Lease.Attempts > 0, Account: t.Account}
	c.sites.releaseSlot(ctx, frontier.Slot{Host: t.Lease.Host}, t.URL, a)
}

// ReleaseUnused releases the slot of a page that got its result without a request.
func (c *Controller) ReleaseUnused(t *task.Task) {
	pace := c.sites.get(t.URL).currentPace()
	c.sites.Queue.Release(t.Lease.Slot, frontier.Feedback{Unused: true, Pace: pace})
}

// PutBack returns a page for which no request was made, and keeps its host's pace.
func (c *Controller) PutBack(ctx context.Context, t *task.Task) {
	s := c.sites.get(t.URL)
	if err := c.sites.load(ctx, s); err != nil {
		c.sites.Halt(err)
	}
	c.sites.Queue.Release(t.Lease.Slot, frontier.Feedback{Unused: true, PutBack: true, Pace: s.currentPace()})
}

// Robots returns the robots.txt of a URL's site, or nil if it has not been read, and the
// site's pace.
func (c *Controller) Robots(u weburl.URL) (*robots.Rules, frontier.Pace) {
	s := c.sites.get(u)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rules, s.pace()
}

// RobotsIsPrivate reports whether the robots.txt of a URL's site came from a private address.
func (c *Controller) RobotsIsPrivate(ctx context.Context, u weburl.URL) (bool, error) {
	stored, err := c.sites.Queue.Load(ctx, privateRobotsKey(u.Origin()))
	return len(stored) > 0, err
}

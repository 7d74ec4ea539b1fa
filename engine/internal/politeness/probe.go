package politeness

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/web/weburl"
)

// prober finds out whether a host is down or only a page is broken.
//
// A probe is a GET of a URL that the host has answered in this run. If that fails too, the
// host is down. robots.txt alone is not enough, since a front server often answers it while
// the application behind it is down.
type prober struct{ sites *siteTable }

// probe uses a slot for a URL that the site has answered before, and puts the slot's page
// back. It reports whether the site serves pages. The caller has set s.checking.
func (p prober) probe(ctx context.Context, slot frontier.Slot, s *site) bool {
	r := s.probeRoute()
	a := p.sites.send(ctx, &r)
	defer a.Account.Close()

	s.mu.Lock()
	s.checking = false
	feedback := frontier.Feedback{PutBack: true, Sent: a.Sent}
	var serving bool
	switch {
	case a.Failure != nil && ctx.Err() != nil:
		feedback.CutOff = true
	case a.Failure != nil && a.Failure.Blameless:
		feedback.Hold, feedback.HoldWhy = backoff.After(1), whyBackOff
	case isOutage(a) || a.Failure == nil && a.Response.Status >= http.StatusInternalServerError:
		feedback.Hold, feedback.HoldWhy = p.probeFailed(s, a), whyOutage
	case a.Failure == nil && isCached(a.Response.Header) && !s.behindCache && !s.probeRobots:
		s.behindCache = true // that proves nothing, so the next slot probes again
		serving = true
	case a.Failure == nil && s.needsProbe && !s.probeRobots && !p.sites.Plan.Spider.IgnoreRobots:
		s.probeRobots = true // one page may be all that is up, so robots.txt must answer too
		feedback.Hold, feedback.HoldWhy = p.sites.holdFor(s, a), whyRetryAfter
		serving = a.Response.Status != http.StatusTooManyRequests
	default:
		p.probeAnswered(s)
		feedback.Hold, feedback.HoldWhy = p.sites.holdFor(s, a), whyRetryAfter
		serving = a.Failure == nil && a.Response.Status != http.StatusTooManyRequests
	}
	if s.givenUp == nil {
		feedback.Pace = s.pace()
	}
	s.mu.Unlock()
	p.sites.Queue.Release(slot, feedback)
	return serving
}

// probeRoute returns the request for a probe. It is a GET even if the page was not, so
// that nothing is submitted twice: a 405 shows as well as a 200 that the host is up.
func (s *site) probeRoute() (r task.Route) {
	s.mu.Lock()
	defer s.mu.Unlock()
	target := s.outage.Target()
	r.Trusted = s.trusted
	r.URL, _ = weburl.Parse(target.URL) // it has been fetched
	if s.probeRobots {
		r.URL, _ = r.URL.Resolve("/robots.txt")
	} else if s.behindCache {
		separator := "?"
		if r.URL.Query() != "" {
			separator = "&"
		}
		unique, err := weburl.Parse(target.URL + separator + "trawl-probe=" + strconv.FormatInt(time.Now().UnixMilli(), 10))
		if err == nil && (s.rules == nil || s.rules.Allows(unique.Target())) {
			r.URL = unique
		}
	}
	r.Request = trawl.Request{
		URL: r.URL.String(), Purpose: trawl.ForProbe, Secrets: target.Secrets, Worker: target.Worker,
		Header: http.Header{"Cache-Control": {"no-cache"}}, HTMLOnly: true,
	}
	return r
}

// probeFailed returns the time until the next probe, or gives the site up. The caller holds s.mu.
func (p prober) probeFailed(s *site, a task.Attempt) time.Duration {
	limit, wasDown := p.sites.Plan.Limits.MaxOutage, s.outage.Down()
	minWait := max(p.sites.holdFor(s, a), s.pace().Delay, p.sites.Plan.Limits.Delay)
	wait, again := s.outage.ProbeFailed(a.Began, minWait, limit)
	s.needsProbe, s.maybeDown = true, true
	if !again {
		p.sites.down.remove(s.host)
		p.sites.giveUp(s, &trawl.Error{Reason: reasonUnreachable, Err: fmt.Errorf("no answer for %v: %v", limit, a)}, giveUpPeriod)
		return 0
	}
	if !wasDown {
		p.sites.Log.Warn("waiting for a host that has stopped answering", slog.String("host", s.host), slog.String("error", a.String()), slog.Duration("limit", limit))
	}
	p.sites.down.add(s.host)
	return wait
}

// probeAnswered lets the site's pages go on. The caller holds s.mu.
func (p prober) probeAnswered(s *site) {
	if s.outage.Down() {
		p.sites.Log.Info("the host answers again", slog.String("host", s.host))
	}
	p.sites.down.remove(s.host)
	s.outage.ProbeAnswered()
	s.markRecovered(p.sites.Plan.Limits.Delay)
}

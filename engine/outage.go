package engine

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/outage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/web/failure"
	"github.com/trawl/trawl/internal/web/weburl"
)

// isOutage reports whether an answer is one that a host gives while it is down.
func isOutage(a answer) bool {
	if a.failure != nil {
		answered := a.failure.Blocked || failure.InBody(a.failure)
		return a.failure.Retry && !a.failure.Blameless && !answered
	}
	return outage.IsStatus(a.response.Status)
}

// noteAnswer records what a page's request says about its host.
func (s *site) noteAnswer(r *route, a answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if isOutage(a) {
		s.outage.Failed(&r.Failures)
		return
	}
	if a.failure != nil && (a.failure.Blameless || a.failure.Reason == trawl.ReasonPrivateAddress) {
		return
	}
	r.Failures = outage.Failures{}
	if a.failure == nil && !statusError(a.response.Status).Retry && r.Request.Purpose != trawl.ForLogin {
		target := outage.Target{URL: r.Request.URL, Secrets: r.Request.Secrets, Worker: r.Request.Worker}
		livePage := a.response.File == "" && outage.IsLivePage(a.response.Status, a.response.Header)
		s.outage.Answered(target, a.began, livePage)
	}
}

// refund gives a page back the attempts that an outage has cost it.
func (s *site) refund(t *task) {
	if t.Failures.Count == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t.result.Attempts -= s.outage.Refund(&t.Failures)
}

// needsProbe reports whether the host must prove to be up before r is sent. No page makes
// its last attempt while an outage could explain the others. The caller holds s.mu.
func (s *site) needsProbe(r *route, lastAttempt bool) bool {
	if !s.outage.HasAnswered() {
		return false
	}
	return s.outage.Down() || s.suspect && s.maybeDown || lastAttempt && s.outage.MayExplain(r.Failures)
}

// probe spends a turn on a URL that the site has answered before, and puts the turn's page
// back. It reports whether the site serves pages. The caller has set s.checking.
func (c *crawl) probe(ctx context.Context, turn frontier.Slot, s *site) bool {
	r := s.probeRoute()
	a := c.ask(ctx, &r)
	defer a.account.Close()

	s.mu.Lock()
	s.checking = false
	feedback := frontier.Feedback{PutBack: true, Sent: a.sent}
	var serving bool
	switch {
	case a.failure != nil && ctx.Err() != nil:
		feedback.CutOff = true
	case a.failure != nil && a.failure.Blameless:
		feedback.Hold, feedback.HoldWhy = backoff.After(1), whyBackOff
	case isOutage(a) || a.failure == nil && a.response.Status >= http.StatusInternalServerError:
		feedback.Hold, feedback.HoldWhy = c.probeFailed(s, a), whyOutage
	case a.failure == nil && outage.IsCached(a.response.Header) && !s.behindCache && !s.probeRobots:
		s.behindCache = true // that proves nothing, so the next turn probes again
		serving = true
	case a.failure == nil && s.suspect && !s.probeRobots && !c.plan.IgnoreRobots:
		s.probeRobots = true // one page may be all that is up, so robots.txt must answer too
		feedback.Hold, feedback.HoldWhy = c.retryAfter(s, a), whyRetryAfter
		serving = a.response.Status != http.StatusTooManyRequests
	default:
		c.probeAnswered(s)
		feedback.Hold, feedback.HoldWhy = c.retryAfter(s, a), whyRetryAfter
		serving = a.failure == nil && a.response.Status != http.StatusTooManyRequests
	}
	if s.givenUp == nil {
		feedback.Pace = s.pace()
	}
	s.mu.Unlock()
	c.queue.Release(turn, feedback)
	return serving
}

// probeRoute returns the request for a probe. It is a GET even if the page was not, so
// that nothing is submitted twice: a 405 shows as well as a 200 that the host is up.
func (s *site) probeRoute() (r route) {
	s.mu.Lock()
	defer s.mu.Unlock()
	target := s.outage.Target()
	r.Trusted = s.trusted
	r.url, _ = weburl.Parse(target.URL) // it has been fetched
	if s.probeRobots {
		r.url, _ = r.url.Resolve("/robots.txt")
	} else if s.behindCache {
		separator := "?"
		if r.url.Query() != "" {
			separator = "&"
		}
		unique, err := weburl.Parse(target.URL + separator + "trawl-probe=" + strconv.FormatInt(time.Now().UnixMilli(), 10))
		if err == nil && (s.rules == nil || s.rules.Allows(unique.Target())) {
			r.url = unique
		}
	}
	r.Request = trawl.Request{
		URL: r.url.String(), Purpose: trawl.ForProbe, Secrets: target.Secrets, Worker: target.Worker,
		Header: http.Header{"Cache-Control": {"no-cache"}}, HTMLOnly: true,
	}
	return r
}

// probeFailed returns the time until the next probe, or gives the site up. The caller holds s.mu.
func (c *crawl) probeFailed(s *site, a answer) time.Duration {
	limit, wasDown := c.plan.limits.maxOutage, s.outage.Down()
	minWait := max(c.retryAfter(s, a), s.pace().Delay, c.plan.limits.Delay)
	wait, again := s.outage.ProbeFailed(a.began, minWait, limit)
	s.suspect, s.maybeDown = true, true
	if !again {
		c.sites.down.remove(s.host)
		c.giveUp(s, &trawl.Error{Reason: reasonUnreachable, Err: fmt.Errorf("no answer for %v: %v", limit, a)}, secondChance)
		return 0
	}
	if !wasDown {
		c.log.Warn("waiting for a host that has stopped answering", slog.String("host", s.host), slog.String("error", a.String()), slog.Duration("limit", limit))
	}
	c.sites.down.add(s.host)
	return wait
}

// probeAnswered lets the site's pages go on. The caller holds s.mu.
func (c *crawl) probeAnswered(s *site) {
	if s.outage.Down() {
		c.log.Info("the host answers again", slog.String("host", s.host))
	}
	c.sites.down.remove(s.host)
	s.outage.ProbeAnswered()
	s.clearTrouble(c.plan.limits.Delay)
}

// hostSet is a set of hosts. The zero value is ready.
type hostSet struct {
	mu    sync.Mutex
	hosts map[string]bool
}

func (set *hostSet) add(host string) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.hosts == nil {
		set.hosts = map[string]bool{}
	}
	set.hosts[host] = true
}

func (set *hostSet) remove(host string) {
	set.mu.Lock()
	defer set.mu.Unlock()
	delete(set.hosts, host)
}

func (set *hostSet) sorted() []string {
	set.mu.Lock()
	defer set.mu.Unlock()
	return slices.Sorted(maps.Keys(set.hosts))
}

// waits returns the first of the hosts that are waited for, and how many there are. Those
// that are down come first. The store does not list one whose only page is out for a probe.
func (c *crawl) waits(ctx context.Context) ([]Wait, int, error) {
	listed, total, err := c.queue.Waits(ctx, shownWaits)
	if err != nil {
		return nil, 0, err
	}
	for _, host := range c.sites.down.sorted() {
		if total < shownWaits && !slices.ContainsFunc(listed, func(w frontier.Wait) bool { return w.Host == host }) {
			listed = append(listed, frontier.Wait{Host: host, Why: whyOutage})
			total++
		}
	}
	var down, others []Wait
	for _, w := range listed {
		wait := Wait{Host: w.Host, Why: w.Why, Seconds: w.Pace.Seconds()}
		if w.Why == whyOutage {
			wait.OutageLeft = c.outageLeft(ctx, w.Host).Seconds()
		}
		if wait.OutageLeft > 0 {
			down = append(down, wait)
		} else {
			others = append(others, wait)
		}
	}
	return append(down, others...), total, nil
}

// outageLeft returns how much longer a host will be waited for, whichever node probes it.
func (c *crawl) outageLeft(ctx context.Context, host string) time.Duration {
	h := outage.NewHost(c.queue, host)
	if err := h.Load(ctx, false); err != nil || !h.Down() { // the loop meets the error too
		c.sites.down.remove(host)
		return 0
	}
	return max(0, time.Until(h.Deadline(c.plan.limits.maxOutage)))
}

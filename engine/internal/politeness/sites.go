package politeness

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/internal/limits/hostdelay"
	"github.com/trawl/trawl/internal/web/robots"
	"github.com/trawl/trawl/internal/web/weburl"
)

// siteMemory bounds what is remembered of sites. One that is forgotten has its
// robots.txt read again from the store.
const siteMemory = 64 << 20

const siteWeight = 1000

// siteTable has the state of each site. It keeps that in step with the store and with the
// outcome of each request.
type siteTable struct {
	Config
	mu       sync.Mutex
	byOrigin *cache.Map[*site]
	down     hostSet // the hosts that this process has found down
}

func (t *siteTable) get(u weburl.URL) *site {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, ok := t.byOrigin.Get(u.Origin())
	if !ok {
		s = &site{origin: u.Origin(), host: u.HostPort()}
		t.byOrigin.Put(s.origin, s, siteWeight)
	}
	return s
}

// reweigh updates a site's share of the memory for a robots.txt of size bytes.
func (t *siteTable) reweigh(s *site, size int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byOrigin.Put(s.origin, s, siteWeight+3*size)
}

// load reads what an earlier process or another node has learned about a site.
func (t *siteTable) load(ctx context.Context, s *site) error {
	return errors.Join(t.loadOutage(ctx, s), t.loadRules(ctx, s), t.loadLongWait(ctx, s))
}

func (t *siteTable) loadOutage(ctx context.Context, s *site) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outage == nil {
		s.outage = newOutageState(t.Queue, s.host)
	}
	err := s.outage.Load(context.WithoutCancel(ctx), t.Shared)
	if s.givenUp != nil && s.givenUpAfter != s.outage.GoodProbes() {
		s.markRecovered(t.Plan.Limits.Delay)
	}
	return err
}

// loadRules takes a site's robots.txt from the store, where an earlier process
// or another node may have left it.
func (t *siteTable) loadRules(ctx context.Context, s *site) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.Plan.Spider.IgnoreRobots || s.rules != nil {
		return nil
	}
	stored, err := t.Queue.Load(context.WithoutCancel(ctx), robotsKey(s))
	if len(stored) >= 8 {
		t.setRules(s, stored[8:], time.Unix(int64(binary.BigEndian.Uint64(stored)), 0))
	}
	return err
}

// setRules applies a robots.txt to a site. The caller holds s.mu.
func (t *siteTable) setRules(s *site, file []byte, until time.Time) {
	s.rules, s.rulesUntil = robots.Parse(file, RobotsToken), until
	t.reweigh(s, len(file))
	if t.Plan.Identity.Replay != "" { // a replay makes no request to the site
		return
	}
	delay := s.rules.CrawlDelay
	if delay != s.crawlDelay && delay > t.Plan.Limits.Delay && delay >= time.Second {
		t.Log.Info("robots.txt sets a Crawl-delay", slog.String("site", s.origin), slog.Duration("delay", delay), slog.Duration("per_100_pages", 100*delay))
	}
	s.crawlDelay = delay
}

// send makes one request, in a slot that the caller holds.
func (t *siteTable) send(ctx context.Context, r *task.Route) task.Attempt {
	s := t.get(r.URL)
	s.waitForDelay(ctx, t.Plan.Limits.Delay)
	if len(r.Request.Actions) > 0 {
		ctx = hostdelay.With(ctx, t.Queue)
	}
	traced, sentAt := s.traceSend(ctx)
	a := t.Client.Send(traced, r, max(t.Plan.Limits.Delay, s.currentPace().Delay))
	a.Sent = sentAt()
	s.freezes.reclassify(&a)
	if t.Log.Enabled(ctx, slog.LevelDebug) {
		t.Log.Debug("fetched", "url", r.Request.URL, "result", a.String(), "took", a.Took.Round(10*time.Microsecond))
	}
	return a
}

// releaseSlot releases a slot that was used for u, with what the attempt says about the host.
// If the run itself cancelled the request, it puts the page back, closes the attempt's
// account and reports false.
func (t *siteTable) releaseSlot(ctx context.Context, slot frontier.Slot, u weburl.URL, a task.Attempt) bool {
	cancelled := a.Failure != nil && ctx.Err() != nil && !a.OutOfTime
	s := t.get(u)
	s.mu.Lock()
	feedback := frontier.Feedback{PutBack: cancelled, CutOff: cancelled || a.OutOfTime, Sent: a.Sent}
	if !cancelled {
		s.observe(a, t.Plan.Limits.Delay)
		if s.consecutive429 >= max429Streak {
			t.giveUp(s, &trawl.Error{Reason: reasonRefusing, Err: fmt.Errorf("%d times HTTP 429 in a row", s.consecutive429)}, giveUpPeriod)
		}
		feedback.Hold, feedback.HoldWhy = t.holdFor(s, a), whyRetryAfter
	}
	feedback.Pace = s.pace()
	s.mu.Unlock()
	t.Queue.Release(slot, feedback)
	if cancelled {
		a.Account.Close()
	}
	return !cancelled
}

// holdFor returns how long a response asks that its host gets no request. A site that asks
// for more than maxRetryAfter is given up. The caller holds s.mu.
func (t *siteTable) holdFor(s *site, a task.Attempt) time.Duration {
	wait := a.RetryAfter
	if wait > maxRetryAfter {
		t.giveUp(s, &trawl.Error{Reason: reasonLongWait, Err: fmt.Errorf("%v with a Retry-After of %v", a, wait.Round(time.Second))}, wait)
		if t.Shared {
			t.Queue.Save(longWaitKey(s), s.givenUpUntil.AppendFormat(nil, time.RFC3339))
		}
		return 0
	}
	if wait >= 10*time.Second {
		t.Log.Info("the host asks for a wait", slog.String("site", s.origin), slog.String("response", a.String()), slog.Duration("wait", wait.Round(time.Second)))
	}
	return wait
}

const reasonLongWait = "host asks for a long wait"

func longWaitKey(s *site) string { return "wait/" + s.origin }

// loadLongWait gives up a site that has asked another node for a long wait.
func (t *siteTable) loadLongWait(ctx context.Context, s *site) error {
	if !t.Shared {
		return nil
	}
	stored, err := t.Queue.Load(context.WithoutCancel(ctx), longWaitKey(s))
	if stored == nil {
		return err
	}
	until, errParse := time.Parse(time.RFC3339, string(stored))
	if errParse == nil && time.Now().Before(until) {
		s.mu.Lock()
		defer s.mu.Unlock()
		t.giveUp(s, &trawl.Error{Reason: reasonLongWait, Err: fmt.Errorf("until %s", stored)}, time.Until(until))
	}
	return err
}

// giveUp fails the site's pages for a while. The caller holds s.mu.
func (t *siteTable) giveUp(s *site, why *trawl.Error, d time.Duration) {
	if s.givenUp == nil {
		t.Log.Warn("giving up on a host", slog.String("site", s.origin), slog.Any("error", why))
	}
	s.givenUp, s.givenUpUntil = why, time.Now().Add(d)
	if s.outage != nil {
		s.givenUpAfter = s.outage.GoodProbes()
	}
}

package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// The reasons of pages that failed because their host was given up. A host that has asked
// for a long wait is not among them, since it must be left alone.
const (
	reasonUnreachable = "host unreachable"
	reasonNoRobots    = "robots.txt unavailable"
	reasonRefusing    = "host refuses every request"
	reasonChallenging = "host blocked by a challenge"
)

var givenUpReasons = []string{reasonUnreachable, reasonNoRobots, reasonRefusing, reasonChallenging}

// lastProbe gives each host that was given up one more chance before the run ends. It finds
// them by their pages in the store, so it does not matter which process gave them up.
type lastProbe struct {
	crawl  *crawl
	probed map[string]bool // by origin
}

// leaseAll is lease, repeated for as long as hosts come back. Only a run's owner probes them.
func (c *crawl) leaseAll(ctx context.Context, start func(frontier.Lease)) error {
	last := lastProbe{crawl: c, probed: map[string]bool{}}
	for {
		end := c.lease(ctx, start)
		if !errors.Is(end, frontier.ErrDrained) || c.plan.limits.Joined {
			return end
		}
		requeued, err := last.run(ctx)
		if requeued == 0 || err != nil {
			return cmp.Or(context.Cause(ctx), err, end)
		}
	}
}

// run returns how many pages it has queued again.
func (l *lastProbe) run(ctx context.Context) (int64, error) {
	c := l.crawl
	sites, err := l.givenUp(ctx)
	if err != nil || len(sites) == 0 {
		return 0, err
	}
	c.barrier.pass(ctx) // a paused run makes no request
	back, err := l.probeAll(ctx, sites)
	if err != nil || len(back) == 0 {
		return 0, err
	}
	requeued, err := c.queue.Requeue(context.WithoutCancel(ctx), func(p frontier.Page) bool {
		u, err := lastURL(p)
		return err == nil && back[u.Origin()]
	})
	if err != nil {
		return 0, err
	}
	c.log.Info("hosts that were given up answer again, so their pages are queued again", slog.Int("hosts", len(back)), slog.Int64("pages", requeued))
	return requeued, l.inviteAgain(ctx)
}

func lastURL(p frontier.Page) (weburl.URL, error) { return weburl.Parse(cmp.Or(p.Final, p.URL)) }

// givenUp returns a URL of each site that was given up and has not had its last probe.
func (l *lastProbe) givenUp(ctx context.Context) (sites []weburl.URL, err error) {
	run := l.crawl.run
	info, err := run.Info(ctx)
	if err != nil {
		return nil, err
	}
	failed := info.Reasons[frontier.PageFailed]
	anyGivenUp := slices.ContainsFunc(givenUpReasons, func(reason string) bool { return failed[reason] > 0 })
	// A run in which nothing answered has only just asked, and should fail soon.
	if !anyGivenUp || info.Pages[frontier.PageDone] == 0 {
		return nil, nil
	}
	for position := ""; ; {
		var pages []frontier.Page
		pages, position, err = run.Pages(ctx, frontier.PageFailed, position, 1000)
		if err != nil {
			return nil, err
		}
		for _, p := range pages {
			u, err := lastURL(p)
			if err == nil && slices.Contains(givenUpReasons, p.Reason) && !l.probed[u.Origin()] {
				l.probed[u.Origin()] = true
				sites = append(sites, u)
			}
		}
		if position == "" {
			return sites, nil
		}
	}
}

// probeAll returns the origins that answer.
func (l *lastProbe) probeAll(ctx context.Context, sites []weburl.URL) (map[string]bool, error) {
	var mu sync.Mutex
	back := map[string]bool{}
	group, probing := errgroup.WithContext(ctx)
	group.SetLimit(l.crawl.plan.limits.concurrency)
	for _, u := range sites {
		group.Go(func() error {
			answers, err := l.probe(probing, u)
			if answers {
				mu.Lock()
				defer mu.Unlock()
				back[u.Origin()] = true
			}
			return err
		})
	}
	return back, group.Wait()
}

func (l *lastProbe) probe(ctx context.Context, u weburl.URL) (answers bool, err error) {
	c := l.crawl
	s := c.sites.get(u)
	if err := c.loadSite(ctx, s); err != nil {
		return false, err
	}
	if err := c.share.acquire(ctx); err != nil {
		return false, err
	}
	defer c.share.release()
	turn, err := c.queue.AcquireSlot(ctx, s.host)
	if err != nil {
		return false, err
	}
	s.mu.Lock()
	s.checking, s.refusing = true, true // so that a 429 or 503 is no sign of life
	hasAnswered, worker := s.outage.HasAnswered(), s.worker
	s.mu.Unlock()
	if hasAnswered {
		answers = c.probe(ctx, turn, s)
	} else {
		answers = c.check(ctx, turn, s, worker)
	}
	if answers {
		s.mu.Lock()
		defer s.mu.Unlock()
		c.probeAnswered(s) // which tells other nodes
	}
	return answers, nil
}

// inviteAgain brings back the nodes that left when the queue was drained.
func (l *lastProbe) inviteAgain(ctx context.Context) error {
	if l.crawl.peers == nil {
		return nil
	}
	inv, err := readInvitation(ctx, l.crawl.run)
	if err != nil {
		return err
	}
	inv.ID = rand.Text()
	raw, err := json.Marshal(inv)
	if err != nil {
		return err
	}
	return l.crawl.run.Put(ctx, invitationKey, raw)
}

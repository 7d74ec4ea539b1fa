package politeness

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// The reasons of pages that failed because their host was given up. A host that has asked
// for a long wait is not among them, since it must get no request.
const (
	reasonUnreachable = "host unreachable"
	reasonNoRobots    = "robots.txt unavailable"
	reasonRefusing    = "host refuses every request"
	reasonChallenging = "host blocked by a challenge"
)

var givenUpReasons = []string{reasonUnreachable, reasonNoRobots, reasonRefusing, reasonChallenging}

// LastProbe probes each host that was given up once more before the run ends. It finds
// them by their pages in the store, so it does not matter which process gave them up.
type LastProbe struct {
	sites   *siteTable
	run     frontier.Run
	share   *flow.Share
	barrier *flow.Barrier
	probed  map[string]bool // by origin
}

// NewLastProbe returns the last probe for a run.
func (c *Controller) NewLastProbe(run frontier.Run, share *flow.Share, barrier *flow.Barrier) *LastProbe {
	return &LastProbe{sites: c.sites, run: run, share: share, barrier: barrier, probed: map[string]bool{}}
}

// Run queues the pages of the hosts that are up again, and returns how many there are.
func (l *LastProbe) Run(ctx context.Context) (int64, error) {
	urls, err := l.givenUp(ctx)
	if err != nil || len(urls) == 0 {
		return 0, err
	}
	l.barrier.Wait(ctx) // a paused run makes no request
	back, err := l.probeAll(ctx, urls)
	if err != nil || len(back) == 0 {
		return 0, err
	}
	requeued, err := l.sites.Queue.Requeue(context.WithoutCancel(ctx), func(p frontier.Page) bool {
		u, err := lastURL(p)
		return err == nil && back[u.Origin()]
	})
	if err != nil {
		return 0, err
	}
	l.sites.Log.Info("hosts that were given up answer again, so their pages are queued again", slog.Int("hosts", len(back)), slog.Int64("pages", requeued))
	return requeued, nil
}

func lastURL(p frontier.Page) (weburl.URL, error) { return weburl.Parse(cmp.Or(p.Final, p.URL)) }

// givenUp returns a URL of each site that was given up and has not had its last probe.
func (l *LastProbe) givenUp(ctx context.Context) (urls []weburl.URL, err error) {
	info, err := l.run.Info(ctx)
	if err != nil {
		return nil, err
	}
	failed := info.Reasons[frontier.PageFailed]
	anyGivenUp := slices.ContainsFunc(givenUpReasons, func(reason string) bool { return failed[reason] > 0 })
	// If no page is done, the hosts were tried a moment ago, and the run should fail soon.
	if !anyGivenUp || info.Pages[frontier.PageDone] == 0 {
		return nil, nil
	}
	for position := ""; ; {
		var pages []frontier.Page
		pages, position, err = l.run.Pages(ctx, frontier.PageFailed, position, 1000)
		if err != nil {
			return nil, err
		}
		for _, p := range pages {
			u, err := lastURL(p)
			if err == nil && slices.Contains(givenUpReasons, p.Reason) && !l.probed[u.Origin()] {
				l.probed[u.Origin()] = true
				urls = append(urls, u)
			}
		}
		if position == "" {
			return urls, nil
		}
	}
}

// probeAll returns the origins that answer.
func (l *LastProbe) probeAll(ctx context.Context, urls []weburl.URL) (map[string]bool, error) {
	var mu sync.Mutex
	back := map[string]bool{}
	group, probing := errgroup.WithContext(ctx)
	group.SetLimit(l.sites.Plan.Limits.Concurrency)
	for _, u := range urls {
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

func (l *LastProbe) probe(ctx context.Context, u weburl.URL) (answers bool, err error) {
	s := l.sites.get(u)
	if err := l.sites.load(ctx, s); err != nil {
		return false, err
	}
	if err := l.share.Acquire(ctx); err != nil {
		return false, err
	}
	defer l.share.Release()
	slot, err := l.sites.Queue.AcquireSlot(ctx, s.host)
	if err != nil {
		return false, err
	}
	s.mu.Lock()
	s.checking, s.refusing = true, true // so that a 429 or 503 does not count as an answer
	hasAnswered, worker := s.outage.HasAnswered(), s.worker
	s.mu.Unlock()
	if hasAnswered {
		answers = prober{l.sites}.probe(ctx, slot, s)
	} else {
		answers = robotsChecker{l.sites}.check(ctx, slot, s, worker)
	}
	if answers {
		s.mu.Lock()
		defer s.mu.Unlock()
		prober{l.sites}.probeAnswered(s) // which tells other nodes
	}
	return answers, nil
}

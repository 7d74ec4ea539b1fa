package sqlite

import (
	"cmp"
	"container/heap"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// atMaxPages reports whether MaxPages leaves no room for another fresh page.
func (q *queue) atMaxPages() bool { return q.policy.MaxPages > 0 && q.tried >= q.policy.MaxPages }

// refund gives back a page's share of MaxPages.
func (q *queue) refund(p *page) {
	if p.Aux {
		return
	}
	wasAtMaxPages := q.atMaxPages()
	if q.tried--; wasAtMaxPages {
		for _, l := range q.lanes {
			l.schedule()
		}
	}
}

func (q *queue) Lease(ctx context.Context, limit int) ([]frontier.Lease, error) {
	for ctx.Err() == nil {
		q.hosts.mu.Lock()
		q.lastLease = time.Now()
		leases, unread := q.grant(limit, q.lastLease)
		findHosts := q.overflow && len(q.lanes) < maxLanes*9/10 && !q.atMaxPages()
		drained, wakeAt := q.drained(), q.nextEvent()
		changed, sharingErr := q.changed.Next(), q.hosts.failure
		q.hosts.mu.Unlock()

		var err error
		switch {
		case len(leases) > 0:
			return leases, nil
		case findHosts:
			err = q.findHosts()
		case unread != nil:
			err = q.read(unread)
		case drained:
			return nil, frontier.ErrDrained
		case sharingErr != nil:
			err = sharingErr
		default:
			q.sleepers.Add(1)
			frontier.Sleep(ctx, changed, wakeAt)
			q.sleepers.Add(-1)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// grant leases what is ready. It stops at a lane that is next but whose
// next page has yet to be read, and returns that lane.
func (q *queue) grant(limit int, now time.Time) (leases []frontier.Lease, unread *lane) {
	for len(q.waiting) > 0 && !q.waiting[0].due.After(now) {
		p := heap.Pop(&q.waiting).(*page)
		l := q.lane(p.Host, now)
		l.underway = append(l.underway, p)
		l.host.reschedule()
	}
	for len(leases) < limit && len(q.ready) > 0 {
		l := q.ready[0]
		if !l.hasWork() { // MaxPages has been reached since it was scheduled
			l.schedule()
			continue
		}
		if l.at.After(now) {
			break
		}
		p := l.take()
		if p == nil {
			return leases, l
		}
		if !p.underway && !p.Aux {
			q.tried++
		}
		p.Slot = q.hosts.startSlot(l.host, now)
		q.leased[p.Token], q.slots[p.Token] = p, slot{lane: l}
		l.users++
		l.host.reschedule()
		leases = append(leases, p.Lease)
	}
	return leases, nil
}

func (q *queue) drained() bool {
	if len(q.leased) > 0 || len(q.waiting) > 0 || q.overflow && !q.atMaxPages() {
		return false
	}
	for _, l := range q.lanes {
		if l.hasWork() {
			return false
		}
	}
	return true
}

// nextEvent returns when time alone makes a lease possible, or zero.
func (q *queue) nextEvent() (at time.Time) {
	if len(q.ready) > 0 {
		at = q.ready[0].at
	}
	if len(q.waiting) > 0 && (len(q.ready) == 0 || q.waiting[0].due.Before(at)) {
		at = q.waiting[0].due
	}
	return at
}

// read fills a lane from the database. The writer's lock keeps commits out, so
// what it reads is still true when it is done.
func (q *queue) read(l *lane) error {
	q.w.mu.Lock()
	defer q.w.mu.Unlock()
	q.hosts.mu.Lock()
	want := min(q.readAhead(), maxLaneRead) + l.users // leased pages are still fresh in the database
	q.hosts.mu.Unlock()

	var pages []*page
	err := q.w.each(func(rows *sql.Rows) error {
		p := &page{}
		p.Host = l.host.name
		pages = append(pages, p)
		return scanPage(rows, p)
	}, "SELECT "+pageColumns+` FROM pages p INDEXED BY pages_fresh WHERE run = ? AND host = ? AND state = 0
		ORDER BY aux DESC, priority DESC, id LIMIT ?`, q.id, l.host.name, want)
	if err != nil {
		return failure("reading", q.store.path, err)
	}

	q.hosts.mu.Lock()
	defer q.hosts.mu.Unlock()
	if q.lanes[l.host.name] != l {
		return nil // another reader emptied it first
	}
	l.more = len(pages) == want
	if l.users > 0 {
		out := make(map[int64]bool, len(q.leased))
		for _, p := range q.leased {
			out[p.id] = true
		}
		pages = slices.DeleteFunc(pages, func(p *page) bool { return out[p.id] })
	}
	l.fresh = pages
	q.settle(l, time.Now())
	return nil
}

// findHosts opens lanes for the hosts that have fresh pages, until there is no
// more room or it has been round them all. Each costs one step in an index.
func (q *queue) findHosts() error {
	q.w.mu.Lock()
	defer q.w.mu.Unlock()
	for whole := q.scanned == ""; ; {
		var name string
		err := q.w.each(into(&name), "SELECT host FROM pages INDEXED BY pages_fresh WHERE run = ? AND host > ? AND state = 0 ORDER BY host LIMIT 1", q.id, q.scanned)
		if err != nil {
			return failure("reading", q.store.path, err)
		}
		q.scanned = name
		q.hosts.mu.Lock()
		if name != "" {
			q.lane(name, time.Now()).host.reschedule()
		} else if whole {
			q.overflow = false
		}
		enough := !q.overflow || len(q.lanes) >= maxLanes
		q.hosts.mu.Unlock()
		if enough {
			return nil
		}
		whole = whole || name == ""
	}
}

func (q *queue) Release(t frontier.Slot, feedback frontier.Feedback) {
	q.hosts.mu.Lock()
	defer q.hosts.mu.Unlock()
	out, ok := q.slots[t.Token]
	if !ok && t.Token != 0 {
		return
	}
	now := time.Now()
	l := q.lane(t.Host, now)
	if ok {
		delete(q.slots, t.Token)
		l.host.endSlot(t.Token, feedback)
	}
	l.pace = feedback.Pace
	q.hosts.holdUntil(l.host, now.Add(feedback.Hold), feedback.HoldWhy, now)
	if l.pace.Delay >= minStoredHold { // a restart must not cut a Crawl-delay short
		q.hosts.holdUntil(l.host, l.host.lastStart.Add(l.pace.Delay), l.pace.Why, now)
	}
	if out.standalone {
		l.users--
	} else if p := q.leased[t.Token]; p != nil && feedback.PutBack {
		delete(q.leased, t.Token)
		l.users--
		if p.underway {
			l.underway = slices.Insert(l.underway, 0, p)
		} else {
			l.offer(p)
			q.refund(p)
		}
	}
	q.settle(l, now)
}

func (q *queue) Waits(_ context.Context, limit int) ([]frontier.Wait, int, error) {
	q.hosts.mu.Lock()
	var waits []frontier.Wait
	now := time.Now()
	for _, l := range q.lanes {
		if wait, ok := l.wait(now); ok {
			waits = append(waits, wait)
		}
	}
	q.hosts.mu.Unlock()
	slices.SortFunc(waits, func(a, b frontier.Wait) int { return cmp.Or(cmp.Compare(b.Pace, a.Pace), cmp.Compare(a.Host, b.Host)) })
	return waits[:min(limit, len(waits))], len(waits), nil
}

// wait says what holds the lane back, if anything does.
func (l *lane) wait(now time.Time) (frontier.Wait, bool) {
	h := l.host
	at, open := h.opens()
	_, delay := h.limits()
	wait := frontier.Wait{Host: h.name, Why: frontier.WaitDelay, Pace: delay}
	switch {
	case !l.hasWork() || open && !at.After(now):
		return wait, false
	case h.hold.until.After(now) && h.hold.until.After(h.lastStart.Add(delay)):
		wait.Why, wait.Pace = h.hold.why, h.hold.until.Sub(now)
	case l.pace.Why != "" && (l.pace.Delay > l.queue.policy.Delay || l.pace.PerHost > 0 && !open):
		wait.Why = l.pace.Why
	case !at.After(now):
		wait.Why = frontier.WaitPerHost
	}
	return wait, true
}

package sqlite

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// What a queue holds in memory, whatever the size of the crawl.
const (
	maxLanes     = 20_000 // hosts being worked on; more wait in the database
	maxReadAhead = 32_768 // fresh pages of all hosts together ...
	maxLaneRead  = 1024   // ... and of one read from the database
)

// page is a queued or leased page in memory.
type page struct {
	frontier.Lease // its Slot names the host of its next request
	id             int64
	underway       bool      // it has been tried, and charged to MaxPages
	due            time.Time // the earliest time for that request
}

// inOrder is the order of fresh pages within a host, as in the index pages_fresh.
func inOrder(a, b *page) int {
	if a.Aux != b.Aux {
		if a.Aux {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.id, b.id))
}

// lane is one run's queue for one host.
type lane struct {
	queue *queue
	host  *host
	pace  frontier.Pace

	underway []*page // due for their next hop or try
	// fresh is the head of the host's fresh pages in the database, in order and
	// without the leased ones. more says that there may be others behind it.
	fresh []*page
	more  bool
	users int // leases and visits that are out

	at    time.Time // its place in the queue's heap of lanes ...
	index int       // ... or -1
}

// offer tells the lane of a page that is fresh in the database.
func (l *lane) offer(p *page) {
	i := len(l.fresh)
	if i > 0 && inOrder(p, l.fresh[i-1]) < 0 {
		i, _ = slices.BinarySearchFunc(l.fresh, p, inOrder)
	} else if l.more {
		return // unread pages may come before it
	}
	l.fresh = slices.Insert(l.fresh, i, p)
	if limit := l.queue.readAhead(); len(l.fresh) > limit {
		clear(l.fresh[limit:])
		l.fresh, l.more = l.fresh[:limit], true
	}
}

// hasWork reports whether the lane has, or may have, a page to lease.
func (l *lane) hasWork() bool {
	return len(l.underway) > 0 || (len(l.fresh) > 0 || l.more) && !l.queue.atMaxPages()
}

// take removes the next page. It returns nil if that has yet to be read.
func (l *lane) take() *page {
	from := &l.underway
	if len(l.underway) == 0 {
		from = &l.fresh
	}
	if len(*from) == 0 {
		return nil
	}
	p := (*from)[0]
	(*from)[0] = nil
	*from = (*from)[1:]
	return p
}

// schedule keeps the lane in its queue's heap while it has work that nothing but
// time holds back. The host asked longest ago is on top, so hosts are served round-robin.
func (l *lane) schedule() {
	q := l.queue
	at, open := l.host.opens()
	if open && l.host.visitors == 0 && l.hasWork() {
		if l.at = at; l.index < 0 {
			heap.Push(&q.ready, l)
		} else {
			heap.Fix(&q.ready, l.index)
		}
	} else if l.index >= 0 {
		heap.Remove(&q.ready, l.index)
	}
	q.changed.Raise()
}

func (l *lane) empty() bool {
	return len(l.underway) == 0 && len(l.fresh) == 0 && !l.more && l.users == 0
}

// lane returns the queue's lane for a host, which it opens if need be.
func (q *queue) lane(name string, now time.Time) *lane {
	l := q.lanes[name]
	if l == nil {
		l = &lane{queue: q, host: q.hosts.get(name, now), index: -1, more: q.overflow}
		if q.policy.SlowStart {
			l.pace.PerHost = 1
		}
		q.lanes[name] = l
		l.host.lanes = append(l.host.lanes, l)
		q.hosts.publish(l.host)
	}
	return l
}

// settle reschedules a lane's host after any change to the lane.
func (q *queue) settle(l *lane, now time.Time) {
	if l.empty() {
		q.dropLane(l, now)
	}
	l.host.reschedule()
}

func (q *queue) dropLane(l *lane, now time.Time) {
	h := l.host
	// The delay after the last request outlives the lane.
	q.hosts.holdUntil(h, h.lastStart.Add(l.pace.Delay), l.pace.Why, now)
	q.hosts.keepDelay(h, q.policy.Delay, now)
	if l.index >= 0 {
		heap.Remove(&q.ready, l.index)
	}
	h.lanes = slices.DeleteFunc(h.lanes, func(other *lane) bool { return other == l })
	delete(q.lanes, h.name)
	q.hosts.publish(h)
	q.changed.Raise()
}

func (q *queue) readAhead() int {
	return max(2, maxReadAhead/(len(q.lanes)+1))
}

// laneHeap has the lane whose host opens first on top.
type laneHeap []*lane

func (h laneHeap) Len() int           { return len(h) }
func (h laneHeap) Less(i, j int) bool { return h[i].at.Before(h[j].at) }

func (h laneHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *laneHeap) Push(x any) {
	l := x.(*lane)
	l.index = len(*h)
	*h = append(*h, l)
}

func (h *laneHeap) Pop() any {
	l := popLast(h)
	l.index = -1
	return l
}

// dueHeap has the page whose retry is due first on top.
type dueHeap []*page

func (h dueHeap) Len() int           { return len(h) }
func (h dueHeap) Less(i, j int) bool { return h[i].due.Before(h[j].due) }
func (h dueHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *dueHeap) Push(x any)        { *h = append(*h, x.(*page)) }
func (h *dueHeap) Pop() any          { return popLast(h) }

func popLast[S ~[]*E, E any](s *S) *E {
	last := len(*s) - 1
	e := (*s)[last]
	(*s)[last] = nil
	*s = (*s)[:last]
	return e
}

package sqlite

import (
	"container/heap"
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/frontier/crashlog"
)

// heartbeat is how often a queue with nothing to commit stores which pages are
// active, for other processes to show.
const heartbeat = 250 * time.Millisecond

// queue schedules from memory and commits to the database. The database is the
// truth: memory holds only the head of each host's queue, and changes after
// the transaction that it mirrors.
type queue struct {
	*run
	*values
	policy  frontier.Policy
	w       *writer
	hosts   *hosts
	crashes *crashlog.Log

	// Guarded by w.mu.
	ledger       ledger
	seen         frontier.Seen
	pages, items *keySet
	pageRows     inserter
	itemRows     inserter
	lastActive   string
	broken       error // a transaction failed, so the fields above are ahead of the truth

	// Guarded by hosts.mu.
	lanes     map[string]*lane
	ready     laneHeap
	waiting   dueHeap
	leased    map[uint64]*page // by token
	slots     map[uint64]slot
	tried     int64     // ledger.Tried, and the fresh pages that are leased
	overflow  bool      // some hosts with fresh pages may have no lane ...
	scanned   string    // ... and the search for them has come to this one
	lastLease time.Time // when Lease last looked for pages

	sleepers atomic.Int32 // calls of Lease that wait
	changed  frontier.Signal
	stop     func()
	leave    func() // records a clean end, and tells other processes
}

// slot is a frontier.Slot that is in use.
type slot struct {
	lane       *lane
	standalone bool // it came from AcquireSlot or Reserve, with no lease
}

func (r *run) Queue(_ context.Context, policy frontier.Policy) (frontier.Queue, error) {
	q := &queue{
		run: r, policy: policy, w: r.store.w, hosts: r.store.hosts,
		lanes: map[string]*lane{}, leased: map[uint64]*page{}, slots: map[uint64]slot{},
		values:   newValues(r),
		pageRows: inserter{insertion: pageInsertion, w: r.store.w}, itemRows: inserter{insertion: itemInsertion, w: r.store.w},
		overflow: true,
	}
	// First, so that each hold of another process is either loaded or sent to this one.
	if err := r.store.coordinator.addQueue(); err != nil {
		return nil, err
	}
	err := q.w.transact(q.load)
	if err == nil {
		q.crashes, err = crashlog.Open(r.store.lockPath(r.job)+crashLogSuffix, &r.store.parsing)
	}
	if err != nil {
		r.store.coordinator.removeQueue()
		return nil, err
	}
	q.leave = sync.OnceFunc(func() {
		q.crashes.Close()
		r.store.coordinator.removeQueue()
	})
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() { q.beat(done) })
	q.stop = sync.OnceFunc(func() { close(done); beating.Wait() })
	return q, nil
}

// CrashLog implements crashlog.Source.
func (q *queue) CrashLog() *crashlog.Log { return q.crashes }

// load reads the little that a queue starts with, however long it is.
func (q *queue) load() (err error) {
	if q.ledger, err = q.readLedger(); err != nil {
		return err
	}
	if q.pages, err = q.loadKeys(pageKeys); err != nil {
		return err
	}
	if q.items, err = q.loadKeys(itemKeys); err != nil {
		return err
	}
	q.tried = q.ledger.Tried
	low, high := q.ids()
	err = q.w.each(func(rows *sql.Rows) error {
		var due int64
		p := &page{underway: true}
		err := scanPage(rows, p, &p.Host, &p.Hop, &p.Attempts, &due)
		p.due = time.UnixMilli(due)
		heap.Push(&q.waiting, p)
		return err
	}, "SELECT "+pageColumns+", u.host, u.hop, p.attempts, u.due FROM underway u JOIN pages p USING (id) WHERE u.id > ? AND u.id < ?", low, high)
	if err != nil {
		return err
	}
	now := time.Now()
	if _, err := q.w.exec("DELETE FROM holds WHERE until <= ?", now.UnixMilli()); err != nil {
		return err
	}
	q.hosts.mu.Lock()
	defer q.hosts.mu.Unlock()
	return q.w.each(func(rows *sql.Rows) error {
		var name, why string
		var until int64
		err := rows.Scan(&name, &until, &why)
		q.hosts.restore(q.hosts.get(name, now), hold{time.UnixMilli(until), why}, q.policy.Delay, now)
		return err
	}, "SELECT host, until, why FROM holds")
}

const pageColumns = "p.id, p.key, p.url, p.request, p.priority, p.depth, p.aux, " + parentColumn

// parentColumn is the Parent of a lease of the page p.
const parentColumn = "coalesce((SELECT iif(final = '', url, final) FROM pages WHERE id = p.parent AND NOT aux), '')"

func scanPage(rows *sql.Rows, p *page, more ...any) error {
	var key sql.RawBytes
	err := rows.Scan(append([]any{&p.id, &key, &p.URL, &p.Request, &p.Priority, &p.Depth, &p.Aux, &p.Parent}, more...)...)
	copy(p.Key[:], key)
	return err
}

func (q *queue) beat(done <-chan struct{}) {
	tick := time.NewTicker(heartbeat)
	defer tick.Stop()
	for {
		select {
		case <-done:
			return
		case <-tick.C:
			_ = q.flush() // the next call that can report the error meets it too
			q.store.checkpoints.runIfDue()
		}
	}
}

// flush stores what is kept in memory between commits, if anything is new.
func (q *queue) flush() error {
	q.w.mu.Lock()
	defer q.w.mu.Unlock()
	q.hosts.mu.Lock()
	stale := len(q.hosts.newHolds) > 0 || q.activeIDs(nil) != q.lastActive
	q.hosts.mu.Unlock()
	if !stale && len(q.toStore()) == 0 {
		return nil
	}
	return q.change(nil, func(*batch) error { return nil })
}

// activeIDs lists the leased pages as JSON, but for those being committed.
func (q *queue) activeIDs(ending map[uint64]*page) string {
	ids := make([]int64, 0, len(q.leased))
	for token, p := range q.leased {
		if ending[token] == nil && !p.Aux {
			ids = append(ids, p.id)
		}
	}
	slices.Sort(ids)
	list := []byte{'['}
	for i, id := range ids {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendInt(list, id, 10)
	}
	return string(append(list, ']'))
}

// change runs one transaction that also stores the ledger, the kept values and
// the holds, and then brings memory up to date. The caller holds w.mu.
func (q *queue) change(ending map[uint64]*page, write func(*batch) error) error {
	if q.broken != nil {
		return q.broken
	}
	values := q.toStore()
	q.hosts.mu.Lock()
	holds, active := maps.Clone(q.hosts.newHolds), q.activeIDs(ending)
	clear(q.hosts.newHolds)
	q.hosts.mu.Unlock()

	b := &batch{queue: q}
	err := q.w.transactLocked(func() error {
		if err := write(b); err != nil {
			return err
		}
		if err := errors.Join(b.writeWaiting(), q.pages.step(), q.items.step()); err != nil {
			return err
		}
		for key, value := range values {
			if _, err := q.w.exec(putValue, q.id, key, value); err != nil {
				return err
			}
		}
		for name, h := range holds {
			if _, err := q.w.exec("INSERT OR REPLACE INTO holds VALUES (?, ?, ?)", name, h.until.UnixMilli()+1, h.why); err != nil {
				return err
			}
		}
		return q.writeLedger(&q.ledger, active)
	})
	if err != nil {
		q.broken = err
		return err
	}
	q.lastActive = active
	q.markStored(values)
	q.store.checkpoints.written.Store(true)

	q.hosts.mu.Lock()
	defer q.hosts.mu.Unlock()
	b.apply(time.Now())
	return nil
}

func (q *queue) Close() error {
	q.stop()
	defer q.leave()
	q.tail.clear()
	q.hosts.mu.Lock()
	q.forget(time.Now())
	q.hosts.mu.Unlock()
	return q.flush()
}

// forget empties the queue's memory, and frees the hosts for other runs.
func (q *queue) forget(now time.Time) {
	for token, t := range q.slots {
		t.lane.host.endSlot(token, frontier.Feedback{})
	}
	clear(q.slots)
	clear(q.leased)
	q.waiting, q.overflow = nil, false
	for _, l := range q.lanes {
		q.dropLane(l, now)
		l.host.reschedule()
	}
}

func (q *queue) SkipRest(_ context.Context, reason string) error {
	q.w.mu.Lock()
	defer q.w.mu.Unlock()
	q.hosts.mu.Lock()
	var failing []string
	if reason == frontier.MaxTime {
		failing = q.failingHosts(time.Now())
	}
	q.forget(time.Now())
	q.hosts.mu.Unlock()
	return q.change(nil, func(*batch) error {
		if err := q.failRest(failing); err != nil {
			return err
		}
		n := q.ledger.Pages[frontier.PageQueued]
		q.ledger.Count(frontier.PageQueued, "", false, -n)
		q.ledger.Count(frontier.PageSkipped, reason, false, n)
		low, high := q.ids()
		_, err1 := q.w.exec("UPDATE pages SET state = ?, reason = ? WHERE id > ? AND id < ? AND state <= ?", rowSkipped, reason, low, high, rowUnderway)
		_, err2 := q.w.exec("DELETE FROM underway WHERE id > ? AND id < ?", low, high)
		return errors.Join(err1, err2)
	})
}

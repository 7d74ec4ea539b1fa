package sqlite

import (
	"context"
	"database/sql"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// requeueStep is how many failed pages Requeue reads for one transaction.
const requeueStep = 1000

func (q *queue) Requeue(_ context.Context, match func(frontier.Page) bool) (requeued int64, err error) {
	q.w.mu.Lock()
	defer q.w.mu.Unlock()
	after, high := q.ids()
	for read := requeueStep; read == requeueStep; {
		var matches []failedPage
		read = 0
		err := q.w.each(func(rows *sql.Rows) error {
			p := failedPage{Page: frontier.Page{State: frontier.PageFailed}}
			err := rows.Scan(&p.id, &p.aux, &p.URL, &p.Depth, &p.Status, &p.Final, &p.Reason, &p.Detail, &p.Attempts)
			after = p.id
			read++
			if err == nil && match(p.Page) {
				matches = append(matches, p)
			}
			return err
		}, `SELECT id, aux, url, depth, max(status, 0), final, reason, detail, attempts FROM pages
			WHERE id > ? AND id < ? AND state = ? ORDER BY id LIMIT ?`, after, high, rowFailed, int64(requeueStep))
		if err != nil {
			return requeued, failure("reading", q.store.path, err)
		}
		if err := q.requeue(matches); err != nil {
			return requeued, err
		}
		requeued += int64(len(matches))
	}
	return requeued, nil
}

type failedPage struct {
	frontier.Page
	id  int64
	aux bool
}

// requeue makes pages fresh, and has the lanes read again. The caller holds w.mu.
func (q *queue) requeue(pages []failedPage) error {
	if len(pages) == 0 {
		return nil
	}
	var untried int64
	err := q.change(nil, func(*batch) error {
		for _, p := range pages {
			if _, err := q.w.exec("DELETE FROM memos WHERE id = ?", p.id); err != nil {
				return err
			}
			_, err := q.w.exec("UPDATE pages SET state = ?, reason = '', detail = '', final = '', status = 0, attempts = 0 WHERE id = ?", rowFresh, p.id)
			if err != nil {
				return err
			}
			q.ledger.Count(frontier.PageFailed, p.Reason, p.aux, -1)
			q.ledger.Count(frontier.PageQueued, "", p.aux, 1)
			if !p.aux {
				untried++
			}
		}
		q.ledger.Tried -= untried
		return nil
	})
	if err != nil {
		return err
	}
	q.hosts.mu.Lock()
	defer q.hosts.mu.Unlock()
	q.tried -= untried
	q.overflow, q.scanned = true, ""
	for _, l := range q.lanes {
		l.fresh, l.more = nil, true
		l.schedule()
	}
	q.changed.Raise()
	return nil
}

// failingHosts returns the hosts that wait for frontier.WaitOutage. The caller holds hosts.mu.
func (q *queue) failingHosts(now time.Time) (names []string) {
	for name, l := range q.lanes {
		hold := l.host.hold
		if l.pace.Why == frontier.WaitOutage || hold.why == frontier.WaitOutage && hold.until.After(now) {
			names = append(names, name)
		}
	}
	return names
}

// failRest fails the queued pages that wait for a retry or for a failing host.
func (q *queue) failRest(failingHosts []string) error {
	low, high := q.ids()
	count := func(rows *sql.Rows) error {
		var reason string
		var aux bool
		if err := rows.Scan(&reason, &aux); err != nil {
			return err
		}
		q.ledger.Count(frontier.PageQueued, "", aux, -1)
		q.ledger.Count(frontier.PageFailed, reason, aux, 1)
		return nil
	}
	err := q.w.each(count, `UPDATE pages SET state = ? WHERE id IN (SELECT id FROM underway WHERE id > ? AND id < ?) AND reason != ''
		RETURNING reason, aux`, rowFailed, low, high)
	if err != nil {
		return err
	}
	for _, host := range failingHosts {
		err := q.w.each(count, "UPDATE pages SET state = ?, reason = ? WHERE run = ? AND host = ? AND state = 0 RETURNING reason, aux",
			rowFailed, frontier.WaitOutage, q.id, host)
		if err != nil {
			return err
		}
		err = q.w.each(count, `UPDATE pages SET state = ?, reason = ? WHERE id IN (SELECT id FROM underway WHERE id > ? AND id < ? AND host = ?)
			AND state = ? RETURNING reason, aux`, rowFailed, frontier.WaitOutage, low, high, host, rowUnderway)
		if err != nil {
			return err
		}
	}
	return nil
}

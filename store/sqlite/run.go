package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// statePoll is how often a run looks for a pause or stop from another process.
const statePoll = 100 * time.Millisecond

type run struct {
	store *store
	id    int64
	job   string
	tail  tail // while it has a queue
}

// ids returns the range of the run's pages and items, both ends excluded.
func (r *run) ids() (low, high int64) { return r.id << runShift, (r.id + 1) << runShift }

func (r *run) errGone() error { return fmt.Errorf("%w: %q was deleted", frontier.ErrNoJob, r.job) }

// ledger is a run's running totals, rewritten by every commit so that nothing
// has to be counted at start-up.
type ledger struct {
	frontier.Tally
	Tried    int64 `json:"tried"` // pages charged to Policy.MaxPages
	LastPage int64 `json:"last_page"`
	LastItem int64 `json:"last_item"`
}

func (r *run) readLedger() (l ledger, err error) {
	var raw []byte
	if err := r.store.w.each(into(&raw), "SELECT ledger FROM runs WHERE id = ?", r.id); err != nil {
		return l, err
	}
	if raw == nil {
		return l, r.errGone()
	}
	return l, json.Unmarshal(raw, &l)
}

func (r *run) writeLedger(l *ledger, active string) error {
	raw, err := json.Marshal(l)
	if err == nil {
		_, err = r.store.w.exec("UPDATE runs SET ledger = ?, active = ? WHERE id = ?", string(raw), active, r.id)
	}
	return err
}

func (r *run) Info(ctx context.Context) (frontier.Info, error) {
	// The lock is tried before the row is read: a run that ends in between is
	// then seen as ended, not as interrupted.
	live, err := r.store.claimed(r.job)
	if err != nil {
		return frontier.Info{}, err
	}
	info := frontier.Info{Job: r.job, Live: live, Owned: live}
	var started, ended, active int64
	var raw []byte
	err = r.store.each(ctx, into(&info.Number, &info.State, &info.Reason, &started, &ended, &active, &raw, &info.Spec),
		"SELECT number, state, reason, started, ended, json_array_length(active), ledger, spec FROM runs WHERE id = ?", r.id)
	if err != nil {
		return info, err
	}
	if raw == nil {
		return info, r.errGone()
	}
	if err := json.Unmarshal(raw, &info.Tally); err != nil {
		return info, err
	}
	info.Started = time.UnixMilli(started)
	if ended != 0 {
		info.Ended = time.UnixMilli(ended)
	}
	if live {
		info.Pages[frontier.PageActive] = active
		info.Pages[frontier.PageQueued] -= active
	}
	return info, nil
}

func (r *run) Move(_ context.Context, from []frontier.State, to frontier.State, reason string) (found frontier.State, err error) {
	defer r.store.watchers.signal(r.id).Raise()
	w := r.store.w
	err = w.transact(func() error {
		if err := w.each(into(&found), "SELECT state FROM runs WHERE id = ?", r.id); err != nil {
			return err
		}
		if found == "" {
			return r.errGone()
		}
		if !slices.Contains(from, found) {
			return nil
		}
		return r.setState(to, reason)
	})
	return found, err
}

func (r *run) setState(to frontier.State, reason string) error {
	var ended int64
	if to.Final() {
		ended = time.Now().UnixMilli()
	}
	_, err := r.store.w.exec("UPDATE runs SET state = ?, reason = ?, ended = ? WHERE id = ?", string(to), reason, ended, r.id)
	return err
}

func (r *run) Await(ctx context.Context, known frontier.State) (frontier.State, error) {
	r.store.watchers.count.Add(1)
	defer r.store.watchers.count.Add(-1)
	for {
		moved := r.store.watchers.signal(r.id).Next()
		var state frontier.State
		if err := r.store.each(ctx, into(&state), "SELECT state FROM runs WHERE id = ?", r.id); err != nil {
			return "", err
		}
		if state == "" {
			return "", r.errGone()
		}
		if state != known {
			return state, nil
		}
		select {
		case <-moved:
		case <-time.After(r.store.watchers.interval()):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

const putValue = "INSERT OR REPLACE INTO vals (run, key, value) VALUES (?, ?, ?)"

func (r *run) Get(ctx context.Context, key string) (value []byte, err error) {
	err = r.store.eachPrepared(ctx, into(&value), "SELECT value FROM vals WHERE run = ? AND key = ?", r.id, key)
	return value, err
}

func (r *run) Put(_ context.Context, key string, value []byte) error {
	return r.store.w.write(putValue, r.id, key, value)
}

func (r *run) Reopen(context.Context) (reopened int64, err error) {
	defer r.store.watchers.signal(r.id).Raise()
	w := r.store.w
	low, high := r.ids()
	err = w.transact(func() error {
		l, err := r.readLedger()
		if err != nil {
			return err
		}
		err = w.each(func(rows *sql.Rows) error {
			var reason string
			var aux bool
			var n int64
			err := rows.Scan(&reason, &aux, &n)
			l.Count(frontier.PageFailed, reason, aux, -n)
			l.Count(frontier.PageQueued, "", aux, n)
			if !aux {
				l.Tried -= n
			}
			return err
		}, "SELECT reason, aux, count(*) FROM pages WHERE id > ? AND id < ? AND state = ? GROUP BY reason, aux", low, high, rowFailed)
		if err != nil {
			return err
		}
		_, err = w.exec("DELETE FROM memos WHERE id IN (SELECT id FROM pages WHERE id > ? AND id < ? AND state = ?)", low, high, rowFailed)
		if err != nil {
			return err
		}
		reopened, err = w.exec(`UPDATE pages SET state = ?, reason = '', detail = '', final = '', status = 0, attempts = 0
			WHERE id > ? AND id < ? AND state = ?`, rowFresh, low, high, rowFailed)
		return errors.Join(err, r.writeLedger(&l, "[]"), r.setState(frontier.Running, ""))
	})
	return reopened, err
}

// Delete removes the run's row first, and then the rest in small steps, so
// that other jobs never wait long. What a kill leaves, the next Delete removes.
func (r *run) Delete(ctx context.Context) error {
	w := r.store.w
	err := w.transact(func() error {
		if _, err := w.exec("DELETE FROM runs WHERE id = ?", r.id); err != nil {
			return err
		}
		return r.detachTables()
	})
	if err != nil {
		return err
	}
	r.store.watchers.signal(r.id).Raise()
	return r.store.sweepAll(ctx)
}

// sweepAll removes every row that belongs to no run.
func (s *store) sweepAll(ctx context.Context) error {
	for _, table := range []string{"vals", "cursors", "notes"} {
		if err := s.w.write("DELETE FROM " + table + " WHERE run NOT IN (SELECT id FROM runs)"); err != nil {
			return err
		}
	}
	for _, table := range []string{"page_keys", "item_keys"} {
		if err := s.sweepKeys(ctx, table); err != nil {
			return err
		}
	}
	for _, table := range []string{"underway", "links", "memos", "carried", "items", "pages"} {
		if err := s.sweep(ctx, table); err != nil {
			return err
		}
	}
	return s.sweepTables(ctx)
}

// sweepStep is how many rows one transaction removes.
const sweepStep = 20_000

// sweep removes the rows of a table that belong to no run.
func (s *store) sweep(ctx context.Context, table string) error {
	for next := int64(0); ; {
		var id int64
		var owned bool
		err := s.each(ctx, into(&id, &owned), fmt.Sprintf(
			"SELECT t.id, EXISTS (SELECT 1 FROM runs WHERE id = t.id >> %d) FROM %s t WHERE t.id >= ? ORDER BY t.id LIMIT 1", runShift, table), next)
		if err != nil || id == 0 {
			return err
		}
		if next = (id>>runShift + 1) << runShift; !owned {
			next = min(next, id+sweepStep)
			if err := s.w.write("DELETE FROM "+table+" WHERE id >= ? AND id < ?", id, next); err != nil {
				return err
			}
		}
	}
}

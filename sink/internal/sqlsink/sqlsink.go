// Package sqlsink is what the SQL sinks share: a table for each item type, rows
// written by id, and columns that are added and widened as the items need.
//
// Each batch takes a lock, reads the table afresh and then writes, so any number
// of nodes can share a database, and a table may be changed or dropped under a running crawl.
package sqlsink

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/sink/internal/table"
)

const (
	// ConnectTimeout is the default time to reach a server and log in.
	ConnectTimeout = 15 * time.Second
	// answerTimeout is how long a silent server is waited for, beyond the time to
	// send it a batch at slowestLink bytes a second.
	answerTimeout = time.Minute
	slowestLink   = 100_000
	// chunkSize is about the most bytes that one transaction writes.
	chunkSize = 4 << 20
	// maxDeletes is how many IDs one statement names.
	maxDeletes = 1000
)

// Sink writes items to a database.
type Sink struct {
	db          *sql.DB
	dialect     Dialect
	grammar     Grammar
	destination string
	removing    bool
	ownership   *ownership
	// last has an ID that was written to each table, to tell the database that a
	// run began with from one that has been emptied or replaced since.
	last map[string]string
}

// Removing reads the option that tells a database to delete removed items.
func Removing(options *address.Options) bool {
	return options.Choice("removals", "keep", "delete") == "delete"
}

// New returns a sink that owns db.
func New(db *sql.DB, dialect Dialect, destination string, removing bool) *Sink {
	db.SetMaxOpenConns(1)
	grammar := dialect.Grammar()
	return &Sink{
		db: db, dialect: dialect, grammar: grammar, destination: destination, removing: removing, last: map[string]string{},
		ownership: &ownership{dialect: dialect, grammar: grammar, seen: map[string]map[string]bool{}},
	}
}

func (s *Sink) String() string {
	shown, _ := redact.URL(s.destination)
	return shown
}

// Close closes the database.
func (s *Sink) Close() error { return s.db.Close() }

// Begin implements [trawl.Resumer].
func (s *Sink) Begin(ctx context.Context, d trawl.Delivery) (resumed bool, err error) {
	var last map[string]string
	if s.last = map[string]string{}; json.Unmarshal(d.Checkpoint, &last) != nil || last == nil {
		return false, nil
	}
	err = s.read(ctx, func(ctx context.Context, conn *sql.Conn) error {
		for name, id := range last {
			// Whatever the error, to write the items again does no harm.
			if found, _ := s.exists(ctx, conn, name, "id = "+s.grammar.params(1), id); !found {
				return nil
			}
		}
		resumed, s.last = true, last
		return nil
	})
	return resumed, err
}

// Checkpoint implements [trawl.Resumer].
func (s *Sink) Checkpoint() []byte {
	checkpoint, _ := json.Marshal(s.last) // strings always marshal
	return checkpoint
}

// entry is an item of a batch.
type entry struct {
	*trawl.Item
	index  int
	fields []table.Field
}

// Write implements [trawl.Sink].
func (s *Sink) Write(ctx context.Context, items []trawl.Item) error {
	return s.apply(ctx, items, s.removing)
}

// apply writes items, and deletes the removed ones if removing is set.
func (s *Sink) apply(ctx context.Context, items []trawl.Item, removing bool) error {
	rejections := trawl.Rejections{}
	for _, chunk := range chunks(items, removing, rejections) {
		if err := s.sift(ctx, chunk, rejections); ctx.Err() != nil && err != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
	}
	if len(rejections) > 0 {
		return rejections
	}
	return nil
}

// chunks sorts a batch into parts of one type and a bounded size, with no ID twice.
// It leaves out the items that are not to change a table.
func chunks(items []trawl.Item, removing bool, rejections trawl.Rejections) (all [][]entry) {
	type open struct {
		at, size int
		ids      map[string]bool
	}
	byType := map[string]*open{}
	for i := range items {
		item := &items[i]
		if item.Removed() && !removing {
			continue
		}
		fields, err := table.Fields(nil, item.Data)
		if err != nil && !item.Removed() {
			rejections[i] = err
			continue
		}
		o := byType[item.Type]
		if o == nil || o.size+len(item.Data) > chunkSize || o.ids[item.ID] {
			o = &open{at: len(all), ids: map[string]bool{}}
			byType[item.Type], all = o, append(all, nil)
		}
		o.size, o.ids[item.ID] = o.size+len(item.Data), true
		all[o.at] = append(all[o.at], entry{item, i, fields})
	}
	return all
}

// sift writes entries. If the database refuses them, it halves them until it has
// those at fault.
func (s *Sink) sift(ctx context.Context, entries []entry, rejections trawl.Rejections) error {
	err := s.transact(ctx, entries)
	if err == nil {
		return nil
	}
	if s.judge(err) != Reject {
		return s.failure(err)
	}
	if len(entries) == 1 {
		rejections[entries[0].index] = s.failure(err)
		return nil
	}
	for half := range slices.Chunk(entries, (len(entries)+1)/2) {
		if err := s.sift(ctx, half, rejections); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sink) judge(err error) Verdict {
	switch {
	case errors.Is(err, errRounded):
		return Reject
	case errors.Is(err, errForeign):
		return Halt
	}
	return s.dialect.Judge(err)
}

// failure returns an error without secrets, which asks for a retry if one may help.
func (s *Sink) failure(err error) error {
	shown := redact.Error(err, s.destination)
	if s.judge(err) == Retry {
		return &trawl.Error{Reason: "database unavailable", Err: shown, Retry: true}
	}
	return shown
}

// release hands a connection back. After an error it drops the connection, which
// undoes its work and frees its lock, in any state.
func release(conn *sql.Conn, err error) {
	if err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	_ = conn.Close()
}

// transact writes entries of one type.
func (s *Sink) transact(ctx context.Context, entries []entry) (err error) {
	reading, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	conn, err := s.db.Conn(reading)
	if err != nil {
		return err
	}
	defer func() { release(conn, err) }()
	if err := s.dialect.Lock(reading, conn); err != nil {
		return err
	}
	var present []entry
	var removed []any
	size := 0
	for _, e := range entries {
		if e.Removed() {
			removed = append(removed, e.ID)
		} else {
			present, size = append(present, e), size+len(e.Data)
		}
	}
	t, err := s.readTable(reading, conn, entries[0].Type, len(present) > 0)
	if err != nil {
		return err
	}
	// No time is set for this, since widening rewrites a table of any size.
	rows, err := t.fit(ctx, present)
	if err != nil {
		return fmt.Errorf("table %s: %w", t.name, err)
	}
	writing, cancel := context.WithTimeout(ctx, answerTimeout+time.Duration(size/slowestLink)*time.Second)
	defer cancel()
	if err := t.write(writing, rows, removed); err != nil {
		return fmt.Errorf("table %s: %w", t.name, err)
	}
	if _, err := conn.ExecContext(writing, s.grammar.Unlock); err != nil {
		return err
	}
	if len(present) > 0 {
		s.last[t.name] = present[len(present)-1].ID
	}
	return nil
}

// write replaces rows and deletes those with the removed IDs.
func (t *target) write(ctx context.Context, rows Rows, removed []any) error {
	if t.envelope == nil {
		return nil // there is no table to delete from
	}
	for ids := range slices.Chunk(removed, maxDeletes) {
		statement := "DELETE FROM " + t.grammar.Table(t.name) + " WHERE id IN " + t.grammar.params(len(ids))
		if _, err := t.conn.ExecContext(ctx, statement, ids...); err != nil {
			return err
		}
	}
	if len(rows.Values) == 0 {
		return nil
	}
	return t.dialect.Upsert(ctx, t.conn, rows)
}

// exists reports whether a table has a row that meets a condition.
func (s *Sink) exists(ctx context.Context, conn *sql.Conn, name, condition string, args ...any) (found bool, err error) {
	query := "SELECT EXISTS (SELECT 1 FROM " + s.grammar.Table(name) + " WHERE " + condition + ")"
	err = conn.QueryRowContext(ctx, query, args...).Scan(&found)
	return found, err
}

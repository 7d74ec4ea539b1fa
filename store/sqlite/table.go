package sqlite

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/frontier"
)

// table is a frontier.Table. It gets its row in "tables" with its first write.
type table struct {
	run   *run
	owner int64 // the run's id, or 0 for the job's table
}

func (r *run) Table() frontier.Table    { return table{run: r, owner: r.id} }
func (r *run) JobTable() frontier.Table { return table{run: r} }

const selectTable = "SELECT id FROM tables WHERE job = ? AND run = ?"

func (t table) Get(ctx context.Context, keys []string) ([][]byte, error) {
	found := make(map[string][]byte, len(keys))
	note := func(rows *sql.Rows) error {
		var key, value []byte
		err := rows.Scan(&key, &value)
		found[string(key)] = value
		return err
	}
	for chunk := range slices.Chunk(keys, 100) {
		args := []any{t.run.job, t.owner}
		for _, key := range chunk {
			args = append(args, []byte(key))
		}
		query := "SELECT key, value FROM table_rows WHERE tbl = (" + selectTable + ") AND key IN (?" + strings.Repeat(",?", len(chunk)-1) + ")"
		if err := t.run.store.each(ctx, note, query, args...); err != nil {
			return nil, err
		}
	}
	values := make([][]byte, len(keys))
	for i, key := range keys {
		values[i] = found[key]
	}
	return values, nil
}

func (t table) Write(_ context.Context, rows map[string][]byte) error {
	const upsert = "INSERT INTO table_rows VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value"
	w := t.run.store.w
	keys := slices.Sorted(maps.Keys(rows)) // the index is then written a page at a time
	return w.transact(func() error {
		id, err := t.create()
		if err != nil {
			return err
		}
		for _, key := range keys {
			if value := rows[key]; len(value) > 0 {
				_, err = w.exec(upsert, id, []byte(key), value)
			} else {
				_, err = w.exec("DELETE FROM table_rows WHERE tbl = ? AND key = ?", id, []byte(key))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// create returns the table's id, and gives it one if it has none.
func (t table) create() (id int64, err error) {
	w := t.run.store.w
	var exists bool
	if err := w.each(into(&exists), "SELECT 1 FROM runs WHERE id = ?", t.run.id); err != nil {
		return 0, err
	}
	if !exists {
		return 0, t.run.errGone()
	}
	if err := w.each(into(&id), selectTable, t.run.job, t.owner); err != nil || id != 0 {
		return id, err
	}
	err = w.each(into(&id), "INSERT INTO tables (job, run) VALUES (?, ?) RETURNING id", t.run.job, t.owner)
	return id, err
}

// detachTables leaves the table of a deleted run to sweepTables, and the job's too if that
// was its last run.
func (r *run) detachTables() error {
	_, err := r.store.w.exec("DELETE FROM tables WHERE job = ?1 AND (run = ?2 OR NOT EXISTS (SELECT 1 FROM runs WHERE job = ?1))", r.job, r.id)
	return err
}

// sweepTables removes the rows that belong to no table.
func (s *store) sweepTables(ctx context.Context) error {
	for next := int64(0); ; {
		var id int64
		var owned bool
		err := s.each(ctx, into(&id, &owned), "SELECT tbl, tbl IN (SELECT id FROM tables) FROM table_rows WHERE tbl >= ? ORDER BY tbl LIMIT 1", next)
		if err != nil || id == 0 {
			return err
		}
		next = id
		if owned {
			next++
			continue
		}
		err = s.w.write("DELETE FROM table_rows WHERE rowid IN (SELECT rowid FROM table_rows WHERE tbl = ? LIMIT ?)", id, sweepStep)
		if err != nil {
			return err
		}
	}
}

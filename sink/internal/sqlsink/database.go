package sqlsink

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl"
)

const (
	// listSize is the most rows that one call of List reads.
	listSize = 1000
	// scanTimeout allows for a query that reads a whole table, since job has no index.
	scanTimeout = 10 * time.Minute
)

// Has implements [trawl.Database]. A type's table that the user may not read is
// taken to have items, so that a bad run cannot overwrite them.
func (s *Sink) Has(ctx context.Context, job, itemType string) (found bool, err error) {
	err = s.read(ctx, func(ctx context.Context, conn *sql.Conn) error {
		names, err := s.itemTables(ctx, conn, itemType)
		if err != nil {
			return err
		}
		for _, name := range names {
			denied, err := attempt(ctx, conn, s.dialect, func() (err error) {
				found, err = s.exists(ctx, conn, name, "job = "+s.grammar.param(1), job)
				return err
			})
			found = found || denied && itemType != ""
			if found || err != nil {
				return err
			}
		}
		return nil
	})
	return found, err
}

// itemTables returns the name of a type's table if it exists, or, for "", the
// names of all tables that have the fixed columns.
func (s *Sink) itemTables(ctx context.Context, conn *sql.Conn, itemType string) ([]string, error) {
	if itemType == "" {
		return collectText(ctx, conn, s.grammar.ItemTables)
	}
	t, err := s.readTable(ctx, conn, itemType, false)
	switch {
	case errors.Is(err, errForeign):
		return nil, nil // Write reports it
	case err != nil || t.envelope == nil:
		return nil, err
	}
	return []string{t.name}, nil
}

// List implements [trawl.Database].
func (s *Sink) List(ctx context.Context, job, itemType, after string) (items []trawl.Item, next string, err error) {
	type row struct{ id, url, job sql.NullString }
	err = s.read(ctx, func(ctx context.Context, conn *sql.Conn) error {
		t, err := s.readTable(ctx, conn, itemType, false)
		if errors.Is(err, errForeign) {
			return nil
		}
		if err != nil || t.envelope == nil {
			return err
		}
		condition, args := "id IS NOT NULL AND job = "+s.grammar.param(1), []any{job}
		if after != "" {
			condition += " AND id > " + s.grammar.param(2)
			args = append(args, after)
		}
		query := fmt.Sprintf("SELECT id, url, job FROM %s WHERE %s ORDER BY id LIMIT %d", s.grammar.Table(t.name), condition, listSize)
		rows, err := Collect(ctx, conn, func(r *row) []any { return []any{&r.id, &r.url, &r.job} }, query, args...)
		if s.dialect.Denied(err) {
			return fmt.Errorf("%w: this user may not read the table %s", errors.ErrUnsupported, t.name)
		}
		if err != nil {
			return fmt.Errorf("table %s: %w", t.name, err)
		}
		for _, r := range rows {
			// The user's collation may ignore case.
			if unpad(r.job.String) == job {
				items = append(items, trawl.Item{Type: itemType, ID: itemID(r.id.String, t.envelope[0]), URL: unpad(r.url.String)})
			}
		}
		if len(rows) == listSize {
			next = rows[listSize-1].id.String
		}
		return nil
	})
	return items, next, err
}

// unpad removes what a column of fixed length adds to a value.
func unpad(value string) string { return strings.TrimRight(value, " \x00") }

// itemID returns an ID as it was written, whatever type the user gave its column.
func itemID(stored string, column Column) string {
	if strings.EqualFold(column.Type, "uuid") && len(stored) == 36 {
		return strings.ReplaceAll(stored, "-", "")
	}
	return unpad(stored)
}

// read calls query with a connection, and without the lock.
func (s *Sink) read(ctx context.Context, query func(context.Context, *sql.Conn) error) error {
	reading, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	conn, err := s.db.Conn(reading)
	if err == nil {
		err = s.inTransaction(reading, conn, query)
		release(conn, err)
	}
	switch {
	case err == nil || errors.Is(err, errors.ErrUnsupported):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return s.failure(err)
}

func (s *Sink) inTransaction(ctx context.Context, conn *sql.Conn, query func(context.Context, *sql.Conn) error) error {
	if s.grammar.Begin == "" {
		return query(ctx, conn)
	}
	if _, err := conn.ExecContext(ctx, s.grammar.Begin); err != nil {
		return err
	}
	if err := query(ctx, conn); err != nil {
		return err
	}
	_, err := conn.ExecContext(ctx, "ROLLBACK")
	return err
}

// Delete implements [trawl.Database].
func (s *Sink) Delete(ctx context.Context, items []trawl.Item) error {
	removals := slices.Clone(items)
	for i := range removals {
		removals[i].Change, removals[i].Data = "removed", nil
	}
	err := s.apply(ctx, removals, true)
	if rejections, ok := errors.AsType[trawl.Rejections](err); ok {
		for i, item := range items {
			if rejections[i] != nil {
				return fmt.Errorf("cannot delete the row with the id %s: %w", item.ID, rejections[i])
			}
		}
	}
	return err
}

// DeletesRemoved implements [trawl.Database].
func (s *Sink) DeletesRemoved() bool { return s.removing }

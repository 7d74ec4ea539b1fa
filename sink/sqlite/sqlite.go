// Package sqlite has the sink that writes to an SQLite file: a table for each item
// type and a row for each id, with columns added and widened as the items need.
package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/sqlitefile"
	"github.com/trawl/trawl/internal/lib/filename"
	"github.com/trawl/trawl/sink/internal/sqlsink"
)

// storeID is the application_id of a trawl store: "trwl".
const storeID = 0x7472776c

var errNoRun = errors.New("no run has begun")

// Sink writes items to an SQLite file.
type Sink struct {
	path     string
	removing bool

	tables *sqlsink.Sink
	// The run's file, and what was at that path when it began.
	runPath string
	file    os.FileInfo
}

// Open returns a sink for the database at path, which may hold {date} and {run}.
// When a run begins, it makes the file if need be, and checks that it can write
// there. A file that is a trawl store is refused. With ?removals=delete after the
// path, the row of a removed item is deleted.
func Open(ctx context.Context, path string) (*Sink, error) {
	path, options := filename.Cut(path)
	removing := sqlsink.Removing(options)
	if err := options.Err(); err != nil {
		return nil, err
	}
	if strings.Contains(path, filename.Type) {
		return nil, address.Invalid("a database has a table for each type, so its name cannot hold %s", filename.Type)
	}
	path, err := filename.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err == nil { // so that no run is made for a mistake
		db, err := connect(ctx, path)
		if err != nil {
			return nil, err
		}
		defer db.Close()
	}
	return &Sink{path: path, removing: removing}, nil
}

func connect(ctx context.Context, path string) (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, fmt.Errorf("cannot make its folder: %w", err)
	}
	db, err := sqlitefile.Open(path, "busy_timeout(5000)", "synchronous(FULL)", "cache_size(-32000)")
	if err != nil {
		return nil, err
	}
	if err := prepare(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func prepare(ctx context.Context, db *sql.DB) error {
	var id, pages int
	err := db.QueryRowContext(ctx, "SELECT * FROM pragma_application_id, pragma_page_count").Scan(&id, &pages)
	switch {
	case err == nil && id == storeID:
		return address.Invalid("that file is a trawl store; name another for the items")
	case err == nil && pages == 0:
		// So that it can be read during a crawl. A file that exists keeps its mode.
		_, err = db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
	case err == nil:
		_, err = db.ExecContext(ctx, fmt.Sprintf("BEGIN IMMEDIATE; PRAGMA application_id = %d; ROLLBACK", id))
	}
	if err != nil && (dialect{}).Judge(err) != sqlsink.Retry {
		return fmt.Errorf("cannot write to it: %w", err)
	}
	return nil
}

// String returns the file's absolute path, and its option if it has one.
func (s *Sink) String() string {
	if s.removing {
		return s.path + "?removals=delete"
	}
	return s.path
}

// Begin implements [trawl.Resumer]. If the rows that the run wrote are gone, it
// asks for the items from the start.
func (s *Sink) Begin(ctx context.Context, d trawl.Delivery) (resumed bool, err error) {
	if err := s.Close(); err != nil {
		return false, err
	}
	s.runPath = filename.ForRun(s.path, d)
	db, err := connect(ctx, s.runPath)
	if err != nil {
		return false, err
	}
	if s.file, err = os.Stat(s.runPath); err != nil {
		return false, errors.Join(err, db.Close())
	}
	s.tables = sqlsink.New(db, dialect{}, "", s.removing)
	return s.tables.Begin(ctx, d)
}

// Write implements [trawl.Sink].
func (s *Sink) Write(ctx context.Context, items []trawl.Item) error {
	if s.tables == nil {
		return errNoRun
	}
	err := s.tables.Write(ctx, items)
	return cmp.Or(s.inPlace(), err)
}

// Has implements [trawl.Database].
func (s *Sink) Has(ctx context.Context, job, itemType string) (bool, error) {
	if s.tables == nil {
		return false, errNoRun
	}
	return s.tables.Has(ctx, job, itemType)
}

// List implements [trawl.Database].
func (s *Sink) List(ctx context.Context, job, itemType, after string) (items []trawl.Item, next string, err error) {
	if s.tables == nil {
		return nil, "", errNoRun
	}
	return s.tables.List(ctx, job, itemType, after)
}

// Delete implements [trawl.Database].
func (s *Sink) Delete(ctx context.Context, items []trawl.Item) error {
	if s.tables == nil {
		return errNoRun
	}
	err := s.tables.Delete(ctx, items)
	return cmp.Or(s.inPlace(), err)
}

// DeletesRemoved implements [trawl.Database].
func (s *Sink) DeletesRemoved() bool { return s.removing }

// Publish implements [trawl.Publisher]. The rows are written already.
func (s *Sink) Publish(_ context.Context, outcome trawl.Outcome) error {
	if s.tables == nil || !outcome.Published {
		return nil
	}
	return s.inPlace()
}

// inPlace checks that the open file still has its name. SQLite goes on writing to
// one that has been deleted.
func (s *Sink) inPlace() error {
	if now, err := os.Stat(s.runPath); err != nil || !os.SameFile(now, s.file) {
		return errors.New("the file was deleted, moved or replaced during the run")
	}
	return nil
}

// Checkpoint implements [trawl.Resumer].
func (s *Sink) Checkpoint() []byte {
	if s.tables == nil {
		return nil
	}
	return s.tables.Checkpoint()
}

// Close closes the file.
func (s *Sink) Close() error {
	tables := s.tables
	if s.tables = nil; tables == nil {
		return nil
	}
	return tables.Close()
}

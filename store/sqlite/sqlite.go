// Package sqlite keeps jobs in one SQLite file, for crawls on one machine.
//
// One process runs a job at a time, under a lock that dies with it; others may
// read the job, pause it and stop it. Whatever was committed survives a kill,
// and a power cut costs at most the last moments' work. Jobs that share a store
// share its politeness limits, even if different processes run them.
package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/sqlitefile"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/frontier/crashlog"
)

// Open opens the store at path, and makes it and its folder if need be. The
// file is private to its user, since it holds cookies and headers. A store in
// an older format is migrated; one in a newer format is refused untouched.
func Open(path string) (*trawl.Store, error) {
	s, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("opening the store %s: %w", path, err)
	}
	return (*trawl.Store)(frontier.Wrap(s)), nil
}

type store struct {
	path  string
	db    *sql.DB // for reading
	w     *writer
	hosts *hosts

	statements  sync.Map // of *sql.Stmt by query; they are closed with db
	watchers    stateWatchers
	checkpoints checkpointer

	coordinator *coordinator
	parsing     crashlog.Gate
}

func open(path string) (*store, error) {
	path, err := createPrivate(path)
	if err != nil {
		return nil, err
	}
	db, err := sqlitefile.Open(path, "busy_timeout(60000)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(9)
	db.SetMaxIdleConns(9)
	w, err := newWriter(db, path)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s := &store{path: path, db: db, w: w, hosts: newHosts(), checkpoints: checkpointer{db: db, w: w}}
	s.coordinator = &coordinator{folder: path + "-locks", hosts: s.hosts}
	if err := migrate(w); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// createPrivate makes the file if it is absent and returns its real path, so
// that every name for it leads to the same locks.
func createPrivate(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	// An existing file is not opened: closing it would drop the POSIX locks that
	// another store of this process holds on it.
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		_ = f.Close() // nothing was written
	} else if !errors.Is(err, os.ErrExist) {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "", errors.New("it is a folder; name a file, such as trawl.db inside it")
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (s *store) Close() error { return errors.Join(s.w.close(), s.db.Close()) }

// each calls scan for every row of a query, on a reading connection.
func (s *store) each(ctx context.Context, scan func(*sql.Rows) error, query string, args ...any) error {
	return s.read(ctx, scan, func(ctx context.Context) (*sql.Rows, error) { return s.db.QueryContext(ctx, query, args...) })
}

// eachPrepared is each for a query that is made for many pages or hosts.
func (s *store) eachPrepared(ctx context.Context, scan func(*sql.Rows) error, query string, args ...any) error {
	return s.read(ctx, scan, func(ctx context.Context) (*sql.Rows, error) {
		stmt, ok := s.statements.Load(query)
		if !ok {
			prepared, err := s.db.PrepareContext(ctx, query)
			if err != nil {
				return nil, err
			}
			stmt, _ = s.statements.LoadOrStore(query, prepared)
		}
		return stmt.(*sql.Stmt).QueryContext(ctx, args...)
	})
}

func (s *store) read(ctx context.Context, scan func(*sql.Rows) error, query func(context.Context) (*sql.Rows, error)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	rows, err := query(context.WithoutCancel(ctx)) // a context that can end costs database/sql a goroutine a query
	return failure("reading", s.path, eachRow(rows, err, scan))
}

// collect returns what scan makes of each row of a query.
func collect[T any](ctx context.Context, s *store, fields func(*T) []any, query string, args ...any) (all []T, err error) {
	err = s.each(ctx, func(rows *sql.Rows) error {
		var one T
		err := rows.Scan(fields(&one)...)
		all = append(all, one)
		return err
	}, query, args...)
	return all, err
}

func (s *store) Jobs(ctx context.Context) ([]string, error) {
	return collect(ctx, s, func(job *string) []any { return []any{job} }, "SELECT DISTINCT job FROM runs ORDER BY job")
}

func (s *store) Runs(ctx context.Context, job string) (runs []frontier.Run, err error) {
	err = s.each(ctx, func(rows *sql.Rows) error {
		r := &run{store: s, job: job}
		runs = append(runs, r)
		return rows.Scan(&r.id)
	}, "SELECT id FROM runs WHERE job = ? ORDER BY number DESC", job)
	if err == nil && len(runs) == 0 {
		err = fmt.Errorf("%w: %q", frontier.ErrNoJob, job)
	}
	return runs, err
}

func (s *store) Create(_ context.Context, job string, spec []byte) (frontier.Run, error) {
	empty, err := json.Marshal(ledger{Tally: frontier.NewTally()})
	if err != nil {
		return nil, err
	}
	r := &run{store: s, job: job}
	return r, s.w.transact(func() error {
		return s.w.each(into(&r.id), `
			INSERT INTO runs (job, number, state, started, ledger, spec)
			SELECT ?1, coalesce(max(number), 0) + 1, ?2, ?3, ?4, ?5 FROM runs WHERE job = ?1
			RETURNING id`, job, string(frontier.Created), time.Now().UnixMilli(), string(empty), spec)
	})
}

package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"
)

// writer is the store's one writing connection. Its statements take no
// context: they are short, and the driver spends a goroutine on each one that
// can be cancelled.
type writer struct {
	path  string
	mu    sync.Mutex // held by whoever uses conn
	conn  *sql.Conn
	stmts map[string]*sql.Stmt
}

func newWriter(db *sql.DB, path string) (*writer, error) {
	conn, err := db.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	w := &writer{path: path, conn: conn, stmts: map[string]*sql.Stmt{}}
	// In WAL mode, NORMAL loses nothing to a kill and stays consistent through a
	// power cut. Writes go mostly to the ends of tables, so a larger cache would only
	// cost memory. During a crawl, the checkpointer keeps the log far below this limit.
	if _, err := w.exec(`PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16384;
		PRAGMA wal_autocheckpoint = 12288; PRAGMA journal_size_limit = 67108864`); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

// useWAL switches a new database to write-ahead logging. SQLite does not wait
// for the lock that this takes, so two first runs at once need the loop.
func (w *writer) useWAL() (err error) {
	for range 200 {
		_, err = w.exec("PRAGMA journal_mode = WAL")
		if !isBusy(err) {
			break
		}
		time.Sleep(25 * time.Millisecond)
	}
	return err
}

func isBusy(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code()&0xff == lib.SQLITE_BUSY
}

func (w *writer) prepared(query string) (*sql.Stmt, error) {
	if stmt := w.stmts[query]; stmt != nil {
		return stmt, nil
	}
	stmt, err := w.conn.PrepareContext(context.Background(), query)
	if err == nil {
		w.stmts[query] = stmt
	}
	return stmt, err
}

// exec runs a statement and returns how many rows it changed.
func (w *writer) exec(query string, args ...any) (int64, error) {
	stmt, err := w.prepared(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// each calls scan for every row of a query.
func (w *writer) each(scan func(*sql.Rows) error, query string, args ...any) error {
	stmt, err := w.prepared(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	return eachRow(rows, err, scan)
}

func eachRow(rows *sql.Rows, err error, scan func(*sql.Rows) error) error {
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

// into scans a row, if there is one, into dest.
func into(dest ...any) func(*sql.Rows) error {
	return func(rows *sql.Rows) error { return rows.Scan(dest...) }
}

// transact runs change in one transaction, with the connection to itself.
func (w *writer) transact(change func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.transactLocked(change)
}

// begin starts a transaction. It waits as long as it takes for the store to be shrunk.
func (w *writer) begin() error {
	for {
		_, err := w.exec("BEGIN IMMEDIATE")
		if !isBusy(err) {
			return err
		}
		if shrinking, _ := isLocked(vacuumLockPath(w.path)); !shrinking { // if unknown, err is the one to report
			return err
		}
	}
}

func (w *writer) transactLocked(change func() error) error {
	err := w.begin()
	if err == nil {
		if err = change(); err == nil {
			_, err = w.exec("COMMIT")
		}
		if err != nil {
			_, _ = w.exec("ROLLBACK") // after some errors SQLite has done so already
		}
	}
	return failure("writing to", w.path, err)
}

// failure names the store in an error of SQLite's, which says no more than
// "disk I/O error". The contract's own errors pass as they are.
func failure(doing, path string, err error) error {
	if _, ok := errors.AsType[*sqlite.Error](err); ok {
		return fmt.Errorf("%s the store %s: %w", doing, path, err)
	}
	return err
}

// write runs one statement as a transaction.
func (w *writer) write(query string, args ...any) error {
	return w.transact(func() error {
		_, err := w.exec(query, args...)
		return err
	})
}

func (w *writer) close() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, stmt := range w.stmts {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, w.conn.Close())
}

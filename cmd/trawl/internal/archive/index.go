package archive

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/conn/sqlitefile"
)

// indexName has the schema's version in it. The index holds nothing that the WARC
// files do not, so another version needs no migration and makes its own.
const indexName = ".index-1.db"

const schema = `
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY) WITHOUT ROWID;
-- The last answer to each request, other than "not modified".
CREATE TABLE IF NOT EXISTS answers (
	request TEXT, at INTEGER, file TEXT, start INTEGER, digest TEXT, etag TEXT, modified TEXT, variant TEXT,
	PRIMARY KEY (request, variant)) WITHOUT ROWID;
-- Where each of a request's bodies is.
CREATE TABLE IF NOT EXISTS bodies (
	request TEXT, digest TEXT, at INTEGER, file TEXT, start INTEGER, id TEXT, PRIMARY KEY (request, digest)) WITHOUT ROWID;`

// index finds the captures in the whole files of a folder.
type index struct {
	dir       string
	db        *sql.DB
	temporary string // a folder to remove
}

// openIndex brings the folder's index up to date. Without inPlace it makes one
// elsewhere, and leaves the folder as it is.
func openIndex(ctx context.Context, dir string, inPlace bool) (_ *index, err error) {
	x, home := &index{dir: dir}, dir
	if !inPlace {
		if home, err = os.MkdirTemp("", "trawl-"); err != nil {
			return nil, err
		}
		x.temporary = home
	}
	defer func() {
		if err != nil {
			_ = x.close()
		}
	}()
	if x.db, err = sqlitefile.Open(filepath.Join(home, indexName), "busy_timeout(60000)"); err != nil {
		return nil, err
	}
	x.db.SetMaxOpenConns(1) // it is quick, and one connection never finds the file busy with another
	if _, err := x.db.ExecContext(ctx, schema); err != nil {
		return nil, err
	}
	if inPlace {
		if err := x.salvage(ctx); err != nil {
			return nil, err
		}
	}
	return x, x.catchUp(ctx)
}

func (x *index) close() (err error) {
	if x.db != nil {
		err = x.db.Close()
	}
	if x.temporary != "" {
		err = errors.Join(err, os.RemoveAll(x.temporary))
	}
	return err
}

// list returns the names of trawl's files that end in a suffix, sorted.
func (x *index) list(suffix string) (names []string, err error) {
	entries, err := os.ReadDir(x.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filePrefix) && strings.HasSuffix(entry.Name(), suffix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// catchUp takes in the files that were copied into the folder, and starts afresh
// if any were removed.
func (x *index) catchUp(ctx context.Context) error {
	var joined string
	if err := x.db.QueryRowContext(ctx, `SELECT coalesce(group_concat(name, '/'), '') FROM files`).Scan(&joined); err != nil {
		return err
	}
	known := strings.FieldsFunc(joined, func(r rune) bool { return r == '/' })
	present, err := x.list(fileSuffix)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(known, func(name string) bool { return !slices.Contains(present, name) }) {
		known = nil
		if _, err := x.db.ExecContext(ctx, `DELETE FROM answers; DELETE FROM bodies; DELETE FROM files`); err != nil {
			return err
		}
	}
	for _, name := range present {
		if slices.Contains(known, name) {
			continue
		}
		captures, _, err := scan(ctx, filepath.Join(x.dir, name), name)
		if errors.Is(err, errDamaged) {
			return fmt.Errorf("%w; move it out of the folder, or add %s to its name to keep what is before that", err, openSuffix)
		} else if err != nil {
			return err
		}
		if err := x.add(ctx, name, captures); err != nil {
			return err
		}
	}
	return nil
}

// seal gives an open file its index and its name.
func (x *index) seal(ctx context.Context, name string, captures []capture) error {
	path := filepath.Join(x.dir, name)
	if len(captures) == 0 {
		return os.Remove(path + openSuffix)
	}
	if err := os.WriteFile(strings.TrimSuffix(path, fileSuffix)+".cdxj", cdxj(captures), 0o666); err != nil {
		return err
	}
	if err := os.Rename(path+openSuffix, path); err != nil {
		return err
	}
	return x.add(ctx, name, captures)
}

// add may be repeated, and takes files in any order.
func (x *index) add(ctx context.Context, name string, captures []capture) error {
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	answer, err := tx.PrepareContext(ctx, `INSERT INTO answers VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE
		SET (at, file, start, digest, etag, modified) = (?2, ?3, ?4, ?5, ?6, ?7) WHERE at <= ?2`)
	if err != nil {
		return err
	}
	defer answer.Close()
	body, err := tx.PrepareContext(ctx, `INSERT OR IGNORE INTO bodies VALUES (?, ?, ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer body.Close()
	for _, c := range captures {
		if c.Status != http.StatusNotModified {
			_, err = answer.ExecContext(ctx, c.Key, c.At.UnixMicro(), name, c.Offset, c.Digest, c.ETag, c.Modified, c.Variant)
		}
		if err == nil && !c.Revisit {
			_, err = body.ExecContext(ctx, c.Key, c.Digest, c.At.UnixMicro(), name, c.Offset, c.ID)
		}
		if err != nil {
			return err
		}
	}
	if _, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO files VALUES (?)`, name); err != nil {
		return err
	}
	return tx.Commit()
}

// latest returns the last answer to a request, in another variant if need be, since
// a fixed spider may have renamed its parser. Its File is empty if there is none.
func (x *index) latest(ctx context.Context, key, variant string) (c capture, err error) {
	var at int64
	err = x.db.QueryRowContext(ctx, `SELECT at, file, start, digest, etag, modified FROM answers
		WHERE request = ? ORDER BY variant = ? DESC, at DESC LIMIT 1`, key, variant).
		Scan(&at, &c.File, &c.Offset, &c.Digest, &c.ETag, &c.Modified)
	if errors.Is(err, sql.ErrNoRows) {
		return c, nil
	} else if err == nil {
		c.At = time.UnixMicro(at)
		c.Original, err = x.original(ctx, key, c.Digest)
	}
	return c, err
}

// original returns the capture that has a request's body with a digest, or nil.
func (x *index) original(ctx context.Context, key, digest string) (*capture, error) {
	var c capture
	var at int64
	err := x.db.QueryRowContext(ctx, `SELECT at, file, start, id FROM bodies WHERE request = ? AND digest = ?`, key, digest).
		Scan(&at, &c.File, &c.Offset, &c.ID)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	c.At = time.UnixMicro(at)
	return &c, err
}

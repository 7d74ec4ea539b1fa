package sqlite

import (
	"context"
	"errors"
	"fmt"
)

// applicationID marks a database as a trawl store: "trwl".
const applicationID = 0x7472776c

// runShift splits the id of a page or item: the run's id is above it and a
// sequence number below. A run is then one range of each table, with no index.
const runShift = 40

// migrations[n] takes the schema from version n to n+1. A step that has been
// released never changes.
var migrations = [...]string{`
CREATE TABLE runs (
	id      INTEGER PRIMARY KEY AUTOINCREMENT,
	job     TEXT NOT NULL,
	number  INTEGER NOT NULL,
	state   TEXT NOT NULL,
	reason  TEXT NOT NULL DEFAULT '',
	started INTEGER NOT NULL,         -- times are Unix milliseconds
	ended   INTEGER NOT NULL DEFAULT 0,
	active  TEXT NOT NULL DEFAULT '[]', -- ids of leased pages, for display only
	ledger  TEXT NOT NULL,            -- see type ledger
	page_keys INTEGER NOT NULL DEFAULT 0, -- how many of the run's first pages ...
	item_keys INTEGER NOT NULL DEFAULT 0, -- ... and items are in those tables
	spec    BLOB,
	UNIQUE (job, number)
);
CREATE TABLE pages (
	id       INTEGER PRIMARY KEY,
	run      INTEGER NOT NULL,
	key      BLOB NOT NULL,
	state    INTEGER NOT NULL,        -- see type rowState
	host     TEXT NOT NULL,
	priority INTEGER NOT NULL,
	depth    INTEGER NOT NULL,
	parent   INTEGER NOT NULL,
	aux      INTEGER NOT NULL,
	reason   TEXT NOT NULL,
	url      TEXT NOT NULL,
	request  BLOB,
	status   INTEGER NOT NULL DEFAULT 0,
	attempts INTEGER NOT NULL DEFAULT 0,
	detail   TEXT NOT NULL DEFAULT '',
	final    TEXT NOT NULL DEFAULT ''
);
CREATE INDEX pages_fresh ON pages (run, host, aux DESC, priority DESC, id) WHERE state = 0;
CREATE TABLE page_keys (            -- see type keySet
	run INTEGER NOT NULL,
	key BLOB NOT NULL,
	id  INTEGER NOT NULL,
	PRIMARY KEY (run, key)
) WITHOUT ROWID;
CREATE TABLE underway (             -- pages between hops or tries
	id   INTEGER PRIMARY KEY,
	host TEXT NOT NULL,
	due  INTEGER NOT NULL,
	hop  BLOB
);
CREATE TABLE links (                -- a page's children, under a depth limit
	id      INTEGER PRIMARY KEY,
	entries BLOB NOT NULL
);
CREATE TABLE items (
	id      INTEGER PRIMARY KEY,
	key     BLOB NOT NULL,
	type    TEXT NOT NULL,
	url     TEXT NOT NULL,
	fetched INTEGER NOT NULL,         -- Unix seconds
	data    BLOB NOT NULL
);
CREATE TABLE item_keys (
	run INTEGER NOT NULL,
	key BLOB NOT NULL,
	id  INTEGER NOT NULL,
	PRIMARY KEY (run, key)
) WITHOUT ROWID;
CREATE TABLE carried (              -- as items; see frontier.Run.Carry
	id      INTEGER PRIMARY KEY,
	run     INTEGER NOT NULL,
	key     BLOB NOT NULL,
	type    TEXT NOT NULL,
	url     TEXT NOT NULL,
	fetched INTEGER NOT NULL,
	data    BLOB NOT NULL
);
CREATE UNIQUE INDEX carried_seen ON carried (run, key);
CREATE TABLE memos (
	id   INTEGER PRIMARY KEY,         -- the page's
	memo BLOB NOT NULL
);
CREATE TABLE shared (               -- values that belong to no job
	key   TEXT PRIMARY KEY,
	value BLOB NOT NULL
);
CREATE TABLE cursors (
	run        INTEGER NOT NULL,
	sink       TEXT NOT NULL,
	position   TEXT NOT NULL,
	checkpoint BLOB,
	delivered  INTEGER NOT NULL,
	rejected   INTEGER NOT NULL,
	PRIMARY KEY (run, sink)
);
CREATE TABLE notes (
	run  INTEGER NOT NULL,
	kind TEXT NOT NULL,
	sink TEXT NOT NULL,
	item TEXT NOT NULL,
	url  TEXT NOT NULL,
	text TEXT NOT NULL,
	UNIQUE (run, kind, sink, item)
);
CREATE TABLE vals (
	run   INTEGER NOT NULL,
	key   TEXT NOT NULL,
	value BLOB,
	PRIMARY KEY (run, key)
);
CREATE TABLE holds (                -- hosts that must be left alone for a while
	host  TEXT PRIMARY KEY,
	until INTEGER NOT NULL,
	why   TEXT NOT NULL
);
`, `
CREATE TABLE tables (               -- see frontier.Table
	id  INTEGER PRIMARY KEY AUTOINCREMENT,
	job TEXT NOT NULL,
	run INTEGER NOT NULL,             -- 0 for the job's own
	UNIQUE (job, run)
);
CREATE TABLE table_rows (
	tbl   INTEGER NOT NULL,
	key   BLOB NOT NULL,
	value BLOB NOT NULL,
	UNIQUE (tbl, key)
);
`}

// schemaVersion refuses a database that is not ours or is from a later trawl.
func schemaVersion(w *writer) (int, error) {
	var app, version, tables int
	err := w.conn.QueryRowContext(context.Background(), `
		SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&app, &version, &tables)
	switch {
	case err != nil:
		return 0, err
	case app != applicationID && tables > 0:
		return 0, errors.New("it is an SQLite database, but not a trawl store")
	case version > len(migrations):
		return 0, fmt.Errorf("its format is version %d, and this trawl reads up to %d; use a newer trawl", version, len(migrations))
	}
	return version, nil
}

// migrate brings the schema up to date. It writes nothing to a database that
// it refuses or that is current.
func migrate(w *writer) error {
	if version, err := schemaVersion(w); err != nil || version == len(migrations) {
		return err
	}
	if err := w.useWAL(); err != nil {
		return err
	}
	return w.transact(func() error {
		version, err := schemaVersion(w) // another process may have been quicker
		if err != nil {
			return err
		}
		for _, step := range migrations[version:] {
			if _, err := w.exec(step); err != nil {
				return err
			}
		}
		_, err = w.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(migrations)))
		return err
	})
}

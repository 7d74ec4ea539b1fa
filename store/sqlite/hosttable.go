package sqlite

import (
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/trawl/trawl/internal/conn/sqlitefile"
)

// unusedLife is how long the record of a host that nobody uses outlasts its hold.
// It is longer than memberTimeout, so every live member reads it first.
const unusedLife = time.Minute

// Each write gives a record a new, higher version, so a process reads only what
// is new to it. A row of published says that a member has written all its hosts.
const hostTableSchema = `
CREATE TABLE IF NOT EXISTS hosts (
	version INTEGER PRIMARY KEY AUTOINCREMENT,
	name    TEXT NOT NULL UNIQUE,
	record  BLOB NOT NULL,
	expires INTEGER
);
CREATE TABLE IF NOT EXISTS published (member TEXT PRIMARY KEY);`

// hostTable is one member's connection to the host records. They have a database
// of their own, so that passing a host on never waits for a crawl's commit. It
// holds nothing that a restart needs.
type hostTable struct {
	db     *sql.DB
	w      *writer
	member *member
	hosts  *hosts

	version   int64                  // of the last record read or written
	records   map[string]*hostRecord // of the hosts that any process uses
	contended map[string]bool        // the hosts to merge every time
	view      membership             // at the last sync
	idle      bool                   // that sync had no host to merge
	lastPrune time.Time
}

func openHostTable(path string, m *member, hs *hosts) (*hostTable, error) {
	db, err := sqlitefile.Open(path, "busy_timeout(3000)")
	if err != nil {
		return nil, err
	}
	w, err := newWriter(db, path)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	t := &hostTable{db: db, w: w, member: m, hosts: hs, records: map[string]*hostRecord{}, contended: map[string]bool{}}
	if err = w.useWAL(); err == nil {
		err = w.write(hostTableSchema)
	}
	if err != nil {
		return nil, errors.Join(err, t.close())
	}
	return t, nil
}

func (t *hostTable) close() error { return errors.Join(t.w.close(), t.db.Close()) }

// sync exchanges the state of hosts with the other processes, and reports whether
// there still are any. After an error the table must not be used again.
func (t *hostTable) sync() (shared bool, err error) {
	names := maps.Clone(t.contended)
	err = t.w.transact(func() error {
		if err := t.readRecords(names); err != nil {
			return err
		}
		// Inside the transaction, so that whoever wrote a record has been seen to join.
		if err := t.readMembers(names); err != nil {
			return err
		}
		return t.writeRecords(t.merge(names))
	})
	if err != nil {
		return false, err
	}
	t.apply(names)
	t.idle = len(names) == 0
	return len(t.view.others) > 0, nil
}

// readRecords reads what others have changed, and adds those hosts to names.
func (t *hostTable) readRecords(names map[string]bool) error {
	return t.w.each(func(rows *sql.Rows) error {
		var name string
		var encoded []byte
		if err := rows.Scan(&t.version, &name, &encoded); err != nil {
			return err
		}
		t.records[name], names[name] = &hostRecord{}, true
		return json.Unmarshal(encoded, t.records[name])
	}, "SELECT version, name, record FROM hosts WHERE version > ? ORDER BY version", t.version)
}

// readMembers updates the view. If the members have changed, it adds all hosts to names.
func (t *hostTable) readMembers(names map[string]bool) error {
	now := time.Now()
	others, err := t.member.others(now)
	if err != nil {
		return err
	}
	same := maps.Equal(others, t.view.others)
	if !same {
		for name := range t.records {
			names[name] = true
		}
	}
	t.view = membership{self: t.member.id, others: others, now: now, complete: same && t.view.complete}
	if t.view.complete {
		return nil
	}
	live, err := json.Marshal(others)
	if err != nil {
		return err
	}
	_, err1 := t.w.exec("INSERT OR IGNORE INTO published VALUES (?)", t.member.id)
	_, err2 := t.w.exec("DELETE FROM published WHERE member != ? AND member NOT IN (SELECT key FROM json_each(?))", t.member.id, string(live))
	var published int
	err3 := t.w.each(into(&published), "SELECT count(*) FROM published")
	t.view.complete = published == len(others)+1
	return errors.Join(err1, err2, err3)
}

// merge adds the hosts that have changed here to names, merges all of those with
// their records, and returns the ones whose records must be written.
func (t *hostTable) merge(names map[string]bool) (changed []string) {
	hs := t.hosts
	hs.mu.Lock()
	defer hs.mu.Unlock()
	maps.Copy(names, hs.unpublished)
	clear(hs.unpublished)
	t.view.now = time.Now() // no request has started after this
	for name := range names {
		if t.records[name] == nil {
			t.records[name] = &hostRecord{}
		}
		h := hs.get(name, t.view.now)
		if t.records[name].merge(h, t.view) {
			changed = append(changed, name)
		}
		h.reschedule()
	}
	return changed
}

func (t *hostTable) writeRecords(names []string) error {
	now := t.view.now
	for _, name := range names {
		r := t.records[name]
		encoded, err := json.Marshal(r)
		if err != nil {
			return err
		}
		expires := sql.NullInt64{Valid: len(r.Users) == 0, Int64: max(now.UnixMilli(), r.HoldUntil.UnixMilli()) + unusedLife.Milliseconds()}
		err = t.w.each(into(&t.version), "INSERT OR REPLACE INTO hosts (name, record, expires) VALUES (?, ?, ?) RETURNING version", name, encoded, expires)
		if err != nil {
			return err
		}
	}
	if now.Sub(t.lastPrune) < unusedLife {
		return nil
	}
	t.lastPrune = now
	_, err := t.w.exec("DELETE FROM hosts WHERE expires < ?", now.UnixMilli())
	return err
}

// apply unblocks the hosts that this process owns, now that their records are stored.
func (t *hostTable) apply(names map[string]bool) {
	hs := t.hosts
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for name := range names {
		r := t.records[name]
		if h := hs.byName[name]; h != nil && h.share.blocked && r.Owner == t.member.id {
			h.share.blocked = false
			h.reschedule()
		}
		delete(t.contended, name)
		if r.contended(t.member.id) {
			t.contended[name] = true
		} else if len(r.Users) == 0 {
			delete(t.records, name)
		}
	}
}

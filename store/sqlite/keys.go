package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/frontier"
)

// Keys are random, so an ordinary index would have a page of its own rewritten
// for each new row. Here the newest keys stay in memory, and go to their table
// many at a time and in order. Nothing is at stake meanwhile: each row holds its
// key, and a mark in the run's row says up to which one the table is complete.
const (
	// A key set spills at an eighth of its size, within these bounds. The cost of a
	// key then stays level as the table grows, and so does the time for a restart.
	minSpill = 1 << 15
	maxSpill = 200_000
	// spillPace is how many keys are written for each that is added, so that a spill
	// ends long before the next is due and no transaction is long.
	spillPace = 4
	// minSpillStep is written in any case. A crawl may stop adding keys long before its end,
	// and lookups are slower during a spill.
	minSpillStep = 2 * spillRows
	spillRows    = 64 // in a statement
)

// keyTable is the statements for a table that finds the rows of another by key.
type keyTable struct{ mark, tail, behind, find, findMany, insert, advance string }

var (
	pageKeys = newKeyTable("pages", "page_keys")
	itemKeys = newKeyTable("items", "item_keys")
)

func newKeyTable(rows, keys string) *keyTable {
	return &keyTable{
		mark:     fmt.Sprintf("SELECT %s FROM runs WHERE id = ?", keys),
		tail:     fmt.Sprintf("SELECT key, id FROM %s WHERE id > ? AND id < ?", rows),
		behind:   fmt.Sprintf("SELECT EXISTS (SELECT 1 FROM runs r JOIN %s t ON t.id > ? + r.%s AND t.id < ? WHERE r.id = ?)", rows, keys),
		find:     fmt.Sprintf("SELECT id FROM %s WHERE run = ? AND key = ?", keys),
		findMany: fmt.Sprintf("SELECT list.key, t.id FROM json_each(?) list CROSS JOIN %s t ON t.run = ? AND t.key = unhex(list.value)", keys),
		insert:   fmt.Sprintf("INSERT OR IGNORE INTO %s VALUES (?, ?, ?)%s", keys, strings.Repeat(", (?, ?, ?)", spillRows-1)),
		advance:  fmt.Sprintf("UPDATE runs SET %[1]s = max(%[1]s, ?) WHERE id = ?", keys),
	}
}

type keyedRow struct {
	key frontier.Key
	id  int64
}

func byKey(a, b keyedRow) int { return a.key.Compare(b.key) }

// keySet finds a run's pages or items by key. Its methods need a transaction.
type keySet struct {
	*keyTable
	run    *run
	stored int64 // how many of the run's first rows are in the table
	// spilling is the keys of the next rows, in order; the table has the first written.
	spilling []keyedRow
	written  int
	recent   map[frontier.Key]int64 // of all later rows
	added    int                    // since the last step
	// filter has every key that has left recent. It is nil if the table had keys at the start,
	// since reading them all would make a restart slow.
	filter *keyFilter
	// prefetched has what the table said of some keys in this transaction: a row, or zero.
	prefetched map[frontier.Key]int64
}

func (r *run) loadKeys(table *keyTable) (*keySet, error) {
	s := &keySet{keyTable: table, run: r, stored: -1, recent: map[frontier.Key]int64{}, prefetched: map[frontier.Key]int64{}}
	if err := r.store.w.each(into(&s.stored), s.mark, r.id); err != nil {
		return nil, err
	}
	if s.stored < 0 {
		return nil, r.errGone()
	}
	if s.stored == 0 {
		s.filter = &keyFilter{}
	}
	low, high := r.ids()
	var key sql.RawBytes
	var id int64
	return s, r.store.w.each(func(rows *sql.Rows) error {
		var k frontier.Key
		err := rows.Scan(&key, &id)
		copy(k[:], key)
		s.recent[k] = id
		return err
	}, s.tail, low+s.stored, high)
}

// id returns the row that has a key, or zero.
func (s *keySet) id(key frontier.Key) (int64, error) {
	if id, known := s.inMemory(key); known {
		return id, nil
	}
	var id int64
	err := s.run.store.w.each(into(&id), s.find, s.run.id, bytes.Clone(key[:]))
	return id, err
}

// inMemory is id without the table. It reports false if only the table can tell.
func (s *keySet) inMemory(key frontier.Key) (id int64, known bool) {
	if id, ok := s.recent[key]; ok {
		return id, true
	}
	if id, ok := s.prefetched[key]; ok {
		return id, true
	}
	if !s.filter.mayHave(key) {
		return 0, true
	}
	if i, ok := slices.BinarySearchFunc(s.spilling, keyedRow{key: key}, byKey); ok {
		return s.spilling[i].id, true
	}
	return 0, s.stored == 0
}

// prefetch reads what id will need for some keys, in one statement. It changes the list.
func (s *keySet) prefetch(keys []frontier.Key) error {
	// In short loops the processor waits for the memory of many keys at once.
	keys = slices.DeleteFunc(keys, func(key frontier.Key) bool { return !s.filter.mayHave(key) })
	keys = slices.DeleteFunc(keys, func(key frontier.Key) bool {
		_, known := s.inMemory(key)
		return known
	})
	if len(keys) == 0 {
		return nil
	}
	slices.SortFunc(keys, frontier.Key.Compare) // neighbours share the upper pages of the table
	for _, key := range keys {
		s.prefetched[key] = 0
	}
	var place int
	var id int64
	return s.run.store.w.each(func(rows *sql.Rows) error {
		err := rows.Scan(&place, &id)
		s.prefetched[keys[place]] = id
		return err
	}, s.findMany, hexList(keys), s.run.id)
}

// hexList returns a JSON list of at least one key.
func hexList(keys []frontier.Key) string {
	list := append(make([]byte, 0, len(keys)*(2*len(frontier.Key{})+3)+1), '[')
	for _, key := range keys {
		list = append(list, '"')
		list = hex.AppendEncode(list, key[:])
		list = append(list, '"', ',')
	}
	list[len(list)-1] = ']'
	return string(list)
}

// add notes the key of the run's next row.
func (s *keySet) add(key frontier.Key, id int64) {
	s.recent[key] = id
	s.added++
}

// step does a transaction's share of spilling.
func (s *keySet) step() error {
	clear(s.prefetched)
	share := max(spillPace*s.added, minSpillStep)
	s.added = 0
	if s.spilling == nil && int64(len(s.recent)) >= min(max(s.stored/8, minSpill), maxSpill) {
		s.beginSpill()
		for i := 0; s.filter != nil && i < len(s.spilling); i++ {
			s.filter.add(s.spilling[i].key)
		}
	}
	return s.spill(share)
}

func (s *keySet) beginSpill() {
	s.spilling, s.written = make([]keyedRow, 0, len(s.recent)), 0
	for key, id := range s.recent {
		s.spilling = append(s.spilling, keyedRow{key, id})
	}
	slices.SortFunc(s.spilling, byKey)
	clear(s.recent)
}

// spill writes about n more keys, and moves the mark after the last.
func (s *keySet) spill(n int) error {
	if s.spilling == nil {
		return nil
	}
	w, last := s.run.store.w, len(s.spilling)-1
	args := make([]any, 0, 3*spillRows)
	for end := min(s.written+n, last+1); s.written < end; s.written += spillRows {
		args = args[:0]
		for i := range spillRows {
			row := &s.spilling[min(s.written+i, last)] // repeats fill the last statement
			args = append(args, s.run.id, row.key[:], row.id)
		}
		if _, err := w.exec(s.insert, args...); err != nil {
			return err
		}
	}
	if s.written <= last {
		return nil
	}
	s.stored, s.spilling = s.stored+int64(len(s.spilling)), nil
	_, err := w.exec(s.advance, s.stored, s.run.id)
	return err
}

// completeKeys puts all of the run's keys in their table, for a query to join it.
func (r *run) completeKeys(ctx context.Context, table *keyTable) error {
	var behind bool
	low, high := r.ids()
	err := r.store.eachPrepared(ctx, into(&behind), table.behind, low, high, r.id)
	if err != nil || !behind {
		return err
	}
	return r.store.w.transact(func() error {
		s, err := r.loadKeys(table)
		if err != nil {
			return err
		}
		s.beginSpill()
		return s.spill(len(s.spilling))
	})
}

// sweepKeys removes the keys that belong to no run.
func (s *store) sweepKeys(ctx context.Context, table string) error {
	for next := int64(0); ; {
		var id int64
		var owned bool
		err := s.each(ctx, into(&id, &owned), "SELECT run, run IN (SELECT id FROM runs) FROM "+table+" WHERE run >= ? ORDER BY run LIMIT 1", next)
		if err != nil || id == 0 {
			return err
		}
		if next = id; owned {
			next++
			continue
		}
		err = s.w.write(fmt.Sprintf(`DELETE FROM %[1]s WHERE run = ?1 AND key <=
			(SELECT max(key) FROM (SELECT key FROM %[1]s WHERE run = ?1 ORDER BY key LIMIT ?2))`, table), id, sweepStep)
		if err != nil {
			return err
		}
	}
}

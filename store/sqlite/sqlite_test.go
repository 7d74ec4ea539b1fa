package sqlite

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/frontier/frontiertest"
	"github.com/trawl/trawl/internal/testing/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	frontiertest.Run(t, func(t *testing.T) func() frontier.Store {
		path := filepath.Join(t.TempDir(), "a folder?#%", "trawl.db")
		return func() frontier.Store {
			s, err := open(path)
			ok(t, err)
			return s
		}
	})
}

func TestRefusesWhatItCannotReadUntouched(t *testing.T) {
	for want, setup := range map[string]string{
		"use a newer trawl": fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = 999; CREATE TABLE t (x)", applicationID),
		"not a trawl store": "CREATE TABLE customers (name)",
		"not a database":    "",
	} {
		path := filepath.Join(t.TempDir(), "trawl.db")
		if setup == "" {
			ok(t, os.WriteFile(path, bytes.Repeat([]byte("my notes\n"), 100), 0o600))
		} else {
			db, err := sql.Open("sqlite", path)
			ok(t, err)
			_, err = db.Exec(setup)
			ok(t, errors.Join(err, db.Close()))
		}
		before, _ := os.ReadFile(path)
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}

// Whichever write meets the full disk first is the one that the user reads.
func TestEveryFailedWriteNamesTheStore(t *testing.T) {
	s, q := newQueue(t, filepath.Join(t.TempDir(), "trawl.db"))
	_, err := s.w.exec("PRAGMA max_page_count = 1") // no more than it has
	ok(t, err)
	large := make([]byte, 1<<20)
	_, createErr := s.Create(t.Context(), "other", large)
	q.Save("key", large)
	for name, err := range map[string]error{
		"create": createErr,
		"cursor": q.SaveCursor(t.Context(), frontier.Cursor{Sink: "a", Checkpoint: large}, nil),
		"carry":  q.Carry(t.Context(), []frontier.Item{{Data: large}}),
		"commit": q.change(nil, func(*batch) error { return nil }),
	} {
		if want := "writing to the store " + s.path + ": database or disk is full"; err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	q.broken = nil
	clear(q.unsaved) // so that it can be closed
}

func newQueue(t testing.TB, path string) (*store, *queue) {
	s, err := open(path)
	ok(t, err)
	run, err := frontier.Latest(t.Context(), s, "job")
	if errors.Is(err, frontier.ErrNoJob) {
		run, err = s.Create(t.Context(), "job", nil)
	}
	ok(t, err)
	q, err := run.Queue(t.Context(), frontier.Policy{PerHost: 1, MaxDepth: -1})
	ok(t, err)
	t.Cleanup(func() { ok(t, errors.Join(q.Close(), s.Close())) })
	return s, q.(*queue)
}

func pagesOn(hosts, n int, skip string) []frontier.Entry {
	entries := make([]frontier.Entry, n)
	for i := range entries {
		url := fmt.Sprintf("http://host%d.test/%s%d", i%hosts, skip, i)
		entries[i] = frontier.Entry{Key: frontier.NewKey(url), Host: fmt.Sprint("host", i%hosts), URL: url, Skip: skip}
	}
	return entries
}

func TestFileIsPrivateAndDeleteLeavesNoRows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trawl.db")
	s, q := newQueue(t, path)
	ok(t, q.Add(t.Context(), pagesOn(3, 10, "")))
	q.Save("cookies", []byte("secret"))
	ok(t, q.Close())
	for _, name := range []string{path, path + "-wal"} {
		if info, err := os.Stat(name); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info.Mode(), err)
		}
	}
	ok(t, q.Delete(t.Context()))
	var rows int
	ok(t, s.db.QueryRow("SELECT (SELECT count(*) FROM pages) + (SELECT count(*) FROM vals) + (SELECT count(*) FROM runs)").Scan(&rows))
	if rows != 0 {
		t.Errorf("%d rows are left", rows)
	}
}

func TestMoreHostsThanFitInMemory(t *testing.T) {
	t.Parallel()
	const hosts = maxLanes + 500
	_, q := newQueue(t, filepath.Join(t.TempDir(), "trawl.db"))
	if _, err := q.Lease(t.Context(), 1); !errors.Is(err, frontier.ErrDrained) {
		t.Fatal(err)
	}
	ok(t, q.Add(t.Context(), pagesOn(hosts, hosts, "")))
	seen := map[string]bool{}
	for {
		leases, err := q.Lease(t.Context(), 500)
		if errors.Is(err, frontier.ErrDrained) {
			break
		}
		ok(t, err)
		var results []frontier.Result
		for _, l := range leases {
			if seen[l.URL] || len(q.lanes) > maxLanes {
				t.Fatalf("%s leased twice, or %d lanes", l.URL, len(q.lanes))
			}
			seen[l.URL] = true
			results = append(results, frontier.Result{Key: l.Key, Token: l.Token, State: frontier.PageDone})
		}
		ok(t, q.Commit(t.Context(), results))
	}
	if len(seen) != hosts {
		t.Errorf("leased %d pages of %d", len(seen), hosts)
	}
}

func TestOutOfScopeLinksAreCountedBeyondTheCap(t *testing.T) {
	_, q := newQueue(t, filepath.Join(t.TempDir(), "trawl.db"))
	q.w.mu.Lock()
	q.ledger.Count(frontier.PageSkipped, frontier.OutOfScope, false, frontier.MaxOutOfScope-3)
	q.w.mu.Unlock()
	ok(t, q.Add(t.Context(), pagesOn(1, 10, frontier.OutOfScope)))
	info, err := q.Info(t.Context())
	ok(t, err)
	if got := info.Pages[frontier.PageSkipped]; got != frontier.MaxOutOfScope || info.Unlisted != 7 {
		t.Errorf("%d recorded and %d counted", got, info.Unlisted)
	}
}

// Keys are in memory, on their way to their table or in it, and a restart may come
// at any of those times.
func TestKeysAreFoundWhereverTheyAre(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "trawl.db")
	s, q := newQueue(t, path)
	entries := pagesOn(1, minSpill+minSpill/2, "skipped")
	var have int
	for _, stage := range []struct {
		upTo             int
		spilling, stored bool
	}{{minSpill - 100, false, false}, {minSpill + 100, true, false}, {len(entries), false, true}} {
		ok(t, q.Add(t.Context(), entries[have:stage.upTo]))
		if have = stage.upTo; stage.spilling != (q.pages.written > 0 && q.pages.spilling != nil) || stage.stored != (q.pages.stored > 0) {
			t.Fatalf("of %d keys, %d are stored and %d are spilling", have, q.pages.stored, len(q.pages.spilling))
		}
		for restarted := range 2 {
			if restarted == 1 {
				ok(t, q.Close())
				s, q = newQueue(t, path)
			}
			low, _ := q.ids()
			ok(t, q.w.transact(func() error {
				for i := 0; i < len(entries); i += 37 {
					id, err := q.pages.id(entries[i].Key)
					if want := low + int64(i) + 1; err != nil || i < have && id != want || i >= have && id != 0 {
						return fmt.Errorf("with %d keys, key %d gives row %d, and the error %w", have, i, id, err)
					}
				}
				return nil
			}))
		}
	}
	ok(t, q.Add(t.Context(), entries[:100]))
	if q.ledger.LastPage != int64(len(entries)) {
		t.Errorf("%d pages, not %d", q.ledger.LastPage, len(entries))
	}
	ok(t, errors.Join(q.Close(), q.Delete(t.Context())))
	var left int
	if ok(t, s.db.QueryRow("SELECT count(*) FROM page_keys").Scan(&left)); left != 0 {
		t.Errorf("%d keys outlive their run", left)
	}
}

func TestASpillEndsWithoutNewKeys(t *testing.T) {
	t.Parallel()
	_, q := newQueue(t, filepath.Join(t.TempDir(), "trawl.db"))
	entries := pagesOn(1, minSpill, "skipped")
	ok(t, q.Add(t.Context(), entries[1:]))
	ok(t, q.Add(t.Context(), entries[:1]))
	if q.pages.spilling == nil {
		t.Fatal("no spill is in progress")
	}
	for range minSpill / minSpillStep {
		ok(t, q.Add(t.Context(), entries[:1]))
	}
	if q.pages.stored != minSpill || q.ledger.LastPage != minSpill {
		t.Errorf("the table has %d keys, of %d pages", q.pages.stored, q.ledger.LastPage)
	}
}

func TestACommitFindsStoredKeysInBatches(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "trawl.db")
	_, q := newQueue(t, path)
	const added = 70
	entries := pagesOn(1, minSpill+added, "")
	items := make([]frontier.Item, len(entries))
	for i := range items {
		items[i] = frontier.Item{ID: entries[i].Key, Type: "page", Data: []byte("{}")}
	}
	commit := func(entries []frontier.Entry, items []frontier.Item) {
		t.Helper()
		leases, err := q.Lease(t.Context(), 1)
		ok(t, err)
		ok(t, q.Commit(t.Context(), []frontier.Result{{Key: leases[0].Key, Token: leases[0].Token, State: frontier.PageDone, Children: entries, Items: items}}))
	}
	ok(t, q.Add(t.Context(), entries[:1]))
	commit(entries[:minSpill], items[:minSpill])
	ok(t, q.Close())
	_, q = newQueue(t, path)
	if q.pages.stored != minSpill || q.items.stored != minSpill {
		t.Fatalf("the tables have %d and %d keys", q.pages.stored, q.items.stored)
	}

	const known = minSpill - added
	commit(slices.Concat(entries[minSpill:], entries[known:]), slices.Concat(items[minSpill:], items[known:]))
	if want := int64(len(entries)); q.ledger.LastPage != want || q.ledger.LastItem != want {
		t.Errorf("%d pages and %d items, not %d", q.ledger.LastPage, q.ledger.LastItem, want)
	}
}

// A restart reads the head of the queue only, so it is as quick with a million
// pages as with these.
func TestRestartReadsOnlyTheHeadOfTheQueue(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trawl.db")
	_, q := newQueue(t, path)
	ok(t, q.Add(t.Context(), pagesOn(1, 3*maxLaneRead, "")))
	ok(t, q.Close())
	_, q = newQueue(t, path)
	_, err := q.Lease(t.Context(), 1)
	ok(t, err)
	if held := len(q.lanes["host0"].fresh); held >= maxLaneRead {
		t.Errorf("%d pages were read", held)
	}
}

func BenchmarkFirstLeaseAfterRestart(b *testing.B) {
	for _, queued := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(queued), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "trawl.db")
			_, q := newQueue(b, path)
			ok(b, errors.Join(q.Add(b.Context(), pagesOn(100, queued, "")), q.Close()))
			for b.Loop() {
				_, q := newQueue(b, path)
				_, err := q.Lease(b.Context(), 1)
				ok(b, errors.Join(err, q.Close()))
			}
		})
	}
}

func TestAStalledReaderOfTheLockIsNoOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newQueue(t, filepath.Join(t.TempDir(), "trawl.db"))
		ok(t, os.MkdirAll(filepath.Dir(s.lockPath("job")), 0o700))
		reader := flock.New(s.lockPath("job"))
		ok(t, reader.RLock())
		time.AfterFunc(5*time.Second, func() { _ = reader.Unlock() })
		release, err := s.Claim(t.Context(), "job")
		ok(t, err)
		release()
	})
}

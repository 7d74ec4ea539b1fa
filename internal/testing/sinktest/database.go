package sinktest

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/trawl/trawl"
)

func (s *session) database(t *testing.T) trawl.Database {
	t.Helper()
	db, ok := s.Sink.(trawl.Database)
	if !ok {
		t.Fatalf("%T is no trawl.Database", s.Sink)
	}
	return db
}

// ExpectHas checks a database's answer to Has.
func ExpectHas(t *testing.T, db trawl.Database, job, itemType string, want bool) {
	t.Helper()
	var got bool
	err := withRetry(func() (err error) {
		got, err = db.Has(t.Context(), job, itemType)
		return err
	})
	if got != want || err != nil {
		t.Errorf("Has(%q, %q) = %v, %v; want %v", job, itemType, got, err, want)
	}
}

// ExpectList checks that a database lists the items, once each, and no others. It
// calls visit, unless that is nil, with each batch.
func ExpectList(t *testing.T, db trawl.Database, job, itemType string, want []trawl.Item, visit func(batch []trawl.Item)) {
	t.Helper()
	missing := map[string]string{}
	for _, item := range want {
		missing[item.ID] = item.URL
	}
	for after := ""; ; {
		batch, next, err := db.List(t.Context(), job, itemType, after)
		if err != nil {
			t.Fatalf("List: %v", err)
		}
		for _, item := range batch {
			if url, ok := missing[item.ID]; !ok || url != item.URL || item.Type != itemType {
				t.Fatalf("List(%q, %q) gave an item that is wrong or repeated: %+v", job, itemType, item)
			}
			delete(missing, item.ID)
		}
		if visit != nil {
			visit(batch)
		}
		if next == "" {
			break
		}
		after = next
	}
	if len(missing) > 0 {
		t.Errorf("List left out %d of %d items, such as %s", len(missing), len(want), slices.Min(slices.Collect(maps.Keys(missing))))
	}
}

// ExpectUnreadable checks a database whose user may only write: it is taken to have
// items of the types, and cannot list them.
func ExpectUnreadable(t *testing.T, db trawl.Database, itemTypes ...string) {
	t.Helper()
	for _, itemType := range itemTypes {
		ExpectHas(t, db, "suite", itemType, true)
	}
	if _, _, err := db.List(t.Context(), "suite", Type, ""); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("List gave %v, want errors.ErrUnsupported", err)
	}
}

// jobsAndTypes checks that Has and List tell jobs and types apart.
func (b Backend) jobsAndTypes(t *testing.T) {
	s, items := b.begin(t, b.Fresh(t), 1, nil), Items(0, 5)
	db := s.database(t)
	ExpectHas(t, db, "suite", "", false)
	ExpectHas(t, db, "suite", Type, false)
	ExpectList(t, db, "suite", Type, nil, nil)
	if err := db.Delete(t.Context(), items); err != nil {
		t.Errorf("Delete of items that are not there: %v", err)
	}

	items[2].Job = "Suite"
	items[3].Job, items[3].Type = "suite-2", "商品"
	items[4].Type = "page two"
	s.mustWrite(t, items)
	ExpectHas(t, db, "suite", "", true)
	ExpectHas(t, db, "suite", Type, true)
	ExpectHas(t, db, "suite", "商品", false)
	ExpectHas(t, db, "suite-2", "", true)
	ExpectHas(t, db, "suite-2", Type, false)
	ExpectHas(t, db, "other", "", false)
	ExpectList(t, db, "suite", Type, items[:2], nil)
	ExpectList(t, db, "suite-2", "商品", items[3:4], nil)

	if err := db.Delete(t.Context(), items[3:4]); err != nil {
		t.Fatal(err)
	}
	ExpectHas(t, db, "suite-2", "", false)
}

// deleteWhileListing deletes from each batch before it asks for the next.
func (b Backend) deleteWhileListing(t *testing.T) {
	dest, items := b.Fresh(t), Items(0, 2100)
	s := b.begin(t, dest, 1, nil)
	db := s.database(t)
	s.mustWrite(t, items)
	ExpectHas(t, db, "suite", "", true)
	if db.DeletesRemoved() {
		t.Error("it deletes removed items by default")
	}
	kept := items[:10]
	ExpectList(t, db, "suite", Type, items, func(batch []trawl.Item) {
		if len(batch) == len(items) {
			t.Error("List gave all items in one batch")
		}
		stale := slices.DeleteFunc(batch, func(item trawl.Item) bool {
			return slices.ContainsFunc(kept, func(k trawl.Item) bool { return k.ID == item.ID })
		})
		if err := db.Delete(t.Context(), stale); err != nil {
			t.Fatalf("Delete: %v", err)
		}
	})
	ExpectList(t, db, "suite", Type, kept, nil)
	s.publish(t)
	b.expect(t, dest, kept)

	db = b.begin(t, b.Removing(b.Fresh(t)), 1, nil).database(t)
	ExpectHas(t, db, "suite", "", false)
	if !db.DeletesRemoved() {
		t.Error("with removals=delete, it keeps removed items")
	}
}

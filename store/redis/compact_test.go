package redis

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testserver"
)

// endedRun returns a run whose pages each have an item.
func endedRun(t *testing.T, s *store, pages int) *run {
	q := newRun(t, s, pagesOn(pages, pages, ""), anyDepth)
	for {
		leases, err := q.Lease(t.Context(), 200)
		if errors.Is(err, frontier.ErrDrained) {
			ok(t, q.Close())
			return q.node.run
		}
		ok(t, err)
		var results []frontier.Result
		for _, l := range leases {
			q.Release(l.Slot, frontier.Feedback{})
			item := frontier.Item{ID: l.Key, Type: "page", URL: l.URL, Data: fmt.Appendf(nil, `{"url":%q}`, l.URL)}
			results = append(results, frontier.Result{Key: l.Key, Token: l.Token, State: frontier.PageDone, Items: []frontier.Item{item}})
		}
		ok(t, q.Commit(t.Context(), results))
	}
}

func allPages(t *testing.T, r *run) (pages []frontier.Page) {
	for page, err := range frontier.AllPages(t.Context(), r, "") {
		ok(t, err)
		pages = append(pages, page)
	}
	return pages
}

func TestCompactingAStoreOfLayoutOne(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	r := endedRun(t, openAt(t, server.URL()), 1000)
	server.Do(t, `SET trawl:{jobs}:layout "1 1"`)
	usage := func() int64 {
		const sum = `local n = 0 for _, key in ipairs(redis.call('KEYS', '*')) do n = n + redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 0) end return n`
		bytes, err := r.store.client.Eval(t.Context(), sum, nil).Int64()
		ok(t, err)
		return bytes
	}
	before := usage()
	ok(t, r.Compact(t.Context()))
	if after := usage(); after > before/2 {
		t.Errorf("it took %d bytes, and now takes %d", before, after)
	}
	if got := server.Do(t, "GET trawl:{jobs}:layout"); got != "2 1" {
		t.Errorf("the layout is %q", got)
	}
	ok(t, r.Delete(t.Context()))
	if keys := server.Do(t, "KEYS *"); strings.Contains(keys, r.id) {
		t.Errorf("the deleted run left keys: %s", keys)
	}
}

func TestPackingGoesOnAfterAKillAndLostWrites(t *testing.T) {
	t.Parallel()
	server, ctx := testserver.Redis(t), t.Context()
	r := endedRun(t, openAt(t, server.URL()), 1000)
	want, pages := allPages(t, r), r.pagePack(0)

	killed := errors.New("killed")
	err := pages.build(ctx, func(from int64) ([]packedRow, error) {
		if from > 0 {
			return nil, killed
		}
		return r.pageRows(ctx, pages, from)
	})
	if !errors.Is(err, killed) || !reflect.DeepEqual(allPages(t, r), want) {
		t.Fatalf("half way, the pages differ (%v)", err)
	}

	var starts []int64
	ok(t, pages.build(ctx, func(from int64) ([]packedRow, error) {
		starts = append(starts, from)
		if len(starts) == 1 { // a failover loses the blocks so far
			ok(t, r.store.client.Del(ctx, pages.key(pages.blocks()), pages.key(pages.index())).Err())
		}
		return r.pageRows(ctx, pages, from)
	}))
	if starts[0] != pageStep || starts[1] != 0 {
		t.Errorf("it read from %v", starts)
	}
	if server.Do(t, "KEYS *:pages") != "" || !reflect.DeepEqual(allPages(t, r), want) {
		t.Error("the pages are not packed, or differ")
	}
}

func TestATrimmedRunIsCompacted(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := endedRun(t, openAt(t, testserver.Redis(t).URL()), 10)
	items, end, err := r.Items(ctx, "", 10)
	ok(t, err)
	ok(t, r.SaveCursor(ctx, frontier.Cursor{Sink: "sink", Position: end}, nil))
	ok(t, r.Trim(ctx, []string{"sink"}))
	ok(t, r.Compact(ctx))
	known, err := r.Has(ctx, frontier.IDs(items))
	ok(t, err)
	if len(known) != 10 || len(allPages(t, r)) != 10 {
		t.Errorf("%d IDs are known, and %d pages", len(known), len(allPages(t, r)))
	}
}

package frontiertest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

func item(name, url, data string) frontier.Item {
	return frontier.Item{ID: frontier.NewKey(name), Type: "thing", URL: url, FetchedAt: time.Unix(1e9, 0).UTC(), Data: []byte(data)}
}

// items reads the log to its end, in small batches.
func (c *crawl) items(after string) (all []frontier.Item, end string) {
	return c.readAll(c.run.Items, after)
}

func byData(items []frontier.Item) []frontier.Item {
	slices.SortFunc(items, func(a, b frontier.Item) int { return bytes.Compare(a.Data, b.Data) })
	return items
}

func (c *crawl) readAll(read func(context.Context, string, int) ([]frontier.Item, string, error), after string) (all []frontier.Item, end string) {
	for {
		batch, next, err := read(c.ctx, after, 2)
		c.ok(err)
		all, after = append(all, batch...), next
		if len(batch) == 0 {
			return byData(all), next
		}
	}
}

var itemTests = map[string]func(*fixture){
	"an id is logged once, and a different item with it is noted": func(f *fixture) {
		c := f.start("job", unlimited, "a/1")
		first := []frontier.Item{item("x", "a/1", "1"), item("y", "a/1", "2"), item("z", "a/1", "3\x00\xff")}
		c.commit(c.lease("a/1"), frontier.Result{State: frontier.PageDone, Items: first, Children: entries("b/2"), Counters: map[string]int64{"n": 2}})
		got, position := c.items("")
		f.equal("items", got, first)

		c.restart()
		added, rejected := item("w", "b/2", "4"), frontier.Note{ID: "r", URL: "b/2", Text: "NaN"}
		c.commit(c.lease("b/2"), frontier.Result{
			State: frontier.PageDone, Counters: map[string]int64{"n": 3}, Rejected: []frontier.Note{rejected},
			Items: []frontier.Item{item("x", "b/2", "1"), item("y", "b/2", "other"), added},
		})
		got, _ = c.items(position)
		f.equal("later items", got, []frontier.Item{added})
		info := c.info()
		f.equal("tally", []any{info.Items, info.Counters, info.Collisions, info.Rejected},
			[]any{map[string]int64{"thing": 4}, map[string]int64{"n": 5}, int64(1), int64(1)})
		for kind, want := range map[frontier.NoteKind]frontier.Note{
			frontier.Collision: {ID: first[1].ID.String(), URL: "b/2", Text: "a/1"},
			frontier.Rejection: rejected,
		} {
			notes, err := c.run.Notes(f.ctx, kind, 10)
			f.ok(err)
			f.equal(string(kind), notes, []frontier.Note{want})
		}
	},

	"dropped items are counted and kept, unless repeats are expected": func(f *fixture) {
		c := f.start("job", unlimited, "a/1")
		expected := item("x", "a/1", "expected")
		expected.KeepFirst = true
		kept := item("y", "a/1", "kept")
		kept.KeepFirst = true
		samePage := []frontier.Item{item("x", "a/1", "kept"), item("x", "a/1", "1"), item("x", "a/1", "1"), item("x", "a/1", "kept"), expected, kept}
		c.commit(c.lease("a/1"), frontier.Result{State: frontier.PageDone, Items: samePage, Children: entries("b/2")})
		want := []frontier.Dropped{{Item: samePage[1], KeptURL: "a/1"}, {Item: samePage[2], KeptURL: "a/1"}}
		c.restart()
		later := []frontier.Item{expected}
		for i, data := range numbered("2\x00\xff%02d", 20) {
			later = append(later, item([]string{"x", "y"}[i%2], "b/2", data))
			want = append(want, frontier.Dropped{Item: later[i+1], KeptURL: "a/1"})
		}
		c.commit(c.lease("b/2"), frontier.Result{State: frontier.PageDone, Items: later})

		var got []frontier.Dropped
		for after, more := "", true; more; {
			batch, next, err := c.run.Dropped(f.ctx, after, 3)
			f.ok(err)
			got = append(got, batch...)
			after, more = next, len(batch) > 0
		}
		slices.SortFunc(got, func(a, b frontier.Dropped) int { return bytes.Compare(a.Data, b.Data) })
		f.equal("dropped", got, want)
		info := c.info()
		f.equal("items and collisions", []int64{info.ItemCount(), info.Collisions}, []int64{2, 22})
		_, _, err := c.run.Dropped(f.ctx, "nonsense", 1)
		f.equal("a bad position is refused", errors.Is(err, frontier.ErrPosition), true)
	},

	"carried items are found, but are not in the log": func(f *fixture) {
		c, other := f.start("job", unlimited, "a/1"), f.start("other", unlimited)
		logged := item("x", "a/1", "1")
		c.commit(c.lease("a/1"), frontier.Result{State: frontier.PageDone, Items: []frontier.Item{logged}})
		carried := []frontier.Item{item("y", "a/2", "2"), item("z", "a/3", "3\x00\xff"), item("w", "a/4", "4"), item("x", "a/1", "5")}
		f.ok(c.run.Carry(f.ctx, carried[:2]))
		f.ok(c.run.Carry(f.ctx, append([]frontier.Item{item("y", "a/2", "later")}, carried...)))
		f.ok(other.run.Carry(f.ctx, []frontier.Item{item("v", "a/5", "6")}))
		c.restart()
		got, _ := c.readAll(c.run.Carried, "")
		f.equal("carried", got, carried)
		got, _ = c.items("")
		f.equal("log and tally", []any{got, c.info().Items}, []any{[]frontier.Item{logged}, map[string]int64{"thing": 1}})

		var ids []frontier.Key
		for _, name := range append(numbered("unknown%d", 1200), "x", "z", "v") {
			ids = append(ids, frontier.NewKey(name))
		}
		got, err := c.run.Find(f.ctx, ids)
		f.ok(err)
		f.equal("found", byData(got), []frontier.Item{logged, carried[1]})
		inLog, err := c.run.Has(f.ctx, ids)
		f.ok(err)
		f.equal("in the log", inLog, map[frontier.Key]bool{logged.ID: true})
	},

	"a memo is kept with an outcome, for later runs": func(f *fixture) {
		c := f.start("job", unlimited, "a/1")
		c.commit(c.lease("a/1"), frontier.Result{State: frontier.PageQueued, Host: "b"})
		c.commit(c.lease("a/1"), frontier.Result{State: frontier.PageDone, Memo: []byte("\x00\xff"), Children: entries("a/2", "a/3")})
		c.done(c.lease("a/2"))
		c.commit(c.lease("a/3"), frontier.Result{State: frontier.PageFailed, Reason: "x", Memo: []byte("bad")})
		f.ok(c.queue.Close())
		c.releaseClaim()
		memos := func(run frontier.Run) (all [][]byte) {
			for _, e := range entries("a/1", "a/2", "a/3", "a/never") {
				memo, err := run.Memo(f.ctx, e.Key, e.Host)
				f.ok(err)
				all = append(all, memo)
			}
			return all
		}
		f.equal("the next run's", memos(f.start("job", unlimited, "a/1").run), make([][]byte, 4))
		f.equal("memos", memos(c.run), [][]byte{[]byte("\x00\xff"), nil, []byte("bad"), nil})
		_, err := c.run.Reopen(f.ctx)
		f.ok(err)
		f.equal("once reopened", memos(c.run), [][]byte{[]byte("\x00\xff"), nil, nil, nil})
	},

	"each sink keeps its place": func(f *fixture) {
		c := f.start("job", unlimited)
		note := frontier.Note{Sink: "b", ID: "1", URL: "h/1", Text: "too long"}
		want := []frontier.Cursor{{Sink: "a", Position: "1", Delivered: 1}, {Sink: "b", Position: "7", Checkpoint: []byte{0, 255}, Delivered: 7, Rejected: 1}}
		f.ok(c.run.SaveCursor(f.ctx, frontier.Cursor{Sink: "b", Position: "2"}, []frontier.Note{note}))
		f.ok(c.run.SaveCursor(f.ctx, want[1], []frontier.Note{note}))
		f.ok(c.run.SaveCursor(f.ctx, want[0], nil))
		c.restart()
		cursors, err := c.run.Cursors(f.ctx)
		f.ok(err)
		f.equal("cursors", cursors, want)
		notes, err := c.run.Notes(f.ctx, frontier.Rejection, 10)
		f.ok(err)
		f.equal("notes", notes, []frontier.Note{note})
	},
}

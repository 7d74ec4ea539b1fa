package frontiertest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// logItems commits a page with n items, and returns them.
func (c *crawl) logItems(url string, n int) (items []frontier.Item) {
	for i := range n {
		name := fmt.Sprint(url, "#", i)
		items = append(items, item(name, url, name))
	}
	c.commit(c.lease(url), frontier.Result{State: frontier.PageDone, Items: items})
	return byData(items)
}

func (c *crawl) cursorLeaser(sink string, lease time.Duration) frontier.CursorLeaser {
	b := c.run.(frontier.SharedRun).CursorLeaser(sink, lease)
	c.Cleanup(func() { b.Return(c.ctx) })
	return b
}

func (c *crawl) leaseBatch(b frontier.CursorLeaser, limit int) []frontier.Item {
	c.Helper()
	_, items, err := b.LeaseBatch(c.ctx, limit)
	c.ok(err)
	return items
}

func (c *crawl) settle(b frontier.CursorLeaser, rejected ...frontier.Note) frontier.Cursor {
	c.Helper()
	cursor, err := b.Settle(c.ctx, []byte{0, 255}, rejected)
	c.ok(err)
	return cursor
}

// deliver has leasers hold leases at the same time, until the sink has had so many
// items, and returns those that they got.
func (c *crawl) deliver(total int64, leasers ...frontier.CursorLeaser) (all []frontier.Item) {
	c.eventually("all items to be delivered", func() (done bool) {
		var holding []frontier.CursorLeaser
		for _, b := range leasers {
			if items := c.leaseBatch(b, 30); len(items) > 0 {
				all, holding = append(all, items...), append(holding, b)
			} else {
				b.Return(c.ctx)
			}
		}
		for _, b := range holding {
			done = c.settle(b).Delivered >= total
		}
		return done
	})
	return byData(all)
}

var deliveryTests = map[string]func(*fixture){
	"nodes that lease one cursor get each item once": func(f *fixture) {
		c := f.start("job", unlimited, "a/1")
		want := c.logItems("a/1", 200)
		f.equal("items", c.deliver(200, c.cursorLeaser("db", time.Hour), c.join().cursorLeaser("db", time.Hour), c.join().cursorLeaser("db", time.Hour)), want)
		cursors, err := c.run.Cursors(f.ctx)
		f.ok(err)
		rest, _ := c.items(cursors[0].Position)
		f.equal("cursor, and what follows it", []any{cursors, len(rest)},
			[]any{[]frontier.Cursor{{Sink: "db", Position: cursors[0].Position, Checkpoint: []byte{0, 255}, Delivered: 200}}, 0})
		f.equal("another sink's", c.deliver(200, c.cursorLeaser("other", time.Hour)), want)
	},

	"a lease that has expired goes to another node, and counts once": func(f *fixture) {
		c := f.start("job", unlimited, "a/1")
		want := c.logItems("a/1", 20)
		frozen := c.cursorLeaser("db", quiet)
		f.equal("the first lease", byData(c.leaseBatch(frozen, 1000)), want)
		frozen.StopRenewing()
		f.equal("the second", c.deliver(20, c.join().cursorLeaser("db", time.Hour)), want)
		late := c.settle(frozen, frontier.Note{Sink: "db", ID: "1"})
		f.equal("delivered and rejected", []int64{late.Delivered, late.Rejected}, []int64{20, 0})
	},

	"a lease is one node's until it is returned, or the cursor is set": func(f *fixture) {
		c := f.start("job", unlimited, "a/1")
		c.logItems("a/1", 20)
		first, second := c.cursorLeaser("db", time.Hour), c.join().cursorLeaser("db", time.Hour)
		f.equal("items leased", []int{len(c.leaseBatch(first, 1000)), len(c.leaseBatch(second, 1000))}, []int{20, 0})
		first.Return(f.ctx)
		f.eventually("a lease for the other", func() bool { second.Return(f.ctx); return len(c.leaseBatch(second, 1000)) > 0 })
		f.ok(c.run.SaveCursor(f.ctx, frontier.Cursor{Sink: "db"}, nil))
		f.equal("delivered", c.settle(second).Delivered, int64(0))

		note := frontier.Note{Sink: "db", ID: "1", URL: "a/1", Text: "too long"}
		f.eventually("a new lease", func() bool { first.Return(f.ctx); return len(c.leaseBatch(first, 1000)) > 0 })
		f.equal("rejected", c.settle(first, note).Rejected, int64(1))
		notes, err := c.run.Notes(f.ctx, frontier.Rejection, 10)
		f.ok(err)
		f.equal("notes", notes, []frontier.Note{note})
	},

	"only what every sink has is trimmed, and its ids stay known": func(f *fixture) {
		c := f.start("job", unlimited, "a/1", "a/2", "a/3")
		trimmed := func() int64 {
			f.ok(c.run.(frontier.SharedRun).Trim(f.ctx, []string{"db", "stream"}))
			return c.info().Trimmed
		}
		early := c.logItems("a/1", 1100)
		_, position := c.items("")
		later, db := c.logItems("a/2", 40), c.cursorLeaser("db", time.Hour)
		c.deliver(1140, db)
		f.equal("trimmed before a sink has begun", trimmed(), int64(0))
		f.ok(c.run.SaveCursor(f.ctx, frontier.Cursor{Sink: "stream", Position: position}, nil))
		f.equal("trimmed, and again", []int64{trimmed(), trimmed()}, []int64{1100, 1100})

		_, _, errRead := c.run.Items(f.ctx, "", 1000)
		_, errFind := c.run.Find(f.ctx, []frontier.Key{early[0].ID})
		_, _, errLease := c.cursorLeaser("new", time.Hour).LeaseBatch(f.ctx, 1000)
		for _, err := range []error{errRead, errFind, errLease} {
			f.equal(fmt.Sprintf("%v is ErrTrimmed", err), errors.Is(err, frontier.ErrTrimmed), true)
		}

		clash, last := early[1], []frontier.Item{item("z", "a/3", "z")}
		clash.Data = []byte("other")
		c.commit(c.lease("a/3"), frontier.Result{State: frontier.PageDone, Items: []frontier.Item{early[0], clash, last[0]}})
		rest, end := c.items(position)
		f.equal("the rest", []any{rest, c.deliver(1141, db)}, []any{slices.Concat(later, last), last})
		f.ok(c.run.SaveCursor(f.ctx, frontier.Cursor{Sink: "stream", Position: end}, nil))
		info := c.info()
		f.equal("trimmed, items and collisions", []int64{trimmed(), info.ItemCount(), info.Collisions}, []int64{1141, 1141, 1})
	},
}

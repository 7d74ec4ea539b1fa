package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// cursorLeaser leases parts of one sink's cursor for one node; see cursorlease.lua.
type cursorLeaser struct {
	run        *run
	sink, node string
	ttl        time.Duration

	token     string // empty if there is no lease
	reached   string // the position after the leased items
	items     int
	stopRenew func()
}

var _ frontier.SharedRun = (*run)(nil)

func (r *run) CursorLeaser(sink string, lease time.Duration) frontier.CursorLeaser {
	return &cursorLeaser{run: r, sink: sink, node: randomID(), ttl: cmp.Or(lease, frontier.DefaultLease), stopRenew: func() {}}
}

// call runs cursorlease.lua once, and returns the cursor and the leased partitions.
func (c *cursorLeaser) call(ctx context.Context, token, verb string, more ...any) (cursor frontier.Cursor, parts []int, err error) {
	r := c.run
	eval := r.store.eval
	if verb == "settle" {
		eval = r.store.evalDurably
	}
	keys := []string{r.key("run"), r.key("cursors"), r.key("noted"), r.key("notes"), r.key("loans")}
	args := append([]any{c.sink, c.node, token, c.ttl.Microseconds(), len(r.tags), verb}, more...)
	cursor.Sink = c.sink
	reply, err := eval(ctx, "cursorlease", keys, args...)
	if err != nil {
		return cursor, nil, err
	}
	if stored := text(list(reply)[0]); stored != "" {
		if err := json.Unmarshal([]byte(stored), &cursor); err != nil {
			return cursor, nil, errDamaged
		}
	}
	for _, p := range list(list(reply)[1]) {
		parts = append(parts, int(number(p)))
	}
	return cursor, parts, nil
}

func (c *cursorLeaser) callWithRetry(ctx context.Context, verb string, more ...any) (cursor frontier.Cursor, parts []int, err error) {
	err = c.run.store.withRetry(ctx, func(ctx context.Context) (err error) {
		cursor, parts, err = c.call(ctx, c.token, verb, more...)
		return err
	})
	return cursor, parts, err
}

func (c *cursorLeaser) LeaseBatch(ctx context.Context, limit int) (frontier.Cursor, []frontier.Item, error) {
	c.token = randomID()
	cursor, parts, err := c.callWithRetry(ctx, "take")
	if err != nil {
		return cursor, nil, err
	}
	if len(parts) == 0 {
		c.token = ""
		return cursor, nil, nil
	}
	c.startRenewing()
	items, reached, err := c.run.readLog(ctx, "", cursor.Position, limit, parts)
	if err != nil {
		// If the lease has expired, other nodes may have delivered and trimmed its items.
		_, held, errRenew := c.callWithRetry(ctx, "renew")
		if errRenew == nil && len(held) == 0 {
			err = nil
		}
	}
	c.reached, c.items = reached, len(items)
	return cursor, items, err
}

// startRenewing renews the lease until stopRenew is called.
func (c *cursorLeaser) startRenewing() {
	ctx, cancel := context.WithCancel(context.Background())
	var renewing sync.WaitGroup
	token := c.token
	renewing.Go(func() {
		for {
			frontier.Sleep(ctx, nil, time.Now().Add(c.ttl/4))
			if ctx.Err() != nil {
				return
			}
			_, _, _ = c.call(ctx, token, "renew") // after an error, the next renewal may succeed
		}
	})
	c.stopRenew = func() {
		cancel()
		renewing.Wait()
	}
}

func (c *cursorLeaser) StopRenewing() { c.stopRenew() }

func (c *cursorLeaser) Settle(ctx context.Context, checkpoint []byte, rejected []frontier.Note) (frontier.Cursor, error) {
	defer c.stopRenew()
	moved := frontier.Cursor{Sink: c.sink, Position: c.reached, Checkpoint: checkpoint, Delivered: int64(c.items), Rejected: int64(len(rejected))}
	cursor, _, err := c.callWithRetry(ctx, "settle", appendNotes([]any{mustJSON(moved)}, rejected)...)
	if err == nil {
		c.token = ""
	}
	return cursor, err
}

func (c *cursorLeaser) Return(ctx context.Context) {
	c.stopRenew()
	if c.token != "" {
		_, _, _ = c.callWithRetry(context.WithoutCancel(ctx), "return") // after an error, the lease expires
		c.token = ""
	}
}

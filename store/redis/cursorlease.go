package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// borrower is one node's hold on a sink's cursor; see cursorlease.lua.
type cursorLeaser struct {
	*run
	sink, node string
	lease      time.Duration

	token     string // empty with no loan
	reached   string // the position after the loan's items, in its partitions
	items     int
	stopRenew func()
}

func (r *run) CursorLeaser(sink string, lease time.Duration) frontier.CursorLeaser {
	return &cursorLeaser{run: r, sink: sink, node: randomID(), lease: cmp.Or(lease, frontier.DefaultLease), stopRenew: func() {}}
}

// call runs cursorlease.lua once.
func (b *cursorLeaser) call(ctx context.Context, token, verb string, more ...any) (cursor frontier.Cursor, parts []int, err error) {
	eval := b.store.eval
	if verb == "settle" {
		eval = b.store.evalDurably
	}
	keys := []string{b.key("run"), b.key("cursors"), b.key("noted"), b.key("notes"), b.key("loans")}
	reply, err := eval(ctx, "cursorlease", keys, append([]any{b.sink, b.node, token, b.lease.Microseconds(), len(b.tags), verb}, more...)...)
	if cursor.Sink = b.sink; err != nil {
		return cursor, nil, err
	}
	if stored := text(list(reply)[0]); stored != "" && json.Unmarshal([]byte(stored), &cursor) != nil {
		return cursor, nil, errDamaged
	}
	for _, p := range list(list(reply)[1]) {
		parts = append(parts, int(number(p)))
	}
	return cursor, parts, nil
}

// insist is call for as long as the caller's patience lasts.
func (b *cursorLeaser) callWithRetry(ctx context.Context, verb string, more ...any) (cursor frontier.Cursor, parts []int, err error) {
	err = b.store.withRetry(ctx, func(ctx context.Context) (err error) {
		cursor, parts, err = b.call(ctx, b.token, verb, more...)
		return err
	})
	return cursor, parts, err
}

func (b *cursorLeaser) LeaseBatch(ctx context.Context, limit int) (frontier.Cursor, []frontier.Item, error) {
	b.token = randomID()
	cursor, parts, err := b.callWithRetry(ctx, "take")
	if err != nil {
		return cursor, nil, err
	} else if len(parts) == 0 {
		b.token = ""
		return cursor, nil, nil
	}
	b.renew()
	items, reached, err := b.readLog(ctx, "", cursor.Position, limit, parts)
	if err != nil {
		// If the loan has lapsed, others may have delivered and trimmed its items.
		if _, parts, errRenew := b.callWithRetry(ctx, "renew"); errRenew == nil && len(parts) == 0 {
			err = nil
		}
	}
	b.reached, b.items = reached, len(items)
	return cursor, items, err
}

// renew keeps the loan until stopRenew is called.
func (b *cursorLeaser) renew() {
	ctx, stop := context.WithCancel(context.Background())
	var renewing sync.WaitGroup
	token := b.token
	renewing.Go(func() {
		for {
			if frontier.Sleep(ctx, nil, time.Now().Add(b.lease/4)); ctx.Err() != nil {
				return
			}
			_, _, _ = b.call(ctx, token, "renew") // after an error, the next one may do
		}
	})
	b.stopRenew = func() { stop(); renewing.Wait() }
}

func (b *cursorLeaser) StopRenewing() { b.stopRenew() }

func (b *cursorLeaser) Settle(ctx context.Context, checkpoint []byte, rejected []frontier.Note) (frontier.Cursor, error) {
	defer b.stopRenew()
	moved := frontier.Cursor{Sink: b.sink, Position: b.reached, Checkpoint: checkpoint, Delivered: int64(b.items), Rejected: int64(len(rejected))}
	cursor, _, err := b.callWithRetry(ctx, "settle", appendNotes([]any{mustJSON(moved)}, rejected)...)
	if err == nil {
		b.token = ""
	}
	return cursor, err
}

func (b *cursorLeaser) Return(ctx context.Context) {
	if b.stopRenew(); b.token != "" {
		_, _, _ = b.callWithRetry(context.WithoutCancel(ctx), "return") // it lapses by itself
		b.token = ""
	}
}

var _ frontier.SharedRun = (*run)(nil)

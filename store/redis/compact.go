package redis

import (
	"context"
	"errors"

	"github.com/trawl/trawl/internal/frontier"
)

// pageStep is how many pages are read at a time to be packed. They still have their memos.
const pageStep = 400

// compactor turns the pages and items of an old run into packs.
type compactor struct {
	*runKeys
	items *itemStore
}

// Compact replaces the run's pages and items with packs, which take less than half the
// memory, and removes the links that were kept for a depth limit.
func (c *compactor) Compact(ctx context.Context) error {
	if _, err := c.store.ensureLayout(ctx); err != nil { // so that a trawl that cannot read packs refuses the store
		return err
	}
	return c.eachPartition(func(p int) error {
		err := c.packPages(ctx, p)
		if err == nil {
			err = c.packItems(ctx, p)
		}
		if errors.Is(err, errGone) { // a failover has lost the partition
			return nil
		}
		return err
	})
}

func (r *runKeys) pagePack(p int) rowPack { return rowPack{r, p, packNames{"order", "pages"}} }

func (r *runKeys) itemPack(p int, kind string) rowPack {
	return rowPack{r, p, packNames{kind + "log", kind + "items"}}
}

// packKeys names the keys of a partition's packs.
func (r *runKeys) packKeys() []string {
	pages, items := r.pagePack(0), r.itemPack(0, "")
	return []string{pages.blocks(), pages.index(), items.blocks(), items.index()}
}

func (c *compactor) packPages(ctx context.Context, p int) error {
	pages := c.pagePack(p)
	err := pages.build(ctx, func(from int64) ([]packedRow, error) {
		return withRetryValue(ctx, c.store, func(ctx context.Context) ([]packedRow, error) { return c.pageRows(ctx, pages, from) })
	})
	if err != nil {
		return err
	}
	return c.store.withRetry(ctx, func(ctx context.Context) error { return c.store.client.Unlink(ctx, c.partKey(p, "links")).Err() })
}

// pageRows reads some pages for their pack. It uses no script, which would copy each memo twice.
func (c *compactor) pageRows(ctx context.Context, pages rowPack, from int64) ([]packedRow, error) {
	keys, err := c.store.client.LRange(ctx, pages.key(pages.list), from, from+pageStep-1).Result()
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	records, err := pages.get(ctx, keys)
	if err != nil {
		return nil, err
	}
	rows := make([]packedRow, len(keys))
	for i, raw := range records {
		rec, err := readRecord(raw)
		if err != nil {
			return nil, err
		}
		if !rec.aux {
			rec.memo = ""
		}
		rows[i] = packedRow{keys[i], string(rec.encode())}
	}
	return rows, nil
}

// packItems leaves a trimmed log as it is.
func (c *compactor) packItems(ctx context.Context, p int) error {
	err := c.itemPack(p, "").build(ctx, func(from int64) ([]packedRow, error) {
		return withRetryValue(ctx, c.store, func(ctx context.Context) ([]packedRow, error) { return c.itemRows(ctx, p, from) })
	})
	if errors.Is(err, frontier.ErrTrimmed) {
		return nil
	}
	return err
}

// itemRows reads some items for their pack.
func (c *compactor) itemRows(ctx context.Context, p int, from int64) ([]packedRow, error) {
	lines, err := c.items.logLines(ctx, "", p, uint64(from), maxBatch)
	if err != nil {
		return nil, err
	}
	if from > 0 && len(lines) > 0 {
		lines = lines[1:]
	}
	lines = firstLines(lines, maxBatchBytes)
	if len(lines) == 0 {
		return nil, nil
	}
	entries, err := c.itemPack(p, "").get(ctx, idsOf(lines))
	if err != nil {
		return nil, err
	}
	rows := make([]packedRow, len(lines))
	for i, line := range lines {
		if len(entries[i]) <= stubSize {
			return nil, errDamaged
		}
		rows[i] = packedRow{line.id, packItem(line.logged, entries[i])}
	}
	return rows, nil
}

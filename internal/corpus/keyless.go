package corpus

import (
	"context"
	"hash/maphash"
	"iter"

	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/frontier"
)

// maxPagesAtOnce is how many pages are counted in memory. More take more passes over the log.
const maxPagesAtOnce = 1 << 20

// lastingItems yields a run's items under the IDs that they have in a corpus.
//
// An item without a key is identified by its page and its position there. If a page has several
// of a type, tomorrow's first item would replace today's. So those are identified by their data.
func lastingItems(ctx context.Context, run frontier.Run, info frontier.Info) iter.Seq2[[]frontier.Item, error] {
	pages := pageCounter{seed: maphash.MakeSeed(), keyless: map[string]bool{}}
	var count int64
	for itemType, n := range info.Items {
		if fill.Keyless(itemType, info.Counters) {
			pages.keyless[itemType] = true
			count += n
		}
	}
	if count == 0 {
		return frontier.ItemBatches(ctx, run)
	}
	pages.passes = uint64(min(count, info.Pages[frontier.PageDone])/maxPagesAtOnce + 1)
	return func(yield func([]frontier.Item, error) bool) {
		for pages.pass = range pages.passes {
			if err := pages.count(ctx, run); err != nil {
				yield(nil, err)
				return
			}
			for items, err := range frontier.ItemBatches(ctx, run) {
				if !yield(pages.rename(info.Job, items), err) {
					return
				}
			}
		}
	}
}

// pageCounter finds the pages that have several items without a key, among one pass's share
// of the pages.
type pageCounter struct {
	seed         maphash.Seed
	keyless      map[string]bool // by type
	pass, passes uint64
	several      map[uint64]bool
}

// pageOf returns a hash of an item's page and type, and whether it belongs to this pass.
func (c *pageCounter) pageOf(item frontier.Item) (hash uint64, inPass bool) {
	hash = maphash.Comparable(c.seed, [2]string{item.Type, item.URL})
	return hash, hash%c.passes == c.pass
}

func (c *pageCounter) count(ctx context.Context, run frontier.Run) error {
	c.several = map[uint64]bool{}
	for items, err := range frontier.ItemBatches(ctx, run) {
		if err != nil {
			return err
		}
		for _, item := range items {
			if page, inPass := c.pageOf(item); inPass && c.keyless[item.Type] {
				_, seen := c.several[page]
				c.several[page] = seen
			}
		}
	}
	return nil
}

// rename returns the items of this pass.
func (c *pageCounter) rename(job string, items []frontier.Item) (renamed []frontier.Item) {
	for _, item := range items {
		page, inPass := c.pageOf(item)
		if c.several[page] {
			item.ID = frontier.NewKey(job, item.Type, "data", string(item.Data))
		}
		if inPass {
			renamed = append(renamed, item)
		}
	}
	return renamed
}

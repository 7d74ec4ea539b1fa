package deliver

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/trawl/trawl/internal/frontier"
)

// movedRows finds the rows without a key that have moved to another page of a list. When a
// list gets shorter, its last page is never read again, so nothing else replaces its rows.
type movedRows struct {
	run, base frontier.Run // base may be nil
	seed      maphash.Seed
	moved     map[frontier.Key]bool // nil until it is needed
}

// rowsOnOtherPages is the rowFilter for those rows.
func (m *movedRows) rowsOnOtherPages(ctx context.Context, absent []row) ([]row, error) {
	if m.moved == nil && m.base != nil {
		if err := m.load(ctx); err != nil && !errors.Is(err, frontier.ErrTrimmed) {
			return nil, err
		}
	}
	return slices.DeleteFunc(absent, func(r row) bool { return !m.moved[r.key] }), nil
}

// load finds the base's items whose data the run has on a page that was a list. Data that
// several items had does not tell which of them has moved.
func (m *movedRows) load(ctx context.Context) error {
	m.moved = map[frontier.Key]bool{}
	ownerOf, rowsOn, err := m.readBase(ctx)
	if err != nil {
		return err
	}
	for batch, err := range frontier.ItemBatches(ctx, m.run) {
		if err != nil {
			return err
		}
		for _, item := range batch {
			owner := ownerOf[m.hashData(item)]
			if owner != (frontier.Key{}) && owner != item.ID && rowsOn[maphash.String(m.seed, item.URL)] > 1 {
				m.moved[owner] = true
			}
		}
	}
	return nil
}

// readBase returns, by hashes, the ID of the only item with some data, and how many items
// each page gave.
func (m *movedRows) readBase(ctx context.Context) (ownerOf map[uint64]frontier.Key, rowsOn map[uint64]int, _ error) {
	ownerOf, rowsOn = map[uint64]frontier.Key{}, map[uint64]int{}
	for batch, err := range frontier.ItemBatches(ctx, m.base) {
		if err != nil {
			return nil, nil, err
		}
		for _, item := range batch {
			data := m.hashData(item)
			if _, isRepeat := ownerOf[data]; isRepeat {
				ownerOf[data] = frontier.Key{}
			} else if len(ownerOf) < maxPagesAtOnce {
				ownerOf[data] = item.ID
			}
			if len(rowsOn) < maxPagesAtOnce {
				rowsOn[maphash.String(m.seed, item.URL)]++
			}
		}
	}
	return ownerOf, rowsOn, nil
}

func (m *movedRows) hashData(item frontier.Item) uint64 {
	return maphash.String(m.seed, item.Type) + maphash.Bytes(m.seed, item.Data)
}

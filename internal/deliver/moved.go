package deliver

import (
	"context"
	"hash/maphash"

	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/nextpage"
)

// movedRows finds the rows without a key that have moved to another page of a list. When a
// list gets shorter, its last page is never read again, so nothing else replaces its rows.
type movedRows struct {
	run, base frontier.Run // base may be nil
	seed      maphash.Seed
	ids       map[frontier.Key]bool // nil until it is needed
}

// load finds the items of the base's lost next pages, if the run has their data on a page that
// was a list. Data that several items had does not tell which of them has moved.
func (m *movedRows) load(ctx context.Context) error {
	if m.ids != nil || m.base == nil {
		return nil
	}
	m.ids = map[frontier.Key]bool{}
	lost, err := m.lostNextPages(ctx)
	if err != nil || len(lost) == 0 {
		return err
	}
	ownerOf, rowsOn, err := m.readBase(ctx, lost)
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
				m.ids[owner] = true
			}
		}
	}
	return nil
}

// lostNextPages returns the base's next pages that the run did not read, if no failure or
// limit explains that.
func (m *movedRows) lostNextPages(ctx context.Context) (map[string]bool, error) {
	lost := map[string]bool{}
	unread := changes.NewUnread(m.run, m.base)
	for page, err := range frontier.AllPages(ctx, m.base, frontier.PageDone) {
		if err != nil {
			return nil, err
		}
		if len(lost) == maxPagesAtOnce || !nextpage.Likely(page.URL, page.Parent) {
			continue
		}
		hidden, err := unread.MayHide(ctx, page.URL, false)
		if err != nil {
			return nil, err
		}
		if !hidden {
			lost[page.URL] = true
		}
	}
	for page, err := range frontier.AllPages(ctx, m.run, frontier.PageDone) {
		if err != nil {
			return nil, err
		}
		delete(lost, page.URL)
	}
	return lost, nil
}

// readBase returns, by hashes, the ID of the only item with some data if that was on a lost page,
// and how many items each page gave.
func (m *movedRows) readBase(ctx context.Context, lost map[string]bool) (ownerOf map[uint64]frontier.Key, rowsOn map[uint64]int, _ error) {
	ownerOf, rowsOn = map[uint64]frontier.Key{}, map[uint64]int{}
	for batch, err := range frontier.ItemBatches(ctx, m.base) {
		if err != nil {
			return nil, nil, err
		}
		for _, item := range batch {
			data := m.hashData(item)
			_, isRepeat := ownerOf[data]
			if len(ownerOf) == maxPagesAtOnce || len(rowsOn) == maxPagesAtOnce {
				return nil, nil, nil // too many to tell which data is repeated
			}
			ownerOf[data] = frontier.Key{}
			if !isRepeat && lost[item.URL] {
				ownerOf[data] = item.ID
			}
			rowsOn[maphash.String(m.seed, item.URL)]++
		}
	}
	return ownerOf, rowsOn, nil
}

func (m *movedRows) hashData(item frontier.Item) uint64 {
	return maphash.String(m.seed, item.Type) + maphash.Bytes(m.seed, item.Data)
}

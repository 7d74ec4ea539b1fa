package deliver

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/nextpage"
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

// load finds the items of the base's lost next pages, if the run has their data on a page that
// was a list. Data that several items had does not tell which of them has moved.
func (m *movedRows) load(ctx context.Context) error {
	m.moved = map[frontier.Key]bool{}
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
				m.moved[owner] = true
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

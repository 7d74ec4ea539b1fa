package gate

import (
	"bytes"
	"context"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// A notice such as "Down for maintenance" may match some of a spider's selectors. It is found
// as lookalikes are, but from two pages on, so the tests are stricter.

// notice is the items that have exactly the same content.
type notice struct {
	items    []frontier.Item // without their data
	oldTexts map[uint64]bool // hashes of what stood in place of the texts that they now share
}

// addNotices adds the items of detail pages that a notice has replaced. The rows of a list may
// look alike only because they have moved.
func (c *comparison) addNotices(ctx context.Context, notFromPage []string, postponed *changes.Postponed) error {
	if c.run.Revision != c.baseline.Revision {
		return nil
	}
	for itemType := range c.run.Items {
		search := lookalikes{run: c.run, earlier: c.baseline, itemType: itemType, ignored: notFromPage, seed: maphash.MakeSeed()}
		items, err := search.notices(ctx)
		if err == nil && len(items) > 0 {
			err = c.build(ctx)
		}
		if err != nil {
			return err
		}
		for _, item := range items {
			if n := c.graph.find(item.URL); n == nil || n.gaveSeveral&c.graph.bit(itemType) == 0 {
				postponed.Emptied[item.ID.String()] = true
				postponed.Lost = append(postponed.Lost, item.URL)
			}
		}
	}
	return nil
}

// notices returns the items that had texts of their own, and now share all their content.
func (l lookalikes) notices(ctx context.Context) (items []frontier.Item, err error) {
	repeated, err := l.repeatedContents(ctx)
	if err != nil || len(repeated) == 0 {
		return nil, err
	}
	found := map[uint64]*notice{}
	var count int
	err = l.eachChanged(ctx, func(item frontier.Item, now, before map[string][]byte) {
		hash, oldTexts := l.exactHash(now), replacedTexts(now, before)
		if !repeated[hash] || oldTexts == nil || count == maxPostponed {
			return
		}
		if found[hash] == nil {
			found[hash] = &notice{oldTexts: map[uint64]bool{}}
		}
		count++
		found[hash].items = append(found[hash].items, frontier.Item{ID: item.ID, URL: item.URL})
		found[hash].oldTexts[l.exactHash(oldTexts)] = true
	})
	for _, n := range found {
		if len(n.oldTexts) > 1 && 2*len(n.oldTexts) > len(n.items) {
			items = append(items, n.items...)
		}
	}
	return items, err
}

// repeatedContents returns the hashes of the contents that several of the run's items have.
func (l lookalikes) repeatedContents(ctx context.Context) (map[uint64]bool, error) {
	isRepeated := map[uint64]bool{}
	err := l.eachContent(ctx, func(content map[string][]byte) {
		hash := l.exactHash(content)
		if _, seen := isRepeated[hash]; seen || len(isRepeated) < maxPages {
			isRepeated[hash] = seen
		}
	})
	maps.DeleteFunc(isRepeated, func(_ uint64, repeated bool) bool { return !repeated })
	return isRepeated, err
}

func (l lookalikes) exactHash(content map[string][]byte) (sum uint64) {
	for name, value := range content {
		sum += maphash.Bytes(l.seed, slices.Concat([]byte(name), value))
	}
	return sum
}

// replacedTexts returns the texts that other texts have replaced. It returns nil if there are
// none, or if fewer than two values have changed, as when only a status has.
func replacedTexts(now, before map[string][]byte) map[string][]byte {
	texts := map[string][]byte{}
	var changed int
	for name, old := range before {
		value := now[name]
		if fill.IsBlank(old) || bytes.Equal(old, value) {
			continue
		}
		changed++
		if old[0] == '"' && !fill.IsBlank(value) {
			texts[name] = old
		}
	}
	if changed < 2 || len(texts) == 0 {
		return nil
	}
	return texts
}

package gate

import (
	"bytes"
	"context"
	"hash/maphash"
	"slices"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// A notice such as "Down for maintenance" may match some of a spider's selectors. It is found
// as lookalikes are, but from two pages on, so the tests are stricter.

// addNotices adds the items of detail pages that a notice has replaced. The rows of a list may
// look alike only because they have moved.
func (c *comparison) addNotices(ctx context.Context, notFromPage []string, earlier changes.Postponed, postponed *changes.Postponed) error {
	for itemType := range c.run.Items {
		if c.run.Revision != c.baseline.Revision || !c.hasMoreBlanks(itemType) {
			continue
		}
		search := lookalikes{run: c.run, earlier: c.baseline, itemType: itemType, ignored: notFromPage, seed: maphash.MakeSeed()}
		items, err := search.notices(ctx)
		if err == nil && len(items) > 0 {
			err = c.build(ctx)
		}
		if err != nil {
			return err
		}
		for _, item := range items {
			n := c.graph.find(item.URL)
			isRow := n != nil && n.gaveSeveral&c.graph.bit(itemType) != 0
			if !isRow && !earlier.Emptied[item.ID.String()] {
				postponed.Emptied[item.ID.String()] = true
				postponed.Lost = append(postponed.Lost, item.URL)
			}
		}
	}
	return nil
}

// hasMoreBlanks reports whether some field of a type is blank more often than in the baseline.
func (c *comparison) hasMoreBlanks(itemType string) bool {
	return slices.ContainsFunc(fieldRates(c.run, itemType), func(now coverage.Rate) bool {
		was := rateOf(c.baseline, itemType, now.Name, true)
		return now.Tries-now.Hits > was.Tries-was.Hits
	})
}

// notice is the items that have the same content.
type notice struct {
	items []frontier.Item // without their data
	// oldTexts has the signatures of what stood in place of the texts that they now share. Those
	// that differ only in numbers count as one, as "3 left" and "5 left" before "Sold out".
	oldTexts map[uint64]bool
}

// notices returns the items that had texts of their own, and now share all their content.
func (l lookalikes) notices(ctx context.Context) (items []frontier.Item, err error) {
	found := map[uint64]*notice{}
	var count int
	err = l.eachChanged(ctx, func(item frontier.Item, now, before map[string][]byte) {
		oldTexts := replacedTexts(now, before)
		if len(oldTexts) == 0 || count == maxPostponed {
			return
		}
		signature := l.signature(now)
		if found[signature] == nil {
			found[signature] = &notice{oldTexts: map[uint64]bool{}}
		}
		count++
		found[signature].items = append(found[signature].items, frontier.Item{ID: item.ID, URL: item.URL})
		found[signature].oldTexts[l.signature(oldTexts)] = true
	})
	for _, n := range found {
		if len(n.oldTexts) > 1 && 2*len(n.oldTexts) > len(n.items) {
			items = append(items, n.items...)
		}
	}
	return items, err
}

// replacedTexts returns the texts that other texts have replaced, if another value is now blank.
func replacedTexts(now, before map[string][]byte) map[string][]byte {
	texts := map[string][]byte{}
	var lostValue bool
	for name, old := range before {
		switch value := now[name]; {
		case fill.IsBlank(old) || bytes.Equal(old, value):
		case fill.IsBlank(value):
			lostValue = true
		case old[0] == '"':
			texts[name] = old
		}
	}
	if !lostValue {
		return nil
	}
	return texts
}

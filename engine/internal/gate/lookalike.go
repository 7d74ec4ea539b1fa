package gate

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/compact"
)

// A block page may match a spider's selectors, and it always gives an item to bare URLs.
// It then shows as many items that used to differ and now look alike.
const (
	minLookalikes = 5
	// trackedContents is how many of the most frequent contents are counted at once.
	trackedContents = 64
	// comparedBytes is how much of a value decides whether items look alike.
	comparedBytes = 512
	// maxOldValues bounds the memory for telling that the old values differed.
	maxOldValues = 10_000
)

// lookalikes searches a run for the items of one type that a block page has replaced.
type lookalikes struct {
	run, earlier *Run
	itemType     string
	ignored      []string // fields that are not read from the page, as "type.field"
	seed         maphash.Seed
}

// content returns an item's values that are read from its page, by quoted name.
func (l lookalikes) content(item frontier.Item) map[string][]byte {
	values := map[string][]byte{}
	for name, value := range compact.Members(item.Data) {
		field := l.itemType + "." + string(name[1:len(name)-1])
		if !slices.Contains(l.ignored, field) && string(value) != `"`+item.URL+`"` {
			values[string(name)] = value
		}
	}
	return values
}

// signature is the same for contents that differ only in words with digits, as request IDs are.
func (l lookalikes) signature(content map[string][]byte) (sum uint64) {
	for name, value := range content {
		var h maphash.Hash
		h.SetSeed(l.seed)
		_, _ = h.WriteString(name) // it cannot fail
		for word := range bytes.FieldsSeq(value[:min(len(value), comparedBytes)]) {
			if value[0] != '"' || !bytes.ContainsAny(word, "0123456789") {
				_, _ = h.Write(word)
			}
		}
		sum += h.Sum64()
	}
	return sum
}

// frequent returns the signatures that may be shared by more than a number of items. It
// counts by the Misra-Gries algorithm, which is low by at most one in trackedContents.
func (l lookalikes) frequent(ctx context.Context, threshold int64) (map[uint64]int64, error) {
	counts := map[uint64]int64{}
	var undercount int64
	for batch, err := range frontier.ItemBatches(ctx, l.run.Stored) {
		if err != nil {
			return nil, err
		}
		for _, item := range batch {
			if item.Type != l.itemType {
				continue
			}
			counts[l.signature(l.content(item))]++
			if len(counts) <= trackedContents {
				continue
			}
			undercount++
			for signature := range counts {
				counts[signature]--
			}
			maps.DeleteFunc(counts, func(_ uint64, n int64) bool { return n == 0 })
		}
	}
	maps.DeleteFunc(counts, func(_ uint64, n int64) bool { return n+undercount <= threshold })
	return counts, nil
}

// group is the items with one signature that have lost all that was their own.
type group struct {
	first     map[string][]byte
	url       string // of the first
	count     int64
	oldValues map[string]bool // what stood in place of the texts that they now share
	text      []byte          // the shortest of those texts
}

// add takes an item's content, and what that was before.
func (g *group) add(url string, now, before map[string][]byte) {
	if g.first == nil {
		g.first, g.url, g.oldValues = now, url, map[string]bool{}
	} else if url == g.url {
		return // rows of one page are no sign of a block page
	}
	var old, text []byte
	for _, name := range slices.Sorted(maps.Keys(now)) {
		value := now[name]
		shared, changed := bytes.Equal(value, g.first[name]), !bytes.Equal(value, before[name])
		if !shared && !changed {
			return
		}
		if shared && changed && value[0] == '"' && !fill.IsBlank(value) {
			old = append(old, before[name][:min(len(before[name]), comparedBytes)]...)
			if text == nil || len(value) < len(text) {
				text = value
			}
		}
	}
	if text == nil {
		return
	}
	g.count++
	g.text = text
	if len(g.oldValues) < maxOldValues {
		g.oldValues[string(old)] = true
	}
}

// check returns a message if more than a share of the earlier run's items were replaced.
func (l lookalikes) check(ctx context.Context, share float64) (string, error) {
	before := l.earlier.Items[l.itemType]
	threshold := max(int64(share*float64(before)+epsilon), minLookalikes-1)
	if before < minItems || l.run.Items[l.itemType] <= threshold || l.run.Trimmed+l.earlier.Trimmed > 0 {
		return "", nil
	}
	frequent, err := l.frequent(ctx, threshold)
	if err != nil || len(frequent) == 0 {
		return "", err
	}
	groups, err := l.group(ctx, frequent)
	for _, g := range groups {
		if g.count > threshold && 2*int64(len(g.oldValues)) >= min(g.count, maxOldValues) {
			return fmt.Sprintf("%d items of type %s that differed in run %d now have the same content, %.80s; likely cause: a block page; see %s",
				g.count, l.itemType, l.earlier.Number, g.text, g.url), nil
		}
	}
	return "", err
}

func (l lookalikes) group(ctx context.Context, signatures map[uint64]int64) (map[uint64]*group, error) {
	groups := map[uint64]*group{}
	err := l.eachChanged(ctx, func(item frontier.Item, now, before map[string][]byte) {
		signature := l.signature(now)
		if signatures[signature] == 0 {
			return
		}
		if groups[signature] == nil {
			groups[signature] = &group{}
		}
		groups[signature].add(item.URL, now, before)
	})
	return groups, err
}

// eachChanged visits the items that differ from the earlier run's, with both contents.
func (l lookalikes) eachChanged(ctx context.Context, visit func(item frontier.Item, now, before map[string][]byte)) error {
	for batch, err := range frontier.ItemBatches(ctx, l.run.Stored) {
		if err != nil {
			return err
		}
		earlier, err := frontier.FindAll(ctx, l.earlier.Stored, batch)
		if err != nil {
			return err
		}
		for _, item := range batch {
			was, known := earlier[item.ID]
			if known && item.Type == l.itemType && !bytes.Equal(was.Data, item.Data) {
				visit(item, l.content(item), l.content(was))
			}
		}
	}
	return nil
}

// Package dedupe decides which items are copies of others. Its index is in a table of the
// store, and is changed only for the items that are new or different.
//
// Items have a fixed rank; see compareRank. An item is a copy if, in this order:
//
//  1. its page names a better-ranked page as canonical, and that is plausible;
//  2. it is a list that repeats the pages that it links to;
//  3. its text is nearly that of a better-ranked item that is kept.
//
// These rules have one solution for a set of items, whatever the order in which they came.
// The index finds it by queueing every item whose verdict another's may have changed. There is
// one exception: a copy that is no longer crawled stays a copy when its original is edited.
package dedupe

import (
	"bytes"
	"encoding/json"

	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/corpus/internal/similar"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/internal/lib/compact"
	"github.com/trawl/trawl/internal/web/weburl"
)

// textCacheBytes is the memory for the texts that were compared last.
const textCacheBytes = 32 << 20

// Items is where the items of an index are.
type Items interface {
	// Load returns the item that was last given to Put with an ID.
	Load(id frontier.Key) frontier.Item
	// Judged is called with each verdict, in the transaction that stores it.
	Judged(id frontier.Key, kept bool)
}

// Index changes the index in a table.
type Index struct {
	tx    *kv.Tx
	items Items
	queue queue
	texts *cache.Map[*similar.Text] // by version
}

// Open returns the index in a transaction's table, which may be empty.
func Open(tx *kv.Tx, items Items) *Index {
	return &Index{tx: tx, items: items, queue: queue{tx}, texts: cache.New[*similar.Text](textCacheBytes)}
}

// SetCanonicals records the URL that each page names as canonical, or "" if it names none.
// It comes before Put for the pages' items.
func (x *Index) SetCanonicals(byPage map[string]string) error {
	var keys []string
	for url := range byPage {
		keys = append(keys, canonicalKey(url))
	}
	x.tx.Prefetch(keys)
	for url, canonical := range byPage {
		x.tx.Put(canonicalKey(url), []byte(canonical))
	}
	return x.tx.Checkpoint()
}

// Put adds items or replaces them. Settle gives them their verdicts.
func (x *Index) Put(items []frontier.Item) {
	var keys []string
	for _, item := range items {
		keys = append(keys, recordKey(item.ID), canonicalKey(item.URL), itemsKey(item.URL, item.Type), claimsKey(item.URL))
	}
	x.tx.Prefetch(keys)
	for _, item := range items {
		x.put(item)
	}
}

func (x *Index) put(item frontier.Item) {
	r := &record{id: item.ID, Type: item.Type, URL: item.URL, Canonical: x.canonicalOf(item)}
	version := frontier.NewKey(item.Type, item.URL, r.Canonical, string(item.Data))
	r.Version = version[:]
	old := loadRecord(x.tx, item.ID)
	if old != nil && bytes.Equal(old.Version, r.Version) {
		if old.ListLike && old.Kind != List { // the pages that it links to may be known by now
			x.queue.add(r.id)
		}
		return
	}
	if old == nil {
		old = &record{}
	}
	x.withdraw(old)
	x.setVerdict(old, verdict{})
	text := similar.Read(item)
	x.texts.Put(string(r.Version), text, text.Size())
	r.Bands, r.ListLike = text.Bands(item.Type), text.List() != nil
	if !r.ListLike && !r.namesOther() {
		r.Opening = text.Opening()
	}
	r.save(x.tx)
	x.moveOpening(old, r)
	if old.URL != r.URL || old.Canonical != r.Canonical {
		x.unlink(old)
		x.link(r)
	}
	x.queue.add(r.id)
}

// canonicalOf prefers an item's own field to what its page names.
func (x *Index) canonicalOf(item frontier.Item) string {
	for name, value := range compact.Members(item.Data) {
		var text string
		if string(name) != `"canonical"` || json.Unmarshal(value, &text) != nil {
			continue
		}
		if u, err := weburl.Parse(text); err == nil {
			return u.String()
		}
	}
	return string(x.tx.Get(canonicalKey(item.URL)))
}

// Settle gives a verdict to each item that needs one. After a kill, it continues.
func (x *Index) Settle() error {
	prefetch := func(ids []frontier.Key) {
		var keys []string
		for _, r := range loadRecords(x.tx, ids) {
			keys = append(keys, r.bucketKeys()...)
		}
		x.tx.Prefetch(keys)
	}
	return x.queue.drain(prefetch, x.judge)
}

func (x *Index) judge(id frontier.Key) {
	r := loadRecord(x.tx, id)
	if r == nil {
		return // the transaction has failed
	}
	v := x.canonicalVerdict(r)
	if v.Kind == "" {
		v = x.listVerdict(r)
	}
	if v.Kind != "" {
		x.withdraw(r)
	} else if !r.Indexed {
		v = x.keepOrMatch(r)
	}
	x.setVerdict(r, v)
	r.save(x.tx)
	x.items.Judged(id, v.Kind == "")
}

func (x *Index) setVerdict(r *record, v verdict) {
	switch {
	case r.Kind == "" && v.Kind != "":
		addTo(x.tx, copyCountKey, 1)
	case r.Kind != "" && v.Kind == "":
		addTo(x.tx, copyCountKey, -1)
	}
	r.verdict = v
}

func (x *Index) text(r *record) *similar.Text {
	text, cached := x.texts.Get(string(r.Version))
	if !cached {
		text = similar.Read(x.items.Load(r.id))
		x.texts.Put(string(r.Version), text, text.Size())
	}
	return text
}

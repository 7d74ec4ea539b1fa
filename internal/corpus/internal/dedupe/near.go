package dedupe

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/similar"
	"github.com/trawl/trawl/internal/frontier"
)

// The pages of one template share many bands. These limits bound the work for each of them.
const (
	maxBucket     = 64
	maxCandidates = 12
)

// keepOrMatch applies the third rule. If the item is kept, it enters the buckets, and the
// worse-ranked items that it is a copy of leave them.
func (x *Index) keepOrMatch(r *record) verdict {
	if x.copiesEarlierVersion(r) {
		return r.verdict
	}
	var displaced []*record
	for _, other := range x.candidates(r) {
		kind := x.match(r, other)
		switch {
		case kind == "":
		case compareRank(other, r) < 0:
			x.tx.List(copiesKey(other.id)).Append(r.id)
			return verdict{Kind: kind, Of: other.id[:], OfVersion: other.Version}
		default:
			displaced = append(displaced, other)
		}
	}
	for _, other := range displaced {
		x.withdraw(other)
		other.save(x.tx)
		x.queue.add(other.id)
	}
	for _, key := range r.bucketKeys() {
		if bucket := x.tx.Set(key); bucket.Len() < maxBucket {
			bucket.Add(r.id)
		}
	}
	r.Indexed = true
	return verdict{}
}

// copiesEarlierVersion reports whether an item is a copy of a page that has been edited since.
// It stays a copy, or the page's old text would come back under another URL.
func (x *Index) copiesEarlierVersion(r *record) bool {
	if r.OfVersion == nil {
		return false
	}
	original := loadRecord(x.tx, frontier.Key(r.Of))
	return original != nil && !bytes.Equal(original.Version, r.OfVersion) && compareRank(original, r) < 0
}

// Revisit has copies of an earlier version judged again, since the site still has them. It is
// called for a run's items, after Put for all of them.
func (x *Index) Revisit(items []frontier.Item) {
	for _, r := range loadRecords(x.tx, frontier.IDs(items)) {
		if x.copiesEarlierVersion(r) {
			r.OfVersion = nil
			r.save(x.tx)
			x.queue.add(r.id)
		}
	}
}

// candidates returns the kept items that share the most bands with one, the best-ranked first.
func (x *Index) candidates(r *record) []*record {
	keys := r.bucketKeys()
	x.tx.Prefetch(keys)
	shared := map[frontier.Key]int{}
	for _, key := range keys {
		for _, id := range x.tx.Set(key).All() {
			shared[id]++
		}
	}
	ids := slices.SortedFunc(maps.Keys(shared), func(a, b frontier.Key) int {
		return cmp.Or(cmp.Compare(shared[b], shared[a]), a.Compare(b))
	})
	records := loadRecords(x.tx, ids[:min(len(ids), maxCandidates)])
	slices.SortFunc(records, compareRank)
	return records
}

// match returns the kind of copy that two items are of each other, or "".
func (x *Index) match(r, other *record) Kind {
	a, b := x.text(r), x.text(other)
	switch {
	case r.Type != other.Type || !similar.Copies(a, b):
		return ""
	case a.Exact == b.Exact:
		return Exact
	}
	return Near
}

// withdraw takes a kept item out of the buckets, and queues its copies.
func (x *Index) withdraw(r *record) {
	if !r.Indexed {
		return
	}
	keys := r.bucketKeys()
	x.tx.Prefetch(keys)
	for _, key := range keys {
		x.tx.Set(key).Remove(r.id)
	}
	copies := x.tx.List(copiesKey(r.id))
	x.queue.add(copies.All()...)
	copies.Clear()
	r.Indexed = false
}

package redis

import (
	"strconv"

	"github.com/trawl/trawl/internal/frontier"
)

// commitCall holds the arguments of one call to commit.lua.
type commitCall struct {
	results, pages, items, sums, offered []any
	bytes                                int
	// dependency is what the results and offers depend on, packed; see audit.go.
	dependency []byte
}

// commitBatch sorts pages and items into calls to their partitions.
type commitBatch struct {
	run      *run
	maxDepth int
	seen     *frontier.Seen
	calls    [][]*commitCall // by partition
	pages    map[frontier.Key]batchedPage
}

type batchedPage struct {
	entry  *frontier.Entry
	parent ref
	depth  int
	call   *commitCall
	index  int // of its record in call.pages
}

// reserve returns a call to a partition that has room for one more page or item.
func (b *commitBatch) reserve(p, bytes int) *commitCall {
	var call *commitCall
	if n := len(b.calls[p]); n > 0 {
		call = b.calls[p][n-1]
	}
	if call == nil || len(call.pages)/2+len(call.items)/3 >= maxBatch || call.bytes >= maxBatchBytes {
		call = &commitCall{}
		b.calls[p] = append(b.calls[p], call)
	}
	call.bytes += bytes
	return call
}

// addPages adds the entries that Redis is not known to have at this depth.
func (b *commitBatch) addPages(parent ref, childDepth int, entries []frontier.Entry) {
	limited := b.maxDepth >= 0
	for i := range entries {
		e := &entries[i]
		depth := e.DepthAmong(childDepth)
		if known, ok := b.seen.Depth(e.Key); ok && (known <= depth || !limited) {
			continue
		}
		page, batched := b.pages[e.Key]
		if batched && (page.depth <= depth || !limited || e.Skip != "") {
			continue
		}
		reason := e.Skip
		if reason == "" && limited && depth > b.maxDepth {
			reason = frontier.TooDeep
		}
		if !batched {
			call := b.reserve(b.run.partitionOf(e.Host), len(e.URL)+len(e.Request))
			page = batchedPage{entry: e, parent: parent, call: call, index: len(call.pages) + 1}
			call.pages = append(call.pages, e.Key[:], nil)
		}
		// A shorter path changes only the depth: the first request and parent stay.
		page.depth = depth
		page.call.pages[page.index] = newRecord(page.entry, depth, page.parent, reason)
		b.pages[e.Key] = page
	}
}

func (b *commitBatch) addItems(page frontier.Key, items []frontier.Item) {
	for i := range items {
		item := &items[i]
		call := b.reserve(b.run.partitionOfItem(item.ID), len(item.Data))
		var origin frontier.Key // an item without one is never a collision
		if !item.KeepFirst {
			origin = frontier.NewKey(string(page[:]), strconv.Itoa(i))
		}
		call.items = append(call.items, item.ID[:], item.Type, newEntry(item, origin))
	}
}

// takeLast removes the last call to a partition from the batch, and returns it. It
// returns an empty call if there is none, or if p is nil.
func (b *commitBatch) takeLast(p *partition) *commitCall {
	if p == nil || len(b.calls[p.index]) == 0 {
		return &commitCall{}
	}
	calls := b.calls[p.index]
	b.calls[p.index] = calls[:len(calls)-1]
	return calls[len(calls)-1]
}

// markStored records that Redis has the batch's pages.
func (b *commitBatch) markStored() {
	for key, page := range b.pages {
		b.seen.Note(key, page.depth)
	}
}

// addResults adds results to a call for the partition that has their leases.
func (b *commitBatch) addResults(call *commitCall, results []leasedResult) {
	sums := map[string]int64{}
	for _, r := range results {
		var lane string
		if r.State == frontier.PageQueued {
			lane = r.Host
			if b.run.partitionOf(lane) != r.leasePart.index {
				lane = crossPartitionMark + lane
			}
		}
		summary := be.AppendUint32([]byte{stateCode(r.State), flag(r.aux)}, uint32(r.depth))
		summary = append(summary, flag(r.Untried))
		summary = be.AppendUint64(summary, uint64(r.After.Microseconds()))
		summary = append(summary, lane...)
		summary = append(summary, 0)
		summary = appendReason(summary, r.Reason)

		record := appendHead(nil, r.State, r.aux, r.depth, r.Attempts)
		record = append(record, r.fixed...)
		record = appendEnd(record, r.Result)

		var links []byte
		if b.maxDepth >= 0 && r.depth > 0 && len(r.Children) > 0 {
			links = frontier.EncodeEntries(r.Children)
		}
		lease := append(be.AppendUint64(nil, r.Token), r.place...)
		call.results = append(call.results, lease, summary, record, links)
		for name, n := range r.Counters {
			sums[counterField+name] += n
		}
		if len(r.Rejected) > 0 {
			sums[rejectedField] += int64(len(r.Rejected))
		}
	}
	for field, n := range sums {
		call.sums = append(call.sums, field, n)
	}
}

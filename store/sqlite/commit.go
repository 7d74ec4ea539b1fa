package sqlite

import (
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"errors"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// batch is one transaction's changes to a run. Its write methods change the
// database and the ledger; once that has been committed, apply changes memory.
type batch struct {
	*queue
	fresh    []*page
	ended    []ending
	newItems []frontier.Item
	outcomes []pageOutcome // that are not yet written
}

var (
	pageInsertion = newInsertion("pages (id, run, key, state, host, priority, depth, parent, aux, reason, url, request, status)", 13)
	itemInsertion = newInsertion("items", 6)
)

// writeWaiting writes the rows that wait to share a statement.
func (b *batch) writeWaiting() error {
	err := errors.Join(writeOutcomes(b.w, b.outcomes), b.pageRows.flush(), b.itemRows.flush())
	b.outcomes = b.outcomes[:0]
	return err
}

type ending struct {
	page   *page
	result *frontier.Result
	due    time.Time
}

func (q *queue) Add(_ context.Context, entries []frontier.Entry) error {
	q.w.mu.Lock()
	defer q.w.mu.Unlock()
	return q.change(nil, func(b *batch) error { return b.writeLinks(offer{entries: entries}) })
}

func (q *queue) Commit(_ context.Context, results []frontier.Result) error {
	q.w.mu.Lock()
	defer q.w.mu.Unlock()
	pages := make(map[uint64]*page, len(results))
	current := make([]*frontier.Result, 0, len(results))
	q.hosts.mu.Lock()
	for i := range results {
		r := &results[i]
		if p := q.leased[r.Token]; p != nil && p.Key == r.Key && pages[r.Token] == nil {
			pages[r.Token], current = p, append(current, r)
		}
	}
	q.hosts.mu.Unlock()
	return q.change(pages, func(b *batch) error {
		b.ended = make([]ending, 0, len(current))
		b.outcomes = make([]pageOutcome, 0, len(current))
		b.newItems = make([]frontier.Item, 0, len(current))
		if err := b.prefetchKeys(current); err != nil {
			return err
		}
		for _, r := range current {
			if err := b.writeResult(pages[r.Token], r); err != nil {
				return err
			}
		}
		return nil
	})
}

// prefetchKeys prepares the lookups of the results' items, and of their links that are not in the cache.
func (b *batch) prefetchKeys(results []*frontier.Result) error {
	var links, items []frontier.Key
	if b.pages.stored > 0 {
		links = b.uncachedLinks(results)
	}
	if b.items.stored > 0 {
		for _, r := range results {
			items = append(items, frontier.IDs(r.Items)...)
		}
	}
	return errors.Join(b.pages.prefetch(links), b.items.prefetch(items))
}

func (b *batch) uncachedLinks(results []*frontier.Result) (keys []frontier.Key) {
	for _, r := range results {
		b.seen.Prefetch(r.Children)
	}
	for _, r := range results {
		for i := range r.Children {
			if _, cached := b.seen.Depth(r.Children[i].Key); !cached {
				keys = append(keys, r.Children[i].Key)
			}
		}
	}
	return keys
}

func (b *batch) writeResult(p *page, r *frontier.Result) error {
	end := ending{p, r, time.Now().Add(r.After)}
	b.ended = append(b.ended, end)
	b.outcomes = append(b.outcomes, pageOutcome{p.id, outcome{
		state: rowStateOf(r.State), reason: r.Reason, detail: r.Detail, final: r.Final, status: r.Status, attempts: r.Attempts,
	}})
	if !p.underway && !p.Aux {
		b.ledger.Tried++
	}
	if r.State == frontier.PageQueued {
		_, err := b.w.exec("INSERT OR REPLACE INTO underway VALUES (?, ?, ?, ?)", p.id, r.Host, end.due.UnixMilli()+1, r.Hop)
		return err
	}
	if p.underway {
		if _, err := b.w.exec("DELETE FROM underway WHERE id = ?", p.id); err != nil {
			return err
		}
	}
	if len(r.Memo) > 0 {
		if _, err := b.w.exec("INSERT INTO memos VALUES (?, ?)", p.id, r.Memo); err != nil {
			return err
		}
	}
	b.ledger.Count(frontier.PageQueued, "", p.Aux, -1)
	b.ledger.Count(r.State, r.Reason, p.Aux, 1)
	if r.Untried {
		if !p.Aux {
			b.ledger.Tried--
		}
		return nil
	}
	return b.writeOutput(p, r)
}

func (b *batch) writeOutput(p *page, r *frontier.Result) error {
	depth := p.Depth
	if b.policy.MaxDepth >= 0 && depth > 0 {
		// A shorter path may have turned up since the page was read, and still may.
		if err := b.w.each(into(&depth), "SELECT depth FROM pages WHERE id = ?", p.id); err != nil {
			return err
		}
		if len(r.Children) > 0 {
			if _, err := b.w.exec("INSERT INTO links VALUES (?, ?)", p.id, frontier.EncodeEntries(r.Children)); err != nil {
				return err
			}
		}
	}
	b.ledger.Depth = max(b.ledger.Depth, depth)
	if depth == 0 && r.State == frontier.PageDone && !p.Aux {
		b.ledger.StartsDone++
	}
	for name, n := range r.Counters {
		b.ledger.Counters[name] += n
	}
	for i := range r.Items {
		if err := b.writeItem(&r.Items[i]); err != nil {
			return err
		}
	}
	b.ledger.Rejected += int64(len(r.Rejected))
	if err := b.writeNotes(frontier.Rejection, r.Rejected...); err != nil {
		return err
	}
	children := offer{parent: p.id, depth: childDepth(depth, p.Aux), entries: r.Children}
	if !p.Aux {
		children.parentURL = cmp.Or(r.Final, p.URL)
	}
	return b.writeLinks(children)
}

func childDepth(depth int, aux bool) int {
	if aux {
		return depth
	}
	return depth + 1
}

func (b *batch) writeItem(item *frontier.Item) error {
	id, err := b.items.id(item.ID)
	if err != nil {
		return err
	}
	if id == 0 {
		low, _ := b.ids()
		b.ledger.LastItem++
		b.ledger.Items[item.Type]++
		id = low + b.ledger.LastItem
		b.items.add(item.ID, id)
		fetched := item.FetchedAt.Unix()
		b.newItems = append(b.newItems, frontier.Item{ID: item.ID, Type: item.Type, URL: item.URL, FetchedAt: time.Unix(fetched, 0).UTC(), Data: item.Data})
		return b.itemRows.add(id, item.ID[:], item.Type, item.URL, fetched, item.Data)
	}
	if item.KeepFirst {
		return nil
	}
	if err := b.itemRows.flush(); err != nil {
		return err
	}
	var first frontier.Item
	err = b.w.each(into(&first.URL, &first.Data), "SELECT url, data FROM items WHERE id = ?", id)
	if err != nil || bytes.Equal(first.Data, item.Data) {
		return err
	}
	return b.writeDropped(item, first.URL)
}

// apply brings memory up to date. The caller holds hosts.mu.
func (b *batch) apply(now time.Time) {
	low, _ := b.ids()
	b.tail.add(b.newItems, low+b.ledger.LastItem)
	touched := map[*lane]struct{}{}
	for _, p := range b.fresh {
		if b.lanes[p.Host] == nil && len(b.lanes) >= maxLanes {
			b.overflow = true
			continue
		}
		l := b.lane(p.Host, now)
		l.offer(p)
		touched[l] = struct{}{}
	}
	for _, end := range b.ended {
		p, r := end.page, end.result
		l := b.lanes[p.Host]
		l.users--
		touched[l] = struct{}{}
		delete(b.leased, p.Token)
		if _, out := b.slots[p.Token]; out {
			delete(b.slots, p.Token)
			l.host.endSlot(p.Token, frontier.Feedback{})
		}
		if r.State == frontier.PageQueued {
			p.underway, p.Host, p.Hop, p.Attempts, p.due = true, r.Host, r.Hop, r.Attempts, end.due
			heap.Push(&b.waiting, p)
		} else if r.Untried {
			b.refund(p)
		}
	}
	for l := range touched {
		b.settle(l, now)
	}
	b.changed.Raise()
}

package redis

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// commitKeys names the keys that commit.lua has beyond those of partition.lua.
func commitKeys() []string {
	return []string{"order", "links", "stale", "collisions", "samples", "log", "items", "writes", "dropped"}
}

// bundle is the arguments of one call to commit.lua.
type bundle struct {
	results, pages, items, sums, offered []any
	bytes                                int
	// dependency is what the results and offers rest on, packed; see audit.go.
	dependency []byte
}

// shipment is pages and items on their way to their partitions.
type shipment struct {
	*queue
	bundles [][]*bundle // by partition
	packed  map[frontier.Key]parcel
}

// parcel is a page in a bundle.
type parcel struct {
	entry  *frontier.Entry
	parent ref
	depth  int
	in     *bundle
	at     int // its record's place among the pages
}

// newShipment starts one. The caller holds q.committing.
func (q *queue) newShipment(ctx context.Context) (*shipment, error) {
	if err := q.recheck(ctx); err != nil {
		return nil, err
	}
	for _, p := range q.parts {
		for key := range slices.Chunk(p.news, len(frontier.Key{})) {
			q.seen.Note(frontier.Key(key), 0) // there is news only where depth does not matter
		}
		p.news = nil
	}
	return &shipment{queue: q, bundles: make([][]*bundle, len(q.parts)), packed: map[frontier.Key]parcel{}}, nil
}

// room returns a partition's bundle that has room for more.
func (s *shipment) room(p, bytes int) *bundle {
	all := s.bundles[p]
	if n := len(all); n == 0 || len(all[n-1].pages)/2+len(all[n-1].items)/3 >= maxBatch || all[n-1].bytes >= maxBatchBytes {
		all = append(all, &bundle{})
		s.bundles[p] = all
	}
	all[len(all)-1].bytes += bytes
	return all[len(all)-1]
}

// addPages packs the entries that Redis is not known to have at this depth.
func (s *shipment) addPages(parent ref, depth int, entries []frontier.Entry) {
	limited := s.policy.MaxDepth >= 0
	for i := range entries {
		e := &entries[i]
		if known, ok := s.seen.Depth(e.Key); ok && (known <= depth || !limited) {
			continue
		}
		known, packed := s.packed[e.Key]
		if packed && (known.depth <= depth || !limited || e.Skip != "") {
			continue
		}
		reason := e.Skip
		if reason == "" && limited && depth > s.policy.MaxDepth {
			reason = frontier.TooDeep
		}
		if !packed {
			b := s.room(s.partitionOf(e.Host), len(e.URL)+len(e.Request))
			known = parcel{entry: e, parent: parent, in: b, at: len(b.pages) + 1}
			b.pages = append(b.pages, e.Key[:], nil)
		}
		// A shorter path changes only the depth: the first request and parent stay.
		known.depth, known.in.pages[known.at] = depth, newRecord(known.entry, depth, known.parent, reason)
		s.packed[e.Key] = known
	}
}

func (s *shipment) addItems(page frontier.Key, items []frontier.Item) {
	for i := range items {
		item := &items[i]
		b := s.room(s.partitionOfItem(item.ID), len(item.Data))
		var origin frontier.Key // with none, it is never a collision
		if !item.KeepFirst {
			origin = frontier.NewKey(string(page[:]), strconv.Itoa(i))
		}
		b.items = append(b.items, item.ID[:], item.Type, newEntry(item, origin))
	}
}

// deliver sends the bundles. If last is not nil, it keeps back the last one for
// that partition, and returns it.
func (s *shipment) deliver(ctx context.Context, last *part) (*bundle, error) {
	kept := &bundle{}
	if last != nil && len(s.bundles[last.index]) > 0 {
		all := s.bundles[last.index]
		s.bundles[last.index], kept = all[:len(all)-1], all[len(all)-1]
	}
	return kept, s.eachPartition(func(p int) error {
		for _, b := range s.bundles[p] {
			if _, err := s.commit(ctx, s.parts[p], b); err != nil {
				return err
			}
		}
		return nil
	})
}

// arrived notes that Redis has the shipment's pages.
func (s *shipment) arrived() {
	for key, page := range s.packed {
		s.seen.Note(key, page.depth)
	}
}

// commit sends a bundle, and returns the places in it of the results that are not
// current. If there are any, nothing has been written. The caller holds q.committing.
func (q *queue) commit(ctx context.Context, p *part, b *bundle) (lost []any, err error) {
	outOfScope := int64(frontier.MaxOutOfScope)
	q.mu.Lock()
	for _, other := range q.parts {
		if other != p {
			outOfScope -= other.outOfScope
		}
	}
	q.mu.Unlock()
	var counts []byte
	for _, n := range []int{
		len(b.results) / 4, len(b.pages) / 2, len(b.items) / 3, len(b.sums) / 2, len(b.offered) / 2,
		q.policy.MaxDepth, int(outOfScope), frontier.MaxCollisionNotes, frontier.MaxDropped,
	} {
		counts = be.AppendUint32(counts, uint32(min(n, 1<<31-1)))
	}
	header := []any{append(counts, pack(p.heard)...), q.writer.next(p.index), b.dependency}
	args := slices.Concat(header, b.results, b.pages, b.items, b.sums, b.offered)
	// One broken connection need not start a commit over, on every partition. A longer
	// wait must, since the leases may lapse meanwhile.
	began := time.Now()
	r, err := q.call(ctx, p, "commit", args...)
	if isTransient(err) && !isOOM(err) && time.Since(began) < q.policy.Lease/4 {
		r, err = q.call(ctx, p, "commit", args...)
	}
	if errors.Is(err, errBehind) {
		q.behind.Store(true)
	}
	if err != nil {
		return nil, err
	}
	q.writer.confirm(p.index)
	result := list(r.result)
	if len(result) > 1 {
		p.news, p.heard = append(p.news, text(result[1])...), number(result[2])
	}
	return list(result[0]), nil
}

func (q *queue) Add(ctx context.Context, entries []frontier.Entry) error {
	return q.store.withRetry(ctx, func(ctx context.Context) error {
		q.committing.Lock()
		defer q.committing.Unlock()
		s, err := q.newShipment(ctx)
		if err != nil {
			return err
		}
		s.addPages(ref{}, 0, entries)
		_, err = s.deliver(ctx, nil)
		if err == nil {
			s.arrived()
			q.starts.add(q.writer.dependency())
		}
		return err
	})
}

func childDepth(depth int, aux bool) int { return depth + int(flag(!aux)) }

// offerAgain gives the children of some pages the lower depth that their parents
// have come to have.
func (q *queue) offerAgain(ctx context.Context, p *part) error {
	reply, err := q.store.eval(ctx, "stale", q.ownKeys(p.index, "stale", "pages", "links"))
	if err != nil {
		return err
	}
	q.committing.Lock()
	defer q.committing.Unlock()
	s, err := q.newShipment(ctx)
	if err != nil {
		return err
	}
	done := &bundle{}
	for page := range slices.Chunk(list(reply), 3) {
		rec, err := readRecord(text(page[1]))
		if err != nil {
			return err
		}
		children, err := frontier.DecodeEntries([]byte(text(page[2])))
		if err != nil {
			return err
		}
		s.addPages(ref{p.index, text(page[0])}, childDepth(rec.Depth, rec.aux), children)
		done.offered = append(done.offered, page[0], rec.Depth)
	}
	if _, err := s.deliver(ctx, nil); err != nil {
		return err
	}
	s.arrived()
	done.dependency = q.writer.dependency().pack()
	_, err = q.commit(ctx, p, done)
	return err
}

// ending is a result with the lease that it ends.
type ending struct {
	*frontier.Result
	ticket
}

func (q *queue) Commit(ctx context.Context, results []frontier.Result) error {
	return q.store.withRetry(ctx, func(ctx context.Context) error {
		if err := q.values.save(ctx); err != nil {
			return err
		}
		q.committing.Lock()
		defer q.committing.Unlock()
		for chunk := range slices.Chunk(results, maxLeases) {
			for again := true; again; {
				// A node that was frozen or cut off must not add what its lost pages led to.
				err := q.renew(ctx, q.policy.Lease/2)
				if err == nil {
					again, err = q.tryCommit(ctx, q.current(chunk))
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// current returns the results whose leases the node has, as far as it knows.
func (q *queue) current(results []frontier.Result) (endings []ending) {
	taken := make(map[uint64]bool, len(results))
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := range results {
		r := &results[i]
		if t := q.out[r.Token]; t != nil && t.home != nil && t.key == r.Key && !taken[r.Token] {
			endings, taken[r.Token] = append(endings, ending{r, *t}), true
		}
	}
	return endings
}

// tryCommit stores results, and reports whether some are left to be stored again
// because they went with one that was not current.
//
// Children and items go in first. If the node dies before the results follow, their
// pages are fetched again and the repeats are absorbed. Those that belong to the
// same partition as all the results go with them, in one script.
func (q *queue) tryCommit(ctx context.Context, endings []ending) (again bool, err error) {
	if len(endings) == 0 {
		return false, nil
	}
	s, err := q.newShipment(ctx)
	if err != nil {
		return false, err
	}
	byHome, only := make([][]ending, len(q.parts)), endings[0].home
	var rejected []frontier.Note
	for _, e := range endings {
		if byHome[e.home.index] = append(byHome[e.home.index], e); e.home != only {
			only = nil
		}
		s.addPages(ref{e.home.index, string(e.key[:])}, childDepth(e.depth, e.aux), e.Children)
		if len(e.Children) > 0 {
			q.parents.put(string(e.key[:]), cmp.Or(e.Final, e.url), e.aux)
		}
		s.addItems(e.key, e.Items)
		rejected = append(rejected, e.Rejected...)
	}
	if len(rejected) > 0 {
		if err := q.saveCursor(ctx, frontier.Cursor{}, nil, rejected); err != nil {
			return false, err
		}
	}
	kept, err := s.deliver(ctx, only)
	if err != nil {
		return false, err
	}
	kept.dependency = q.writer.dependency().pack()
	refused := make([]bool, len(q.parts))
	err = q.eachPartition(func(p int) error {
		if len(byHome[p]) == 0 {
			return nil
		}
		b := *kept
		q.packResults(&b, byHome[p])
		lost, err := q.commit(ctx, q.parts[p], &b)
		if refused[p] = len(lost) > 0; err != nil {
			return err
		}
		q.end(byHome[p], lost)
		return nil
	})
	if again = slices.Contains(refused, true); err == nil && !again {
		s.arrived()
	}
	return again, err
}

func (q *queue) packResults(b *bundle, endings []ending) {
	sums := map[string]int64{}
	for _, e := range endings {
		var lane string
		if e.State == frontier.PageQueued {
			if lane = e.Host; q.partitionOf(lane) != e.home.index {
				lane = abroadMark + lane
			}
		}
		numbers := append(be.AppendUint32([]byte{stateCode(e.State), flag(e.aux)}, uint32(e.depth)), flag(e.Untried))
		numbers = appendReason(append(append(be.AppendUint64(numbers, uint64(e.After.Microseconds())), lane...), 0), e.Reason)
		record := appendEnd(append(appendHead(nil, e.State, e.aux, e.depth, e.Attempts), e.fixed...), e.Result)
		var links []byte
		if q.policy.MaxDepth >= 0 && e.depth > 0 && len(e.Children) > 0 {
			links = frontier.EncodeEntries(e.Children)
		}
		lease := append(be.AppendUint64(nil, e.Token), e.place...)
		b.results = append(b.results, lease, numbers, record, links)
		for name, n := range e.Counters {
			sums[counterField+name] += n
		}
		if len(e.Rejected) > 0 {
			sums[rejectedField] += int64(len(e.Rejected))
		}
	}
	for field, n := range sums {
		b.sums = append(b.sums, field, n)
	}
}

// end forgets the leases that are lost, or if none is, all: they are committed.
func (q *queue) end(endings []ending, lost []any) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, e := range endings {
		if len(lost) > 0 && !slices.Contains(lost, any(int64(i))) {
			continue
		}
		if t := q.out[e.Token]; t != nil {
			t.home = nil
			q.releaseLocked(e.Token, t, errand{})
		}
		q.settled += int64(flag(len(lost) == 0 && e.State != frontier.PageQueued && !e.aux))
	}
}

package sqlite

import (
	"strings"

	"github.com/trawl/trawl/internal/frontier"
)

// offer is a page's children on their way into the database.
type offer struct {
	parent    int64
	parentURL string // for the leases of new pages
	depth     int
	entries   []frontier.Entry // nil if they are to be read from the table links
}

// writeLinks adds the pages that are new. Under a depth limit it also lowers
// the depth of those now reached by a shorter path, and then of their children.
func (b *batch) writeLinks(first offer) error {
	if len(first.entries) == 0 {
		return nil
	}
	// Breadth first, so that each page is lowered once, to its least depth.
	for offers := []offer{first}; len(offers) > 0; offers = offers[1:] {
		o := offers[0]
		if o.entries == nil {
			var err error
			if o.entries, err = b.storedLinks(o.parent); err != nil {
				return err
			}
		}
		b.seen.Prefetch(o.entries)
		for i := range o.entries {
			e, o := &o.entries[i], o
			o.depth = e.DepthAmong(o.depth)
			if known, ok := b.seen.Depth(e.Key); ok && (known <= o.depth || b.policy.MaxDepth < 0) {
				continue
			}
			b.seen.Note(e.Key, o.depth)
			id, err := b.pages.id(e.Key)
			if err == nil && id == 0 {
				err = b.writePage(o, e)
			} else if err == nil && b.policy.MaxDepth >= 0 && e.Skip == "" {
				offers, err = b.lower(id, e, o.depth, offers)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *batch) storedLinks(id int64) ([]frontier.Entry, error) {
	var packed []byte
	if err := b.w.each(into(&packed), "SELECT entries FROM links WHERE id = ?", id); err != nil || packed == nil {
		return nil, err
	}
	return frontier.DecodeEntries(packed)
}

// writePage adds a page that the run does not have.
func (b *batch) writePage(o offer, e *frontier.Entry) error {
	reason := e.Skip
	if reason == "" && b.policy.MaxDepth >= 0 && o.depth > b.policy.MaxDepth {
		reason = frontier.TooDeep
	}
	if reason == frontier.OutOfScope && b.ledger.Reasons[frontier.PageSkipped][reason] >= frontier.MaxOutOfScope {
		b.ledger.Unlisted++
		return nil
	}
	state := rowFresh
	if reason != "" {
		state = rowSkipped
	}
	var detail string
	if e.Failure != nil {
		state, reason, detail = rowFailed, e.Failure.Reason, e.Failure.Detail
	}
	low, _ := b.ids()
	id := low + b.ledger.LastPage + 1
	err := b.pageRows.add(id, b.id, e.Key[:], state, e.Host, int64(e.Priority), int64(o.depth), o.parent, e.Aux, reason, e.URL, e.Request, noStatus)
	if err != nil {
		return err
	}
	if detail != "" {
		if err := b.writeDetail(id, detail); err != nil {
			return err
		}
	}
	b.pages.add(e.Key, id)
	b.ledger.LastPage++
	b.ledger.Count(pageStates[state], reason, e.Aux, 1)
	if state == rowFresh {
		b.fresh = append(b.fresh, newPage(id, o.depth, e, o.parentURL))
	}
	return nil
}

// writeDetail sets the detail of a new page, which few have.
func (b *batch) writeDetail(id int64, detail string) error {
	if err := b.writeWaiting(); err != nil {
		return err
	}
	_, err := b.w.exec("UPDATE pages SET detail = ? WHERE id = ?", detail, id)
	return err
}

// newPage copies the URL, which may be a part of a whole page's text.
func newPage(id int64, depth int, e *frontier.Entry, parent string) *page {
	return &page{id: id, Lease: frontier.Lease{
		Slot: frontier.Slot{Host: e.Host}, Key: e.Key, URL: strings.Clone(e.URL), Parent: parent, Request: e.Request, Priority: e.Priority, Depth: depth, Aux: e.Aux,
	}}
}

// lower gives a known page a depth, if that is less than it has. A page that
// was too deep may then be queued; one that is done offers its links again.
func (b *batch) lower(id int64, e *frontier.Entry, depth int, offers []offer) ([]offer, error) {
	if err := b.writeWaiting(); err != nil {
		return offers, err
	}
	first := *e // the request that came first still wins
	var was int
	var state rowState
	var reason, parent string
	err := b.w.each(into(&was, &state, &reason, &first.Request, &first.Priority, &parent),
		"SELECT depth, state, reason, request, priority, "+parentColumn+" FROM pages p WHERE id = ?", id)
	if err != nil || was <= depth {
		b.seen.Note(e.Key, was)
		return offers, err
	}
	if _, err := b.w.exec("UPDATE pages SET depth = ? WHERE id = ?", depth, id); err != nil {
		return offers, err
	}
	switch {
	case state == rowDone:
		offers = append(offers, offer{parent: id, depth: childDepth(depth, e.Aux)})
		if depth == 0 && !e.Aux {
			b.ledger.StartsDone++
		}
	case state == rowSkipped && reason == frontier.TooDeep && depth <= b.policy.MaxDepth:
		b.ledger.Count(frontier.PageSkipped, reason, e.Aux, -1)
		b.ledger.Count(frontier.PageQueued, "", e.Aux, 1)
		b.fresh = append(b.fresh, newPage(id, depth, &first, parent))
		_, err = b.w.exec("UPDATE pages SET state = ?, reason = '' WHERE id = ?", rowFresh, id)
	}
	return offers, err
}

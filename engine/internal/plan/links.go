package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/knownlinks"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Linker turns a parser's requests into entries, for one goroutine. Most links have been on an
// earlier page, so it caches the entries of recent ones, which saves parsing, hashing and
// checking them again.
type Linker struct {
	EntryMaker
	cache  *linkCache
	known  knownLinks
	filter knownlinks.Filter // of the current page
	// dropsRepeats says that a link in the cache gives no entry.
	dropsRepeats bool
}

// NewLinker returns a linker with an empty cache. inOrder says that the store gets all of its
// entries, in the order in which they were made. A repeated link is then of no use to the
// store, unless it may be a shorter path under a depth limit.
func NewLinker(p *Plan, inOrder bool) *Linker {
	cache := newLinkCache()
	return &Linker{EntryMaker: EntryMaker{plan: p}, cache: cache, known: knownLinks{cache: cache}, dropsRepeats: inOrder && p.Limits.MaxDepth < 0}
}

// Children appends the entries for the requests that a page gave. It returns the error that
// fails the page, if there is one.
func (l *Linker) Children(entries []frontier.Entry, page *trawl.Response, requests []trawl.Request) ([]frontier.Entry, error) {
	entries, err := l.appendAll(entries, page, requests)
	err = cmp.Or(err, page.Err())
	if err != nil {
		l.cache.clear() // the store does not get this page's links
		return nil, err
	}
	return entries, nil
}

func (l *Linker) appendAll(entries []frontier.Entry, page *trawl.Response, requests []trawl.Request) ([]frontier.Entry, error) {
	var hashes [linkBatch]uint64
	for batch := range slices.Chunk(requests, len(hashes)) {
		for i := range batch {
			hashes[i] = l.cache.hash(batch[i].URL)
		}
		l.cache.prefetch(hashes[:len(batch)])
		for i := range batch {
			req := &batch[i]
			link := l.cached(req, hashes[i])
			if link == nil {
				entry, err := l.newEntry(page, req, hashes[i])
				if err != nil {
					return nil, err
				}
				entries = append(entries, entry)
			} else if !l.dropsRepeats {
				entries = append(entries, l.cache.entry(link, l.stored, req.Priority))
			}
		}
	}
	return entries, nil
}

// cached returns a request's link if the cache has it, and l.stored is its encoding.
func (l *Linker) cached(req *trawl.Request, hash uint64) *cachedLink {
	req.Render = req.Render || l.plan.Spider.Render // or it would differ from the last one
	if !l.isLikeLast(req) {
		return nil
	}
	return l.cache.get(hash, req.URL, req.Parser)
}

func (l *Linker) newEntry(page *trawl.Response, req *trawl.Request, hash uint64) (frontier.Entry, error) {
	u, err := Resolve(page, req.URL)
	if err != nil {
		return Unusable(req, err), nil
	}
	entry, err := l.Link(req, u)
	if err != nil {
		return entry, &trawl.Error{Reason: "bad request", Err: fmt.Errorf("for %s: %w", u, err)}
	}
	if entry.URL == req.URL && u.Route() == "" && isPlain(req) {
		l.cache.put(hash, req.Parser, &entry)
	}
	return entry, nil
}

// Resolve reads a request's URL, with its route. A password in a link is neither sent nor stored.
func Resolve(page *trawl.Response, ref string) (u weburl.URL, err error) {
	route := weburl.Route(ref)
	if !strings.HasPrefix(ref, "http://") && !strings.HasPrefix(ref, "https://") {
		if ref, err = page.Resolve(ref); err != nil {
			return u, err
		}
	}
	if u, err = weburl.Parse(ref); err != nil {
		return u, err
	}
	return u.Anonymous().WithRoute(route), nil
}

// Unusable returns the skipped entry for a request whose URL cannot be fetched.
func Unusable(req *trawl.Request, err error) frontier.Entry {
	entry := frontier.Entry{Key: PageKey(req, req.URL), URL: task.Clip(req.URL), Skip: "malformed URL"}
	if errors.Is(err, weburl.ErrScheme) {
		entry.Skip = "not http or https"
	}
	return entry
}

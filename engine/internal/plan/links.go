package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Linker turns a parser's requests into entries, for one goroutine. Most links
// have been on an earlier page, so it caches the entries of recent ones, which
// saves parsing, hashing and checking them again. It drops none: only the store
// knows what has been committed.
type Linker struct {
	EntryMaker
	cache *linkCache
}

// NewLinker returns a linker with an empty cache.
func NewLinker(p *Plan) *Linker {
	return &Linker{EntryMaker: EntryMaker{plan: p}, cache: newLinkCache()}
}

// Children appends the entry for each request that a page gave.
func (l *Linker) Children(entries []frontier.Entry, page *trawl.Response, requests []trawl.Request) ([]frontier.Entry, error) {
	var hashes [32]uint64
	for batch := range slices.Chunk(requests, len(hashes)) {
		for i := range batch {
			hashes[i] = l.cache.hash(batch[i].URL)
		}
		l.cache.prefetch(hashes[:len(batch)])
		for i := range batch {
			entries = append(entries, frontier.Entry{})
			if err := l.fill(&entries[len(entries)-1], page, &batch[i], hashes[i]); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

func (l *Linker) fill(entry *frontier.Entry, page *trawl.Response, req *trawl.Request, hash uint64) error {
	req.Render = req.Render || l.plan.Spider.Render // or it would differ from the last one
	if l.isLikeLast(req) && l.cache.get(hash, req.URL, req.Parser, entry) {
		entry.Request, entry.Priority = l.stored, req.Priority
		return nil
	}
	u, err := Resolve(page, req.URL)
	if err != nil {
		*entry = Unusable(req, err)
		return nil
	}
	if *entry, err = l.Link(req, u); err != nil {
		return &trawl.Error{Reason: "bad request", Err: fmt.Errorf("for %s: %w", u, err)}
	}
	if entry.URL == req.URL && u.Route() == "" && isPlain(req) {
		l.cache.put(hash, req.Parser, entry)
	}
	return nil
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

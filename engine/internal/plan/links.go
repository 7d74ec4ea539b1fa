package plan

import (
	"errors"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// A Linker caches this many links, each up to this long. It starts again when it has copied
// knownText bytes of URLs. So it takes under 4 MB.
const (
	knownLinks   = 1 << 13
	maxKnownLink = 200
	knownText    = 1 << 20
)

// Linker turns a parser's requests into entries, for one goroutine. Most links
// have been on an earlier page, so it caches the entries of recent ones, which
// saves parsing, hashing and checking them again. It drops none: only the store
// knows what has been committed.
type Linker struct {
	EntryMaker
	seed  maphash.Seed
	known *[knownLinks]knownLink
	text  strings.Builder // has the cached URLs side by side, where they are quicker to reach
}

// knownLink is the cached entry of a plain request for a canonical URL.
type knownLink struct {
	url, parser, host, skip string
	key                     frontier.Key
}

// NewLinker returns a linker with an empty cache.
func NewLinker(p *Plan) *Linker {
	return &Linker{EntryMaker: EntryMaker{plan: p}, seed: maphash.MakeSeed(), known: new([knownLinks]knownLink)}
}

// Child returns the entry for a request that a page gave.
func (l *Linker) Child(page *trawl.Response, req *trawl.Request) (frontier.Entry, error) {
	req.Render = req.Render || l.plan.Spider.Render // or it would differ from the last one
	known := &l.known[maphash.String(l.seed, req.URL)%knownLinks]
	if known.url == req.URL && known.url != "" && known.parser == req.Parser && l.isLikeLast(req) {
		return frontier.Entry{Key: known.key, Host: known.host, URL: known.url, Request: l.stored, Priority: req.Priority, Skip: known.skip}, nil
	}
	u, err := Resolve(page, req.URL)
	if err != nil {
		return Unusable(req, err), nil
	}
	entry, err := l.Link(req, u)
	if err != nil {
		return entry, &trawl.Error{Reason: "bad request", Err: fmt.Errorf("for %s: %w", u, err)}
	}
	if entry.URL == req.URL && u.Route() == "" && len(req.URL) <= maxKnownLink && isPlain(req) {
		entry.URL = l.keep(entry.URL) // it may be part of something large
		*known = knownLink{url: entry.URL, parser: req.Parser, host: entry.Host, skip: entry.Skip, key: entry.Key}
	}
	return entry, nil
}

// keep returns a copy of a URL for the cache.
func (l *Linker) keep(url string) string {
	if l.text.Len()+len(url) > knownText {
		clear(l.known[:])
		l.text.Reset()
	}
	l.text.Grow(len(url)) // it doubles, where WriteString would leave many more old copies
	l.text.WriteString(url)
	return l.text.String()[l.text.Len()-len(url):]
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

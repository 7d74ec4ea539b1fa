package engine

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/nofollow"
	"github.com/trawl/trawl/internal/web/weburl"
)

// A linker remembers so many links, each up to so long: under 3 MB.
const (
	knownLinks   = 1 << 13
	maxKnownLink = 200
)

// linker turns a parser's requests into entries, for one goroutine. Most links
// have been on an earlier page, so it remembers what recent ones came to, which
// spares parsing, hashing and judging them again. It drops none: only the store
// knows what has been committed.
type linker struct {
	entryMaker
	seed  maphash.Seed
	known *[knownLinks]knownLink
}

// knownLink is what became of a plain request for a canonical URL.
type knownLink struct {
	url, parser, host, skip string
	key                     frontier.Key
}

func newLinker(p *plan) *linker {
	return &linker{entryMaker: entryMaker{plan: p}, seed: maphash.MakeSeed(), known: new([knownLinks]knownLink)}
}

// child returns the entry for a request that a page gave.
func (l *linker) child(page *trawl.Response, req *trawl.Request) (frontier.Entry, error) {
	known := &l.known[maphash.String(l.seed, req.URL)%knownLinks]
	if known.url == req.URL && known.url != "" && known.parser == req.Parser && l.isLikeLast(req) {
		return frontier.Entry{Key: known.key, Host: known.host, URL: known.url, Request: l.stored, Priority: req.Priority, Skip: known.skip}, nil
	}
	u, err := resolve(page, req.URL)
	if err != nil {
		return unusable(req, err), nil
	}
	entry, err := l.link(req, u)
	if err != nil {
		return entry, &trawl.Error{Reason: "bad request", Err: fmt.Errorf("for %s: %w", u, err)}
	}
	if entry.URL == req.URL && len(req.URL) <= maxKnownLink && isPlain(req) {
		entry.URL = strings.Clone(entry.URL) // it may be part of something large
		*known = knownLink{url: entry.URL, parser: req.Parser, host: entry.Host, skip: entry.Skip, key: entry.Key}
	}
	return entry, nil
}

func (c *crawl) collectChildren(t *task, out *trawl.Output, links *linker) error {
	if len(out.Requests) == 0 {
		return nil
	}
	if !c.plan.IgnoreRobots && nofollow.Asked(t.response) && !c.session.landedOn(t.url) {
		dropNoFollow(out, t.Request.Parser)
		t.result.Counters = out.Counters
	}
	t.result.Children = make([]frontier.Entry, len(out.Requests))
	for i := range out.Requests {
		req := &out.Requests[i]
		if req.Parser == "" {
			req.Parser = t.Request.Parser
			if req.Args == nil {
				req.Args, req.Distinct = t.Request.Args, t.Request.Distinct
			}
		}
		var err error
		if t.result.Children[i], err = links.child(t.response, req); err != nil {
			return err
		}
	}
	c.private.Mark(t.result.Children, t.response.Private)
	return t.response.Err()
}

// landedOn reports whether the run's login ended at a URL. That page is the way into
// the site, and its nofollow is meant for search engines.
func (s *session) landedOn(u weburl.URL) bool {
	pages := s.pages.Load()
	return pages != nil && pages.IsLanding(u)
}

// dropNoFollow removes the requests that nofollow stops, and counts the page if there are any.
func dropNoFollow(out *trawl.Output, parser string) {
	before := len(out.Requests)
	out.Requests = slices.DeleteFunc(out.Requests, func(req trawl.Request) bool { return nofollow.Stops(&req, parser) })
	if len(out.Requests) < before {
		out.Count(noFollowCounter, 1)
	}
}

// resolve reads a request's URL. A password in a link is not ours to send or store.
func resolve(page *trawl.Response, ref string) (u weburl.URL, err error) {
	if !strings.HasPrefix(ref, "http://") && !strings.HasPrefix(ref, "https://") {
		if ref, err = page.Resolve(ref); err != nil {
			return u, err
		}
	}
	if u, err = weburl.Parse(ref); err != nil {
		return u, err
	}
	return u.Anonymous(), nil
}

// unusable accounts for a request whose URL cannot be fetched.
func unusable(req *trawl.Request, err error) frontier.Entry {
	entry := frontier.Entry{Key: pageKey(req, req.URL), URL: clip(req.URL), Skip: "malformed URL"}
	if errors.Is(err, weburl.ErrScheme) {
		entry.Skip = "not http or https"
	}
	return entry
}

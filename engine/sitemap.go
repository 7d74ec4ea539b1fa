package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/failure"
	"github.com/trawl/trawl/internal/web/robots"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/sitemap"
	"github.com/trawl/trawl/internal/web/weburl"
)

// A sitemap is an auxiliary page in the store, so it is fetched politely, retried
// and resumed like any other. Looking for a site's sitemaps is one too: a sitemap
// request for its robots.txt.

// maxNesting is how many indexes may lead to a sitemap. Neither the depth nor the
// page limit would end a chain of them.
const maxNesting = 5

// listedMemo tells the next run that a sitemap listed something. If it is then
// refused, or a block page stands in its place, it has failed rather than gone: its
// items must not be called removed.
const listedMemo = "listed"

// sitemapRequest is how a sitemap that the engine has found is stored.
type sitemapRequest struct {
	trawl.Request
	Nesting int  `json:"nesting,omitempty"`
	Guessed bool `json:"guessed,omitempty"` // nothing said that it exists
}

func (t *task) sitemapRequest() (req sitemapRequest) {
	_ = json.Unmarshal(t.lease.Request, &req) // damage leaves a plain sitemap
	return req
}

// isRobots reports whether a sitemap's task began as the search for a site's sitemaps.
func (t *task) isRobots() bool { return strings.HasSuffix(t.lease.URL, "/robots.txt") }

// namedLikeSitemap matches a start URL that Spider.Sitemaps takes for a sitemap itself.
var namedLikeSitemap = regexp.MustCompile(`(?i)\.(xml|rss|atom)(\.gz)?$|/sitemap[^/]*\.(txt|gz|txt\.gz)$|/(feed|rss|atom)/?$`)

// sitemapSearch returns the entry that finds the sitemaps of a start's site.
func (m *entryMaker) sitemapSearch(s start) (frontier.Entry, error) {
	req := trawl.Request{Sitemap: true, Parser: m.plan.startParser(), Worker: s.Worker}
	if m.plan.Parsers[req.Parser] == nil {
		req.Parser = s.Parser
	}
	if req.Parser == s.Parser {
		req.Render, req.WaitFor = s.Render, s.WaitFor
	}
	u, _ := s.url.Resolve("/robots.txt")
	return m.entry(&req, u)
}

// listKnownSitemaps ends a search, and its turn, if robots.txt has been read already.
func (c *crawl) listKnownSitemaps(ctx context.Context, t *task) bool {
	if !t.isRobots() || len(t.Chain) > 0 || t.url.Target() != "/robots.txt" {
		return false
	}
	s := c.sites.get(t.url)
	s.mu.Lock()
	rules, pace := s.rules, s.pace()
	s.mu.Unlock()
	if rules == nil || t.usedToList && len(rules.Sitemaps) == 0 { // the file may have been refused
		return false
	}
	fromPrivate, err := c.queue.Load(ctx, privateRobotsKey(s))
	if err != nil { // the file is fetched again, which gives the answer too
		return false
	}
	c.queue.Release(t.lease.Slot, frontier.Feedback{Unused: true, Pace: pace})
	c.listSitemaps(t, rules.Sitemaps, len(fromPrivate) > 0)
	return true
}

// listSitemaps ends a search with the sitemaps that robots.txt names, wherever they
// are, or else with /sitemap.xml.
func (c *crawl) listSitemaps(t *task, named []string, fromPrivate bool) {
	home, _ := weburl.Parse(t.lease.URL) // it has been requested
	req := sitemapRequest{Request: t.listed()}
	t.result = frontier.Result{Key: t.result.Key, Token: t.result.Token, State: frontier.PageDone}
	for _, ref := range named {
		if u, err := home.Resolve(ref); err == nil && ref != "" && scope.Trap(u) == "" {
			t.result.Children = append(t.result.Children, req.entry(u.Anonymous()))
		} else {
			c.log.Warn(fmt.Sprintf("%s names a sitemap that cannot be fetched: %q", home, clip(ref)))
		}
	}
	if len(t.result.Children) == 0 {
		u, _ := home.Resolve("/sitemap.xml")
		req.Guessed = true
		t.result.Children = []frontier.Entry{req.entry(u)}
	} else {
		t.result.Memo = []byte(listedMemo)
	}
	c.private.Mark(t.result.Children, fromPrivate)
}

// listed returns what the requests for a sitemap's URLs have in common.
func (t *task) listed() trawl.Request {
	r := &t.Request
	return trawl.Request{Parser: r.Parser, Args: r.Args, Distinct: r.Distinct, Priority: r.Priority, Render: r.Render, WaitFor: r.WaitFor, Worker: r.Worker}
}

func (req sitemapRequest) entry(u weburl.URL) frontier.Entry {
	req.Sitemap = true
	stored, _ := json.Marshal(&req) // it was read from JSON
	return frontier.Entry{Key: pageKey(&req.Request, u.String()), Host: u.HostPort(), URL: u.String(), Request: stored, Priority: req.Priority, Aux: true}
}

// noteSitemap deals with a sitemap that ended without a body to read. Only a
// failed one shows in the counts, so the others are logged.
func (c *crawl) noteSitemap(t *task) {
	r := &t.result
	if !t.Request.Sitemap || r.State == frontier.PageQueued {
		return
	}
	why := r.Reason
	if r.State == frontier.PageMissing {
		why = fmt.Sprintf("HTTP %d", r.Status)
	}
	absent := r.State != frontier.PageFailed || r.Status/100 == 3 || r.Status/100 == 4 && r.Status != http.StatusTooManyRequests
	if t.usedToList && r.State != frontier.PageMissing {
		if absent = false; r.State != frontier.PageFailed {
			t.fail(&trawl.Error{Reason: "sitemap out of reach", Err: errors.New(why)}, 0)
		}
	}
	switch {
	case absent && t.isRobots():
		c.listSitemaps(t, nil, false)
	case absent && t.sitemapRequest().Guessed:
		c.noSitemap(t, why)
	case r.State != frontier.PageFailed:
		c.log.Warn(fmt.Sprintf("the sitemap %s is %s (%s)", t.lease.URL, r.State, why))
	case r.Reason == failure.TooLarge: // which the limit on pages' bodies would not mend
		r.Reason = sitemap.ErrTooLarge.Error()
	}
}

func (c *crawl) noSitemap(t *task, why string) {
	t.result.State, t.result.Reason, t.result.Detail = frontier.PageMissing, "", ""
	c.log.Warn(fmt.Sprintf("%s has no sitemap: robots.txt names none, and /sitemap.xml gave none (%s)", strings.TrimSuffix(t.lease.URL, "/sitemap.xml"), why))
}

// readSitemap gives a fetched sitemap its result.
func (c *crawl) readSitemap(ctx context.Context, t *task) {
	if t.isRobots() {
		c.listSitemaps(t, robots.Parse(t.response.Body, robotsToken).Sitemaps, t.response.Private)
		return
	}
	entries, err := c.sitemapEntries(t)
	c.private.Mark(entries, t.response.Private)
	if err == nil {
		if t.result.State, t.result.Children = frontier.PageDone, entries; len(entries) == 0 {
			c.log.Warn(fmt.Sprintf("the sitemap %s lists nothing", t.lease.URL))
		} else {
			t.result.Memo = []byte(listedMemo)
		}
		return
	}
	if errors.Is(err, sitemap.ErrNotSitemap) && t.sitemapRequest().Guessed && !t.usedToList {
		c.noSitemap(t, err.Error())
		return
	}
	// A failed page has no children, but what was read is good, and at depth 0 it
	// can go in as starts do.
	if t.lease.Depth == 0 && len(entries) > 0 {
		if err := c.queue.Add(context.WithoutCancel(ctx), entries); err != nil {
			c.halt(err)
		}
	}
	reason, detail, _ := strings.Cut(err.Error(), ": ")
	c.failTask(t, &trawl.Error{Reason: reason, Err: errors.New(detail), Retry: errors.Is(err, sitemap.ErrCut)})
}

// sitemapEntries returns what a sitemap lists, up to any error.
func (c *crawl) sitemapEntries(t *task) (entries []frontier.Entry, _ error) {
	page, maker := t.listed(), entryMaker{plan: c.plan}
	inner := sitemapRequest{Request: page, Nesting: t.sitemapRequest().Nesting + 1}
	var elsewhere int
	for listed, err := range sitemap.Read(bytes.NewReader(t.response.Body)) {
		if err != nil {
			return entries, err
		}
		var entry frontier.Entry
		base := t.url
		for _, ref := range listed.Bases {
			if ref == "" {
				continue
			}
			if u, err := base.Resolve(ref); err == nil {
				base = u
			}
		}
		switch u, err := base.Resolve(listed.URL); {
		case err != nil:
			entry = unusable(&trawl.Request{URL: listed.URL}, err)
		case !listed.Sitemap:
			if entry, err = maker.link(&page, u.Anonymous()); err != nil {
				return nil, fmt.Errorf("bad request: %w", err)
			}
		case inner.Nesting > maxNesting:
			return nil, fmt.Errorf("sitemaps nested too deep: over %d indexes in a row", maxNesting)
		case u.Host() == t.url.Host() && scope.Trap(u) == "", c.plan.scope.RefusesSitemap(u) == "":
			entry = inner.entry(u.Anonymous())
		default: // as a page, so that it is counted
			entry = frontier.Entry{Key: frontier.NewKey("sitemap", u.String()), URL: clip(u.Anonymous().String()), Skip: c.plan.scope.RefusesSitemap(u)}
		}
		if entries = append(entries, entry); entry.Skip == frontier.OutOfScope {
			elsewhere++
		}
	}
	if elsewhere > 0 && elsewhere == len(entries) && len(c.plan.Scope.Include)+len(c.plan.Scope.Exclude) == 0 && c.plan.Scope.Mode != "prefix" {
		c.log.Warn(fmt.Sprintf("all that the sitemap %s lists is out of scope, such as %s", t.lease.URL, entries[0].URL))
	}
	return entries, nil
}

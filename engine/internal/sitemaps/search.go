package sitemaps

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/action"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/weburl"
)

// sitemapRequest is how a sitemap that the engine has found is stored.
type sitemapRequest struct {
	trawl.Request
	Nesting int  `json:"nesting,omitempty"`
	Guessed bool `json:"guessed,omitempty"` // nothing said that it exists
}

func storedRequest(t *task.Task) (req sitemapRequest) {
	_ = json.Unmarshal(t.Lease.Request, &req) // a damaged request counts as a plain sitemap
	return req
}

// isSearch reports whether a sitemap's task began as the search for a site's sitemaps.
func isSearch(t *task.Task) bool { return strings.HasSuffix(t.Lease.URL, "/robots.txt") }

// IsGuess reports whether a task only looks for a sitemap. A refusal then just means that
// there is none.
func IsGuess(t *task.Task) bool {
	return t.Request.Sitemap && (isSearch(t) || storedRequest(t).Guessed)
}

// SearchEntry returns the entry that finds the sitemaps of a start's site.
func SearchEntry(p *plan.Plan, maker *plan.EntryMaker, s plan.Start) (frontier.Entry, error) {
	req := trawl.Request{Sitemap: true, Parser: p.StartParser(), Worker: s.Worker}
	if p.Spider.Parsers[req.Parser] == nil {
		req.Parser = s.Parser
	}
	if req.Parser == s.Parser {
		req.Render, req.WaitFor, req.Actions, req.Capture = s.Render, s.WaitFor, action.Inherited(s.Actions), s.Capture
	}
	u, _ := s.Parsed.Resolve("/robots.txt")
	return maker.Entry(&req, u)
}

// listKnownSitemaps ends a search and releases its slot if robots.txt has been read already.
func (h *Handler) listKnownSitemaps(ctx context.Context, t *task.Task) bool {
	if !isSearch(t) || len(t.Chain) > 0 || t.URL.Target() != "/robots.txt" {
		return false
	}
	rules, pace := h.Hosts.Robots(t.URL)
	if rules == nil || listedBefore(t) && len(rules.Sitemaps) == 0 { // the file may have been refused
		return false
	}
	fromPrivate, err := h.Hosts.RobotsIsPrivate(ctx, t.URL)
	if err != nil { // the file is fetched again, which gives the answer too
		return false
	}
	h.Queue.Release(t.Lease.Slot, frontier.Feedback{Unused: true, Pace: pace})
	h.listSitemaps(t, rules.Sitemaps, fromPrivate)
	return true
}

// listSitemaps ends a search with the sitemaps that robots.txt names, wherever they
// are, or else with /sitemap.xml.
func (h *Handler) listSitemaps(t *task.Task, named []string, fromPrivate bool) {
	home, _ := weburl.Parse(t.Lease.URL) // it has been requested
	req := sitemapRequest{Request: listedRequest(t)}
	t.Result = frontier.Result{Key: t.Result.Key, Token: t.Result.Token, State: frontier.PageDone}
	for _, ref := range named {
		if u, err := home.Resolve(ref); err == nil && ref != "" && scope.Trap(u) == "" {
			t.Result.Children = append(t.Result.Children, req.entry(u.Anonymous()))
		} else {
			h.Log.Warn("robots.txt names a sitemap that cannot be fetched", slog.String("url", home.String()), slog.String("sitemap", task.Clip(ref)))
		}
	}
	if len(t.Result.Children) == 0 {
		u, _ := home.Resolve("/sitemap.xml")
		req.Guessed = true
		t.Result.Children = []frontier.Entry{req.entry(u)}
	} else {
		t.Result.Memo = []byte(listedMemo)
	}
	h.Private.Mark(t.Result.Children, fromPrivate)
}

// listedRequest returns what the requests for a sitemap's URLs have in common.
func listedRequest(t *task.Task) trawl.Request {
	r := &t.Request
	return trawl.Request{
		Parser: r.Parser, Args: r.Args, Distinct: r.Distinct, Priority: r.Priority, Worker: r.Worker,
		Render: r.Render, WaitFor: r.WaitFor, Actions: r.Actions, Capture: r.Capture,
	}
}

func (req sitemapRequest) entry(u weburl.URL) frontier.Entry {
	req.Sitemap = true
	stored, _ := json.Marshal(&req) // it was read from JSON
	return frontier.Entry{Key: plan.PageKey(&req.Request, u.String()), Host: u.HostPort(), URL: u.String(), Request: stored, Priority: req.Priority, Aux: true}
}

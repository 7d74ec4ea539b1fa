// Package sitemaps finds and reads a site's sitemaps.
//
// A sitemap is an auxiliary page in the store, so it is rate limited, retried and resumed
// like any other. The search for a site's sitemaps is such a page too: a sitemap request
// for its robots.txt.
package sitemaps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/politeness"
	"github.com/trawl/trawl/engine/internal/private"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/failure"
	"github.com/trawl/trawl/internal/web/robots"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/sitemap"
	"github.com/trawl/trawl/internal/web/weburl"
)

// maxNesting is how many indexes may lead to a sitemap. Neither the depth nor the
// page limit would end a chain of them.
const maxNesting = 5

// listedMemo tells the next run that a sitemap listed something. If it is then
// refused, or a block page replaces it, it counts as failed and not as missing, so its
// items are not reported as removed.
const listedMemo = "listed"

// Handler has the steps of the pipeline that are different for a sitemap.
type Handler struct {
	Plan    *plan.Plan
	Queue   frontier.Queue
	Hosts   *politeness.Controller
	Private private.Rule
	LastRun frontier.Run // the last published run, or nil
	Log     *slog.Logger
	Halt    func(error)
}

// BeforeAdmit notes whether the sitemap listed anything in the last run. It gives no result.
func (h *Handler) BeforeAdmit(ctx context.Context, t *task.Task) (done bool) {
	if h.LastRun == nil {
		return false
	}
	first, _ := weburl.Parse(t.Lease.URL) // it was parsed when the page was first leased
	memo, err := h.LastRun.Memo(ctx, t.Lease.Key, first.HostPort())
	if memo != nil || err != nil {
		t.FailureMemo = []byte(listedMemo)
	}
	return false
}

// listedBefore reports whether an earlier run got URLs from a sitemap.
func listedBefore(t *task.Task) bool { return t.FailureMemo != nil }

// BeforeSend ends a search if robots.txt has been read already. Otherwise it limits the body.
func (h *Handler) BeforeSend(ctx context.Context, t *task.Task) (done bool) {
	done = h.listKnownSitemaps(ctx, t)
	switch {
	case done:
	case isSearch(t):
		t.Request.MaxBody, t.Request.CutBody = robots.MaxSize+1, true
	default:
		t.Request.MaxBody = sitemap.MaxSize
	}
	return done
}

// AfterSend returns resp.
func (h *Handler) AfterSend(_ *task.Task, resp *trawl.Response) *trawl.Response { return resp }

// RefuseRedirect refuses only traps, since many sitemaps are kept with a storage provider.
func (h *Handler) RefuseRedirect(t *task.Task) string { return scope.Trap(t.URL) }

// Read gives a fetched sitemap its result, so it needs no parser.
func (h *Handler) Read(ctx context.Context, t *task.Task) (_ context.Context, done bool) {
	h.read(ctx, t)
	return ctx, true
}

// Parsed does nothing, since a sitemap has no parser.
func (h *Handler) Parsed(context.Context, *task.Task, *trawl.Output, error) bool { return false }

// AfterParse does nothing, since a sitemap has no parser.
func (h *Handler) AfterParse(*task.Task, *trawl.Output) {}

// NoResponse deals with a sitemap that ended without a body to read. Only a
// failed one shows in the counts, so the others are logged.
func (h *Handler) NoResponse(t *task.Task) {
	r := &t.Result
	if r.State == frontier.PageQueued {
		return
	}
	why := r.Reason
	if r.State == frontier.PageMissing {
		why = fmt.Sprintf("HTTP %d", r.Status)
	}
	absent := r.State != frontier.PageFailed || r.Status/100 == 3 || r.Status/100 == 4 && r.Status != http.StatusTooManyRequests
	if listedBefore(t) && r.State != frontier.PageMissing {
		absent = false
		if r.State != frontier.PageFailed {
			t.Fail(&trawl.Error{Reason: "sitemap out of reach", Err: errors.New(why)}, 0)
		}
	}
	switch {
	case absent && isSearch(t):
		h.listSitemaps(t, nil, false)
	case absent && storedRequest(t).Guessed:
		h.noSitemap(t, why)
	case r.State != frontier.PageFailed:
		h.Log.Warn("the sitemap is "+string(r.State), slog.String("url", t.Lease.URL), slog.String("reason", why))
	case r.Reason == failure.TooLarge: // which the limit on pages' bodies would not fix
		r.Reason = sitemap.ErrTooLarge.Error()
	}
}

func (h *Handler) noSitemap(t *task.Task, why string) {
	t.Result.State, t.Result.Reason, t.Result.Detail = frontier.PageMissing, "", ""
	h.Log.Warn("the site has no sitemap: robots.txt names none, and /sitemap.xml gave none",
		slog.String("site", strings.TrimSuffix(t.Lease.URL, "/sitemap.xml")), slog.String("reason", why))
}

// read gives a fetched sitemap its result.
func (h *Handler) read(ctx context.Context, t *task.Task) {
	if isSearch(t) {
		h.listSitemaps(t, robots.Parse(t.Response.Body, politeness.RobotsToken).Sitemaps, t.Response.Private)
		return
	}
	entries, err := h.sitemapEntries(t)
	h.Private.Mark(entries, t.Response.Private)
	if err == nil {
		t.Result.State, t.Result.Children = frontier.PageDone, entries
		if len(entries) == 0 {
			h.Log.Warn("the sitemap lists nothing", slog.String("url", t.Lease.URL))
		} else {
			t.Result.Memo = []byte(listedMemo)
		}
		return
	}
	if errors.Is(err, sitemap.ErrNotSitemap) && storedRequest(t).Guessed && !listedBefore(t) {
		h.noSitemap(t, err.Error())
		return
	}
	// A failed page has no children, but the entries that were read are valid. At depth 0
	// they can be added like starts.
	if t.Lease.Depth == 0 && len(entries) > 0 {
		if err := h.Queue.Add(context.WithoutCancel(ctx), entries); err != nil {
			h.Halt(err)
		}
	}
	reason, detail, _ := strings.Cut(err.Error(), ": ")
	t.Fail(&trawl.Error{Reason: reason, Err: errors.New(detail), Retry: errors.Is(err, sitemap.ErrCut)}, h.Plan.Limits.Retries)
}

// sitemapEntries returns what a sitemap lists, up to any error.
func (h *Handler) sitemapEntries(t *task.Task) (entries []frontier.Entry, _ error) {
	page := listedRequest(t)
	maker := plan.NewEntryMaker(h.Plan)
	inner := sitemapRequest{Request: page, Nesting: storedRequest(t).Nesting + 1}
	var outOfScope int
	for listed, err := range sitemap.Read(bytes.NewReader(t.Response.Body)) {
		if err != nil {
			return entries, err
		}
		var entry frontier.Entry
		base := t.URL
		for _, ref := range listed.Bases {
			if ref == "" {
				continue
			}
			if u, err := base.Resolve(ref); err == nil {
				base = u
			}
		}
		u, err := base.Resolve(listed.URL)
		switch {
		case err != nil:
			entry = plan.Unusable(&trawl.Request{URL: listed.URL}, err)
		case !listed.Sitemap:
			if entry, err = maker.Link(&page, u.Anonymous().WithRoute(listed.URL)); err != nil {
				return nil, fmt.Errorf("bad request: %w", err)
			}
		case inner.Nesting > maxNesting:
			return nil, fmt.Errorf("sitemaps nested too deep: over %d indexes in a row", maxNesting)
		case u.Host() == t.URL.Host() && scope.Trap(u) == "", h.Plan.Scope.RefusesSitemap(u) == "":
			entry = inner.entry(u.Anonymous())
		default: // as a page, so that it is counted
			entry = frontier.Entry{Key: frontier.NewKey("sitemap", u.String()), URL: task.Clip(u.Anonymous().String()), Skip: h.Plan.Scope.RefusesSitemap(u)}
		}
		entries = append(entries, entry)
		if entry.Skip == frontier.OutOfScope {
			outOfScope++
		}
	}
	if outOfScope > 0 && outOfScope == len(entries) && len(h.Plan.Spider.Scope.Include)+len(h.Plan.Spider.Scope.Exclude) == 0 && h.Plan.Spider.Scope.Mode != "prefix" {
		h.Log.Warn("everything that the sitemap lists is out of scope", slog.String("url", t.Lease.URL), slog.String("example", entries[0].URL))
	}
	return entries, nil
}

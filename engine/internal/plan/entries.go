package plan

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/weburl"
)

// EntryMaker turns requests into entries for the store. The links of a page
// nearly all have one host, parser and args, so it remembers the last of each.
type EntryMaker struct {
	plan *Plan

	parser       string
	render       bool
	policy       string
	args, stored []byte
	last         weburl.URL
	hostPort     string
}

// NewEntryMaker returns a maker for one goroutine.
func NewEntryMaker(p *Plan) *EntryMaker { return &EntryMaker{plan: p} }

// Entry checks req, and returns it as an entry for u.
func (m *EntryMaker) Entry(req *trawl.Request, u weburl.URL) (frontier.Entry, error) {
	m.plan.addKeyArgs(req)
	u = m.plan.ApplyRender(req, u)
	if !m.isLikeLast(req) {
		if err := m.plan.checkRequest(req); err != nil {
			return frontier.Entry{}, err
		}
		stored := *req // without what the entry holds and what the engine sets
		stored.Method, stored.URL, stored.Priority, stored.Depth = strings.ToUpper(req.Method), "", 0, 0
		stored.Timeout, stored.Delay, stored.MaxBody, stored.CutBody, stored.HTMLOnly, stored.KeepPDF = 0, 0, 0, false, false, false
		encoded, err := json.Marshal(&stored)
		if err != nil {
			return frontier.Entry{}, err
		}
		m.stored, m.policy = encoded, req.ReferrerPolicy
		m.parser, m.args, m.render = req.Parser, bytes.Clone(req.Args), req.Render
		if !isPlain(req) {
			m.parser = ""
		}
	}
	if m.hostPort == "" || u.Origin() != m.last.Origin() {
		m.last, m.hostPort = u, strings.Clone(u.HostPort())
	}
	return frontier.Entry{Key: PageKey(req, u.String()), Host: m.hostPort, URL: u.String(), Request: m.stored, Priority: req.Priority, Aux: req.Sitemap}, nil
}

// Link is like Entry, for a URL that a page or a sitemap gave, which the scope may refuse.
func (m *EntryMaker) Link(req *trawl.Request, u weburl.URL) (frontier.Entry, error) {
	u = m.plan.Scope.Clean(m.plan.ApplyRender(req, u))
	entry, err := m.Entry(req, u)
	if req.Sitemap {
		entry.Skip = m.plan.Scope.RefusesSitemap(u)
	} else {
		entry.Skip = m.plan.Scope.Refuses(u)
	}
	if entry.Skip != "" && len(entry.URL) > scope.MaxURLLength {
		entry.URL = task.Clip(entry.URL)
	}
	return entry, err
}

// isLikeLast reports whether m.stored is the encoding of req too.
func (m *EntryMaker) isLikeLast(req *trawl.Request) bool {
	return isPlain(req) && req.Parser == m.parser && req.Render == m.render && req.ReferrerPolicy == m.policy && bytes.Equal(req.Args, m.args)
}

package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/weburl"
)

// checkRequest refuses a request that could not be stored, sent or parsed.
func (p *plan) checkRequest(req *trawl.Request) error {
	switch {
	case p.Parsers[req.Parser] == nil:
		return fmt.Errorf("the spider has no parser %q, only %s", req.Parser, describeList(p.identity.Parsers))
	case req.Method != "" && !httpguts.ValidHeaderFieldName(req.Method):
		return fmt.Errorf("%q is not an HTTP method", req.Method)
	case len(req.Args) > 0 && !json.Valid(req.Args):
		return errors.New("its args are not JSON")
	}
	return checkHeader(req.Header)
}

func checkHeader(header http.Header) error {
	for name, values := range header {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%q is not a header's name", name)
		}
		if slices.ContainsFunc(values, func(v string) bool { return !httpguts.ValidHeaderFieldValue(v) }) {
			return fmt.Errorf("the header %s holds a line break or another control character", name)
		}
	}
	return nil
}

// pageKey identifies the page that a request for url stands for.
func pageKey(req *trawl.Request, url string) frontier.Key {
	var distinct []byte
	if len(req.Distinct) > 0 {
		var args map[string]json.RawMessage
		_ = json.Unmarshal(req.Args, &args) // args that are no object have no names
		picked := map[string]json.RawMessage{}
		for _, name := range req.Distinct {
			picked[name] = args[name]
		}
		distinct, _ = json.Marshal(picked) // sorted and compact; the values were just parsed
	}
	if req.Sitemap { // a page may link to it too
		distinct = append(distinct, "sitemap"...)
	}
	return frontier.NewKey(strings.ToUpper(cmp.Or(req.Method, http.MethodGet)), url, string(req.Body), req.Parser, string(distinct))
}

// entryMaker turns requests into entries for the store. The links of a page
// nearly all have one host, parser and args, so it remembers the last of each.
type entryMaker struct {
	plan *plan

	parser       string
	render       bool
	policy       string
	args, stored []byte
	last         weburl.URL
	hostPort     string
}

// link is entry for a URL that a page or a sitemap gave, which the scope may refuse.
func (m *entryMaker) link(req *trawl.Request, u weburl.URL) (frontier.Entry, error) {
	u = m.plan.scope.Clean(u)
	entry, err := m.entry(req, u)
	if req.Sitemap {
		entry.Skip = m.plan.scope.RefusesSitemap(u)
	} else {
		entry.Skip = m.plan.scope.Refuses(u)
	}
	if entry.Skip != "" && len(entry.URL) > scope.MaxURLLength {
		entry.URL = clip(entry.URL)
	}
	return entry, err
}

// isPlain reports whether req has nothing but a URL, a parser with its args, a
// priority, a referrer policy and perhaps a wish to be rendered.
func isPlain(req *trawl.Request) bool {
	return req.Method == "" && req.Header == nil && req.Body == nil && req.Distinct == nil &&
		!req.Sitemap && req.WaitFor == "" && req.Worker == "" && req.Secrets == nil
}

// isLikeLast reports whether m.stored stands for req too.
func (m *entryMaker) isLikeLast(req *trawl.Request) bool {
	return isPlain(req) && req.Parser == m.parser && req.Render == m.render && req.ReferrerPolicy == m.policy && bytes.Equal(req.Args, m.args)
}

// requestReader reads stored requests. Most are the same as the last, which it keeps
// if a copy would share nothing with it.
type requestReader struct{ last atomic.Pointer[readRequest] }

type readRequest struct {
	stored []byte
	trawl.Request
}

func (r *requestReader) read(stored []byte, req *trawl.Request) error {
	if last := r.last.Load(); last != nil && bytes.Equal(last.stored, stored) {
		*req = last.Request
		return nil
	}
	err := json.Unmarshal(stored, req)
	if err == nil && isPlain(req) && req.Args == nil {
		r.last.Store(&readRequest{stored, *req})
	}
	return err
}

// entry checks req, and returns it as an entry for u.
func (m *entryMaker) entry(req *trawl.Request, u weburl.URL) (frontier.Entry, error) {
	m.plan.addKeyArgs(req)
	if !m.isLikeLast(req) {
		if err := m.plan.checkRequest(req); err != nil {
			return frontier.Entry{}, err
		}
		stored := *req // but for what the entry holds and what the engine sets
		stored.Method, stored.URL, stored.Priority, stored.Depth = strings.ToUpper(req.Method), "", 0, 0
		stored.Timeout, stored.Delay, stored.MaxBody, stored.CutBody, stored.HTMLOnly = 0, 0, 0, false, false
		encoded, err := json.Marshal(&stored)
		if err != nil {
			return frontier.Entry{}, err
		}
		m.stored, m.policy = encoded, req.ReferrerPolicy
		if m.parser, m.args, m.render = req.Parser, bytes.Clone(req.Args), req.Render; !isPlain(req) {
			m.parser = ""
		}
	}
	if m.hostPort == "" || u.Origin() != m.last.Origin() {
		m.last, m.hostPort = u, strings.Clone(u.HostPort())
	}
	return frontier.Entry{Key: pageKey(req, u.String()), Host: m.hostPort, URL: u.String(), Request: m.stored, Priority: req.Priority, Aux: req.Sitemap}, nil
}

// applyReferrerPolicy gives a page's policy to its requests that have none of their own.
func applyReferrerPolicy(page *trawl.Response, out *trawl.Output) {
	if len(out.Requests) == 0 {
		return
	}
	policy := page.ReferrerPolicy()
	for i := 0; i < len(out.Requests) && policy != ""; i++ {
		out.Requests[i].ReferrerPolicy = cmp.Or(out.Requests[i].ReferrerPolicy, policy)
	}
}

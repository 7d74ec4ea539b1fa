package plan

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
	"github.com/trawl/trawl/internal/web/action"
	"github.com/trawl/trawl/internal/web/weburl"
)

// checkRequest refuses a request that could not be stored, sent or parsed.
func (p *Plan) checkRequest(req *trawl.Request) error {
	switch {
	case p.Spider.Parsers[req.Parser] == nil:
		return fmt.Errorf("the spider has no parser %q, only %s", req.Parser, describeList(p.Identity.Parsers))
	case req.Method != "" && !httpguts.ValidHeaderFieldName(req.Method):
		return fmt.Errorf("%q is not an HTTP method", req.Method)
	case len(req.Args) > 0 && !json.Valid(req.Args):
		return errors.New("its args are not JSON")
	}
	return cmp.Or(action.CheckRequest(req), CheckHeader(req.Header))
}

// CheckHeader rejects a header that cannot be sent.
func CheckHeader(header http.Header) error {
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

// PageKey identifies the page that a request for url stands for.
func PageKey(req *trawl.Request, url string) frontier.Key {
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
	distinct = append(distinct, action.Identity(req)...)
	return frontier.NewKey(strings.ToUpper(cmp.Or(req.Method, http.MethodGet)), url, string(req.Body), req.Parser, string(distinct))
}

// ApplyRender sets a request's Render if anything implies it, and returns u as that request
// has it: only a browser can tell routes apart.
func (p *Plan) ApplyRender(req *trawl.Request, u weburl.URL) weburl.URL {
	req.Render = p.Spider.Render || action.Renders(req)
	if !req.Render || req.Sitemap {
		return u.WithRoute("")
	}
	return u
}

// addKeyArgs adds to a request's Distinct those of its args that are key args of its
// parser. Letter case is ignored, as it is in the headings of a start list.
func (p *Plan) addKeyArgs(req *trawl.Request) {
	names := p.Identity.KeyArgs[req.Parser]
	if len(names) == 0 {
		return
	}
	var args map[string]json.RawMessage
	_ = json.Unmarshal(req.Args, &args) // args that are no object have no names
	distinct := slices.Clone(req.Distinct)
	for arg := range args {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, arg) }) {
			distinct = append(distinct, arg)
		}
	}
	slices.Sort(distinct)
	req.Distinct = slices.Compact(distinct)
}

// isPlain reports whether req has nothing but a URL, a parser with its args, a
// priority, a referrer policy and perhaps Render.
func isPlain(req *trawl.Request) bool {
	return req.Method == "" && req.Header == nil && req.Body == nil && req.Distinct == nil &&
		!req.Sitemap && req.WaitFor == "" && req.Actions == nil && req.Capture == "" && req.Worker == "" && req.Secrets == nil
}

// RequestReader reads stored requests. Most equal the one before, so it caches the last
// one if that has no maps or slices that copies would share.
type RequestReader struct{ last atomic.Pointer[readRequest] }

type readRequest struct {
	stored []byte
	trawl.Request
}

// Read decodes a stored request into req.
func (r *RequestReader) Read(stored []byte, req *trawl.Request) error {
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

// ApplyReferrerPolicy gives a page's policy to its requests that have none of their own.
func ApplyReferrerPolicy(page *trawl.Response, out *trawl.Output) {
	if len(out.Requests) == 0 {
		return
	}
	policy := page.ReferrerPolicy()
	for i := 0; i < len(out.Requests) && policy != ""; i++ {
		out.Requests[i].ReferrerPolicy = cmp.Or(out.Requests[i].ReferrerPolicy, policy)
	}
}

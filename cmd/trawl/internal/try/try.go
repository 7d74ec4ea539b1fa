// Package try parses one page with a spider, for the try command and the server. It uses no store.
package try

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/cmd/trawl/internal/saved"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/limits/parsing"
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/linked"
	"github.com/trawl/trawl/internal/web/action"
	"github.com/trawl/trawl/internal/web/nofollow"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Trial says which page to parse, and how.
type Trial struct {
	// URL is the page's. If it is empty, or one of the spider's starts, that start's
	// request is made.
	URL string
	// File, if set, holds the page, which is then not fetched.
	File   string
	Parser string
	Args   map[string]json.RawMessage
	// Cache, if set, has responses that are used again unless Fresh is set.
	Cache Cache
	Fresh bool
}

// Findings are the result of parsing the page.
type Findings struct {
	URL         string    `json:"url"`
	Status      int       `json:"status"`
	ContentType string    `json:"content_type"`
	Parser      string    `json:"parser"`
	FetchedAt   time.Time `json:"fetched_at,omitzero"`
	Reused      bool      `json:"reused"`
	// Partial says why a part of the page is missing.
	Partial string `json:"partial,omitempty"`

	Items    []FoundItem    `json:"items"`
	Requests []FoundRequest `json:"requests"`
	// LaterPage says that the page gives no item because it continues that of an earlier page.
	LaterPage bool `json:"later_page,omitempty"`
	// Linked has the other pages that the fields read.
	Linked []LinkedPage `json:"linked,omitempty"`
	// Unmatched has the fields that were empty at least once, and the rules that
	// matched nothing.
	Unmatched []Unmatched `json:"unmatched"`
	// Error is why the page would fail.
	Error string `json:"error,omitempty"`
}

// FoundItem is an item of a trial.
type FoundItem struct {
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`
}

// FoundRequest is a request of a trial. Skip says why a crawl would not make it.
type FoundRequest struct {
	Method string          `json:"method"`
	URL    string          `json:"url"`
	Body   string          `json:"body,omitempty"`
	Parser string          `json:"parser"`
	Args   json.RawMessage `json:"args,omitempty"`
	// Actions names its actions, without the values that they fill in.
	Actions []string `json:"actions,omitempty"`
	Skip    string   `json:"skip,omitempty"`
}

// Unmatched is a field or a rule, with how many of its tries gave nothing.
type Unmatched struct {
	Field      string `json:"field,omitempty"`
	Rule       string `json:"rule,omitempty"`
	Misses     int64  `json:"misses"`
	Tries      int64  `json:"tries"`
	Unreadable int64  `json:"unreadable,omitempty"` // matched text that is not of the field's type
	Reason     string `json:"reason,omitempty"`     // why the first such text is not
}

// Run parses one page with a spec's spider. It touches no job.
func Run(ctx context.Context, spec jobspec.Spec, t Trial, opts jobspec.Options) (*Findings, error) {
	def, err := spec.Definition(opts.Getenv)
	if err != nil {
		return nil, err
	}
	s := def.Spider
	spec.Override(s)
	req, err := t.request(s, def.Rendering)
	if err != nil {
		return nil, err
	}
	if err := def.CheckPrograms(); err != nil {
		return nil, invalid.Input(err)
	}
	req.Render = req.Render || s.Render
	var page *trawl.Response
	var reused bool
	if t.File != "" {
		page, err = saved.Read(t.File, req.URL, s.Limits.MaxBody)
	} else {
		page, reused, err = fetchCached(ctx, &spec, def, req, t, opts)
	}
	if err != nil {
		return nil, err
	}
	// Only now, since a fetch parses the page too, and a program should see it once.
	var opened connect.Closers
	defer opened.CloseAll()
	if err := runner.OpenPrograms(&spec, def, opts, &opened); err != nil {
		return nil, err
	}
	page.Request = &req
	f := &Findings{URL: page.URL, Status: page.Status, ContentType: page.MediaType(), Parser: req.Parser, FetchedAt: page.FetchedAt, Reused: reused, Partial: page.Partial}
	var out trawl.Output
	var reasons coverage.Reasons
	answers := &linkAnswers{}
	parse := func(ctx context.Context) error {
		out, reasons, answers.pages = trawl.Output{}, coverage.Reasons{}, nil
		ctx = linked.WithSource(coverage.WithReasons(ctx, reasons), answers)
		return trawl.Parse(ctx, s.Parsers[req.Parser], page, &out)
	}
	abandoned, err := parsing.Wait(ctx, parse)
	if !abandoned && answers.asked && t.File == "" {
		crawl := &linkedCrawl{spec: &spec, def: def, trial: t, opts: opts, page: page}
		if answers, err = crawl.run(ctx); err != nil {
			return nil, err
		}
		abandoned, err = parsing.Wait(ctx, parse)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		f.Error = err.Error()
	}
	if _, limited := errors.AsType[*work.LimitError](err); limited || abandoned {
		f.Items, f.Requests, f.Unmatched = []FoundItem{}, []FoundRequest{}, []Unmatched{}
		return f, nil
	}
	f.Linked, f.LaterPage = answers.pages, out.Counters[coverage.LaterPages] > 0
	return f, f.collect(s, page, &out, reasons)
}

// Starts returns a spider's start requests or, if it only generates them, the first.
func Starts(s *trawl.Spider) []trawl.Request {
	if len(s.Start) == 0 && s.MoreStart != nil {
		for first := range s.MoreStart {
			return []trawl.Request{first}
		}
	}
	return s.Start
}

// request returns the request that the trial stands for. rendering is as in spider.Definition.
func (t Trial) request(s *trawl.Spider, rendering map[string]trawl.Request) (req trawl.Request, err error) {
	starts := Starts(s)
	switch {
	case t.URL != "":
		u, err := weburl.Typed(t.URL)
		if err != nil {
			return req, invalid.Errorf("%q is neither a file nor a URL: %w", t.URL, err)
		}
		if err := jobspec.AddPassword(s, u); err != nil {
			return req, err
		}
		req = trawl.Request{URL: u.Anonymous().WithRoute(t.URL).String(), Parser: s.StartParser}
		if i := slices.IndexFunc(starts, func(start trawl.Request) bool { return start.URL == req.URL && !start.Sitemap }); i >= 0 {
			req = starts[i]
		} else if like, ok := rendering[cmp.Or(t.Parser, req.Parser)]; ok {
			req.Render, req.WaitFor, req.Actions, req.Capture = true, like.WaitFor, like.Actions, like.Capture
		}
	case len(starts) > 0 && (!starts[0].Sitemap || t.File != ""):
		req = starts[0]
	case t.File != "":
		req = trawl.Request{URL: "http://localhost/", Parser: s.StartParser}
	default:
		return req, invalid.Errorf("give the URL of a page: the spider does not start at one")
	}
	req.Parser = cmp.Or(t.Parser, req.Parser)
	if s.Parsers[req.Parser] == nil {
		return req, invalid.Errorf("the spider has no parser %q, only %s", req.Parser, strings.Join(slices.Sorted(maps.Keys(s.Parsers)), ", "))
	}
	if len(t.Args) > 0 {
		args := map[string]json.RawMessage{}
		_ = json.Unmarshal(req.Args, &args) // there may be none
		maps.Copy(args, t.Args)
		req.Args, err = json.Marshal(args)
	}
	return req, err
}

func (f *Findings) collect(s *trawl.Spider, page *trawl.Response, out *trawl.Output, reasons coverage.Reasons) error {
	f.Items, f.Requests, f.Unmatched = []FoundItem{}, []FoundRequest{}, []Unmatched{}
	for _, item := range out.Items {
		f.Items = append(f.Items, FoundItem{item.Type, item.Data})
	}
	inScope, err := scope.New(s.Scope)
	if err != nil {
		return invalid.Input(err)
	}
	for _, start := range append(slices.Clip(s.Start), *page.Request) {
		if u, err := weburl.Parse(start.URL); err == nil {
			inScope.AddStart(u)
		}
	}
	obeysNoFollow := !s.IgnoreRobots && nofollow.Asked(page)
	for _, req := range out.Requests {
		found := FoundRequest{Method: cmp.Or(req.Method, http.MethodGet), URL: req.URL, Body: string(req.Body), Parser: req.Parser, Args: req.Args}
		for _, a := range req.Actions {
			found.Actions = append(found.Actions, action.Name(a))
		}
		if req.Parser == "" { // as in a crawl
			found.Parser = f.Parser
			if req.Args == nil {
				found.Args = page.Request.Args
			}
		}
		if absolute, err := page.Resolve(req.URL); err == nil && !strings.Contains(req.URL, "://") {
			req.URL = absolute
		}
		if s.Parsers[found.Parser] == nil {
			f.Error = cmp.Or(f.Error, fmt.Sprintf("bad request: for %s: the spider has no parser %q", req.URL, found.Parser))
		}
		if u, err := weburl.Parse(req.URL); errors.Is(err, weburl.ErrScheme) {
			found.Skip = "not http or https"
		} else if err != nil {
			found.Skip = "malformed URL"
		} else if obeysNoFollow && nofollow.Stops(&req, f.Parser) {
			found.Skip = "nofollow"
		} else {
			if s.Render || action.Renders(&req) {
				u = u.WithRoute(req.URL)
			}
			u = inScope.Clean(u)
			found.URL, found.Skip = u.Anonymous().String(), inScope.Refuses(u)
		}
		f.Requests = append(f.Requests, found)
	}
	for _, r := range coverage.Fields(out.Counters) {
		if r.Hits < r.Tries || r.Unreadable > 0 {
			f.Unmatched = append(f.Unmatched, Unmatched{Field: r.Name, Misses: r.Tries - r.Hits, Tries: r.Tries, Unreadable: r.Unreadable, Reason: reasons[r.Name]})
		}
	}
	for _, r := range coverage.IdleRules(out.Counters) {
		f.Unmatched = append(f.Unmatched, Unmatched{Rule: r.Name, Misses: r.Tries, Tries: r.Tries})
	}
	return nil
}

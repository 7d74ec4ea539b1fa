package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/lastrun"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/spiderfile"
	"github.com/trawl/trawl/spider"
)

// How many of each parser's pages are fetched. A list has many examples on one page.
const (
	detailPages = 16
	listPages   = 5
	// perField is how many pages with a value are wanted for a field that is often empty.
	perField = 5
	// maxRounds bounds the steps to pages that only today's pages lead to.
	maxRounds = 4
)

// A sampled page is one that was asked for.
type sampled struct {
	*page.Page // nil if it could not be fetched
	err        error
	visit      *Visit
	parser     *parser
	old        *lastrun.Page // nil if the last run did not have it
}

// A sampler chooses pages of the last run, and fetches them.
type sampler struct {
	*history
	job    Job
	file   *spiderfile.File
	source Source
	mask   func(string) string

	// requesters has, for each follow rule, its parser with a rule that requests any page's own URL.
	requesters map[*followRule]trawl.Parser

	asked []*sampled
	pages []*sampled // those of asked that were fetched
}

func (s *sampler) fetch(ctx context.Context) error {
	s.requesters = map[*followRule]trawl.Parser{}
	batch := s.plan(ctx)
	for range maxRounds {
		batch = batch[:min(len(batch), cmp.Or(s.job.MaxPages, DefaultMaxPages)-len(s.asked))]
		if len(batch) == 0 {
			break
		}
		visits := make([]*Visit, len(batch))
		for i, p := range batch {
			visits[i] = p.visit
		}
		results, err := s.source.Visit(ctx, visits)
		if err != nil {
			return err
		}
		for i, p := range batch {
			s.receive(p, results[i])
		}
		var next []*sampled
		for _, p := range batch {
			next = s.addLeads(ctx, next, p)
		}
		batch = next
	}
	return nil
}

func (s *sampler) receive(p *sampled, result learn.Fetched) {
	s.asked = append(s.asked, p)
	p.err = result.Err
	if p.err != nil {
		return
	}
	// The run's items have placeholders for secrets, and no secret may become part of a rule.
	result.Response.Body = []byte(s.mask(string(result.Response.Body)))
	result.Response.Charset = cmp.Or(result.Response.Charset, s.layout.expand(s.file.At(spiderfile.Path{"charset"}).Text()))
	p.Page, p.err = page.New(result.Response)
	if p.err != nil || slices.ContainsFunc(s.pages, func(other *sampled) bool { return p.isSame(other) }) {
		return
	}
	s.pages = append(s.pages, p)
	if p.old != nil && s.at(p.URL) == nil {
		s.moved[s.clean(p.URL)] = p.old
	}
}

// isSame reports whether two requests for one of the run's pages have ended at one URL.
func (p *sampled) isSame(other *sampled) bool {
	return p.old == other.old && p.URL == other.URL && p.parser == other.parser && string(p.visit.Request.Body) == string(other.visit.Request.Body)
}

// plan chooses the first pages. The parsers take turns, so that a low limit leaves some for each.
func (s *sampler) plan(ctx context.Context) (batch []*sampled) {
	roots := map[*lastrun.Page]*Visit{}
	chosen := map[*parser][]*sampled{}
	for _, wantRoots := range []bool{true, false} {
		for _, p := range s.layout.parsers {
			candidates := slices.DeleteFunc(slices.Clone(s.pagesOf(p)), func(old *lastrun.Page) bool {
				isUseful := len(old.Items)+len(old.Children) > 0
				return !p.hasRules() || !isUseful || (old.Parent == nil) != wantRoots || !wantRoots && roots[old.Root()] == nil
			})
			for _, old := range choose(p, candidates, quota(p)-len(chosen[p])/2) {
				request := s.requestFor(ctx, old)
				if request == nil {
					continue
				}
				visit := &Visit{Request: *request, From: roots[old.Root()]}
				if wantRoots {
					roots[old] = visit
				} else {
					visit.Request.URL = old.URL
				}
				if visit.Request.Args == nil {
					visit.Request.Args = s.tracedArgs(old)
				}
				chosen[p] = append(chosen[p], &sampled{visit: visit, parser: p, old: old})
			}
		}
	}
	for turn := range DefaultMaxPages {
		for _, p := range s.layout.parsers {
			if turn < len(chosen[p]) {
				batch = append(batch, chosen[p][turn])
			}
		}
	}
	return batch
}

func quota(p *parser) int {
	if p.isDetail() {
		return detailPages
	}
	return listPages
}

// choose picks about n pages. Those of a list are mostly its first, to which older rows
// have moved. Detail pages come from the whole run, with more for fields that are often empty.
func choose(p *parser, candidates []*lastrun.Page, n int) []*lastrun.Page {
	n = max(n, 2)
	if len(candidates) <= n {
		return candidates
	}
	if !p.isDetail() {
		first := (n + 1) / 2
		return slices.Concat(candidates[:first], spread(candidates[first:], n-first))
	}
	chosen := spread(candidates, n)
	for _, item := range p.items {
		for _, name := range item.fields {
			chosen = withExamples(chosen, candidates, func(old *lastrun.Page) string {
				items := itemsOn(old, item)
				if len(items) == 0 {
					return ""
				}
				return field.Display(items[0][name])
			})
		}
	}
	return chosen[:min(len(chosen), 2*n)]
}

// withExamples adds pages until a field has enough values, and different ones if there are any.
func withExamples(chosen, candidates []*lastrun.Page, valueOn func(*lastrun.Page) string) []*lastrun.Page {
	const enoughDifferent = 3
	filled, seen := 0, map[string]bool{}
	for i, old := range slices.Concat(chosen, candidates) {
		isNew := i >= len(chosen) && !slices.Contains(chosen, old)
		value := valueOn(old)
		switch {
		case value == "", i >= len(chosen) && !isNew:
			continue
		case isNew && filled >= perField && len(seen) >= enoughDifferent:
			return chosen
		case isNew && filled >= perField && seen[value]:
			continue
		case isNew:
			chosen = append(slices.Clip(chosen), old)
		}
		filled++
		seen[value] = true
	}
	return chosen
}

func (s *sampler) tracedArgs(old *lastrun.Page) json.RawMessage {
	args := map[string]any{}
	for _, name := range s.parserOf[old].args {
		if traced, ok := s.arg(old, name); ok {
			args[name] = traced.value
		}
	}
	encoded, _ := json.Marshal(args) // they were decoded from JSON
	return encoded
}

// requestFor returns a request like the one that led to a page, with its headers and its
// way of rendering, or nil if there can be none.
func (s *sampler) requestFor(ctx context.Context, old *lastrun.Page) *trawl.Request {
	if old.Parent == nil {
		return new(s.starts[old])
	}
	parent := old.Parent
	for parent.Parent != nil && s.ruleOf[parent] == s.ruleOf[old] {
		parent = parent.Parent // the pages of a list are requested alike
	}
	from := s.requestFor(ctx, parent)
	if from == nil {
		return nil
	}
	return s.requestBy(ctx, s.ruleOf[old], s.parserOf[old.Parent], from, old.URL)
}

// requestBy returns the request that a follow rule would make for a URL if its selector worked.
func (s *sampler) requestBy(ctx context.Context, f *followRule, by *parser, from *trawl.Request, url string) *trawl.Request {
	if f.opaque {
		return nil
	}
	if s.requesters[f] == nil {
		s.requesters[f] = s.requester(f, by)
	}
	if s.requesters[f] == nil {
		return &trawl.Request{URL: url, Parser: f.to.name}
	}
	blank := &trawl.Response{Request: from, URL: url, Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/html"}}}
	var out trawl.Output
	_ = trawl.Parse(ctx, s.requesters[f], blank, &out) // a page that fails still has its requests
	for _, request := range out.Requests {
		if request.URL == url && request.Parser == f.to.name {
			request.Args, request.Distinct = nil, nil
			return &request
		}
	}
	return nil
}

// requester returns nil if the rule cannot be changed alone.
func (s *sampler) requester(f *followRule, by *parser) trawl.Parser {
	settings := s.file.At(f.path).Ways()[0].Without(sourceKeys()...).Without("arg", "value", "header", "attr", "regex", "pattern", "if", "url")
	file, err := s.file.Set(f.path, ways{settings.With(spiderfile.Entry{Key: "page", Value: "url"})})
	if err != nil {
		return nil
	}
	def, err := spider.Parse(file.Bytes(), s.job.Options)
	if err != nil {
		return nil
	}
	return def.Spider.Parsers[by.name]
}

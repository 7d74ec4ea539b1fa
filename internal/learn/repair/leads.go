package repair

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn/lastrun"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/pagination"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/weburl"
)

// addLeads adds the pages that only today's version of a page leads to: those of opaque
// rules, those that have moved, and a next page that has a new URL.
func (s *sampler) addLeads(ctx context.Context, next []*sampled, from *sampled) []*sampled {
	if from.Page == nil {
		return next
	}
	add := func(to *parser, request *trawl.Request, old *lastrun.Page, limit int) {
		if request == nil || !to.hasRules() {
			return
		}
		have := 0
		for _, p := range slices.Concat(s.asked, next) {
			if p.parser == to && p.visit.Request.URL == request.URL && string(p.visit.Request.Body) == string(request.Body) {
				return
			}
			if p.parser == to && p.err == nil {
				have++
			}
		}
		if have < limit {
			next = append(next, &sampled{visit: &Visit{Request: *request, From: from.visit}, parser: to, old: old})
		}
	}
	out, _ := from.Run(ctx, s.job.Spider.Parsers[from.parser.name], from.visit.Request.Args) // a page that fails still has its requests
	for _, f := range from.parser.follows {
		for _, request := range out.Requests {
			if !f.opaque || request.Parser != f.to.name {
				continue
			}
			if absolute, err := from.Resolve(request.URL); err == nil { // a program's may be relative
				request.URL = strings.TrimSuffix(absolute, weburl.Route(absolute)) + weburl.Route(request.URL)
				add(f.to, &request, s.at(request.URL), quota(f.to))
			}
		}
		for _, url := range s.findMoved(from, f.to) {
			if request := s.requestBy(ctx, f, from.parser, &from.visit.Request, url); request != nil {
				request.Args = s.tracedArgs(s.at(url))
				add(f.to, request, s.at(url), quota(f.to))
			}
		}
		if f.to != from.parser || from.Root == nil {
			continue
		}
		if link, ok := pagination.Next(from.asList()); ok && s.at(link.URL) == nil {
			add(f.to, s.requestBy(ctx, f, from.parser, &from.visit.Request, link.URL), nil, quota(f.to)+1)
		}
	}
	return next
}

// asList is for a page that has markup.
func (p *sampled) asList() pagination.Page {
	url, _ := weburl.Parse(p.URL) // it has been fetched
	return pagination.Page{URL: url, Root: dom.Wrap(p.Root)}
}

// findMoved returns the new URLs of a page's children, if the page has stopped linking to
// their old ones. It knows a child by a link whose text is a value of that child alone.
func (s *sampler) findMoved(from *sampled, to *parser) (urls []string) {
	children := s.childrenOf(from.old, to)
	linksToChild := func(link page.Link) bool { return slices.Contains(children, s.run.At(s.clean(link.URL))) }
	mayHaveMoved := len(children) > 0 || from.old == nil && len(s.moved) > 0
	if !mayHaveMoved || !to.isDetail() || slices.ContainsFunc(from.Anchors(), linksToChild) {
		return nil
	}
	byText := map[string]*lastrun.Page{}
	for _, old := range s.pagesOf(to) {
		for _, item := range old.Items {
			for _, value := range item.Data {
				text, _ := value.(string)
				text = page.Squeeze(text)
				if other, taken := byText[text]; taken && other != old {
					byText[text] = nil
				} else if len(text) >= minDistinctive {
					byText[text] = old
				}
			}
		}
	}
	for _, link := range from.Anchors() {
		for _, n := range append(slices.Clip(from.Texts(link.Node)), link.Node) {
			old := byText[from.Squeezed(n)]
			if old != nil && cmp.Or(s.at(link.URL), old) == old && !slices.Contains(urls, link.URL) {
				s.moved[s.clean(link.URL)] = old
				urls = append(urls, link.URL)
			}
		}
	}
	return urls
}

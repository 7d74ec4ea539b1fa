package repair

import (
	"cmp"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn/lastrun"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/weburl"
)

// history is the last run as the spider's rules made it. The store does not keep a page's
// parser or args, so they are worked out from its items and from the pages that it led to.
type history struct {
	run    *lastrun.Run
	layout *layout
	scope  *scope.Scope
	starts map[*lastrun.Page]trawl.Request

	parserOf map[*lastrun.Page]*parser
	ruleOf   map[*lastrun.Page]*followRule
	pages    map[*parser][]*lastrun.Page // those that were done, breadth first
	fits     map[pageAndParser]int
	// moved has the pages that the site now has at another URL, by that URL.
	moved map[string]*lastrun.Page
}

type pageAndParser struct {
	page   *lastrun.Page
	parser *parser
}

func newHistory(job Job, l *layout) (*history, error) {
	inScope, err := scope.New(job.Spider.Scope)
	if err != nil {
		return nil, err
	}
	h := &history{
		run: job.Run, layout: l, scope: inScope, starts: map[*lastrun.Page]trawl.Request{},
		parserOf: map[*lastrun.Page]*parser{}, ruleOf: map[*lastrun.Page]*followRule{},
		pages: map[*parser][]*lastrun.Page{}, fits: map[pageAndParser]int{}, moved: map[string]*lastrun.Page{},
	}
	h.findStarts(job)
	queue := slices.DeleteFunc(slices.Clone(job.Run.Roots), func(p *lastrun.Page) bool { return h.parserOf[p] == nil })
	for i := 0; i < len(queue); i++ {
		p, from := queue[i], h.parserOf[queue[i]]
		if p.Done {
			h.pages[from] = append(h.pages[from], p)
		}
		for _, child := range p.Children {
			if f, _ := h.bestRule(from, child); f != nil {
				h.parserOf[child], h.ruleOf[child] = f.to, f
				queue = append(queue, child)
			}
		}
	}
	return h, nil
}

// findStarts gives each root its request. A root that the user did not name came from a
// sitemap. It is left out unless it is on a start host, because a start request gets the
// headers and the access to private addresses that are for such hosts alone.
func (h *history) findStarts(job Job) {
	hosts := map[string]bool{}
	add := func(start trawl.Request) {
		if u, err := weburl.Parse(start.URL); err == nil {
			hosts[u.Origin()] = true
		}
		if p := h.at(start.URL); p != nil && h.parserOf[p] == nil && !start.Sitemap {
			start.Parser = cmp.Or(start.Parser, job.Spider.StartParser)
			h.starts[p], h.parserOf[p] = start, h.layout.parser(start.Parser)
		}
	}
	for _, start := range job.Spider.Start {
		add(start)
	}
	if job.Spider.MoreStart != nil {
		left := lastrun.MaxPages
		for start := range job.Spider.MoreStart {
			add(start)
			left--
			if left == 0 {
				break
			}
		}
	}
	for _, root := range job.Run.Roots {
		u, err := weburl.Parse(root.URL)
		if err != nil || h.parserOf[root] != nil || !hosts[u.Origin()] && !job.Listed {
			continue
		}
		best := slices.MaxFunc(h.layout.parsers, func(a, b *parser) int { return h.fit(root, a) - h.fit(root, b) })
		h.starts[root], h.parserOf[root] = trawl.Request{URL: root.URL, Parser: best.name}, best
	}
}

// clean returns a URL as a crawl would record it.
func (h *history) clean(url string) string {
	u, err := weburl.Parse(url)
	if err != nil {
		return url
	}
	return h.scope.Clean(u).Anonymous().String()
}

// at returns the run's page that a link leads to, or nil.
func (h *history) at(url string) *lastrun.Page {
	url = h.clean(url)
	return cmp.Or(h.run.At(url), h.moved[url])
}

func (h *history) pagesOf(p *parser) []*lastrun.Page { return h.pages[p] }

// childrenOf returns the pages of a parser that a page led to.
func (h *history) childrenOf(p *lastrun.Page, of *parser) []*lastrun.Page {
	if p == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Children), func(child *lastrun.Page) bool { return h.parserOf[child] != of || !child.Done })
}

// bestRule returns the rule that most likely led to a page, and how well it fits. It
// returns nil if there is none, or if nothing tells two parsers apart.
func (h *history) bestRule(from *parser, p *lastrun.Page) (best *followRule, fit int) {
	fit = -1
	tied := false
	for _, f := range from.follows {
		if f.pattern != nil && !f.pattern.MatchString(p.URL) {
			continue
		}
		switch score := h.fit(p, f.to); {
		case score > fit:
			best, fit, tied = f, score, false
		case score == fit && best != nil && f.to != best.to:
			tied = true
		}
	}
	if tied && fit == 0 {
		return nil, 0
	}
	return best, fit
}

// fit is -1 if a parser cannot have read a page, 0 if nothing speaks for it, and otherwise higher.
func (h *history) fit(p *lastrun.Page, by *parser) int {
	key := pageAndParser{p, by}
	score, known := h.fits[key]
	if !known {
		score = h.rate(p, by)
		h.fits[key] = score
	}
	return score
}

func (h *history) rate(p *lastrun.Page, by *parser) (score int) {
	// A program may lead anywhere, so its pages' children say less than those of rules.
	const forItems, forChildren, forProgram = 4, 2, 1
	mayGive := func(item lastrun.Item) bool {
		return by.emits(item.Type) || by.hasProgram && h.layout.isFromProgram(item)
	}
	switch {
	case slices.ContainsFunc(p.Items, mayGive):
		score = forItems
	case len(p.Items) > 0:
		return -1
	case !by.hasRules():
		return 0
	}
	const maxChildren = 8
	best := -1
	for _, child := range spread(p.Children, maxChildren) {
		_, fit := h.bestRule(by, child)
		best = max(best, fit)
	}
	switch {
	case best > 0 && by.hasProgram:
		return score + forProgram
	case best > 0:
		return score + forChildren
	case best < 0 && len(p.Children) > 0 && score == 0:
		return -1
	}
	return score
}

// A tracedArg is what an item kept of an arg: the arg itself, or a reading of it.
type tracedArg struct {
	value   any
	reading way
}

// arg finds an arg of a page in its items, or in those of the pages that it was passed on to.
func (h *history) arg(p *lastrun.Page, name string) (tracedArg, bool) {
	by := h.parserOf[p]
	if by == nil {
		return tracedArg{}, false
	}
	for _, item := range by.items {
		field, reads := item.fromArg[name]
		if items := p.ItemsOf(item.itemType); reads && len(items) > 0 {
			return tracedArg{items[0][field.name], field.reading}, true
		}
	}
	const maxChildren = 3
	for _, f := range by.follows {
		for passed, original := range f.copies {
			if original != name || f.to == by {
				continue
			}
			for _, child := range spread(h.childrenOf(p, f.to), maxChildren) {
				if traced, ok := h.arg(child, passed); ok {
					return traced, true
				}
			}
		}
	}
	return tracedArg{}, false
}

// items returns the run's items that a rule may have made.
func (h *history) items(rule *itemRule) (all []map[string]any) {
	for _, p := range h.pages[rule.parser] {
		all = append(all, itemsOn(p, rule)...)
	}
	return all
}

// itemsOn returns a page's items that a rule may have made. If its parser has several rules
// for one type, their fields tell the items apart, or else their order.
func itemsOn(p *lastrun.Page, rule *itemRule) []map[string]any {
	if p == nil {
		return nil
	}
	items := p.ItemsOf(rule.itemType)
	rivals := slices.DeleteFunc(slices.Clone(rule.parser.items), func(other *itemRule) bool { return other.itemType != rule.itemType })
	if len(rivals) == 1 {
		return items
	}
	if len(items) == len(rivals) && !slices.ContainsFunc(rivals, func(other *itemRule) bool { return other.hasEach }) {
		return items[slices.Index(rivals, rule):][:1]
	}
	return slices.DeleteFunc(items, func(item map[string]any) bool {
		return len(item) != len(rule.fields) || slices.ContainsFunc(rule.fields, func(name string) bool {
			_, has := item[name]
			return !has
		})
	})
}

// spread returns up to n members of a list, at even distances and with the first and the last.
func spread[T any](all []T, n int) []T {
	if len(all) <= n {
		return all
	}
	some := make([]T, n)
	for i := range n {
		some[i] = all[i*(len(all)-1)/max(n-1, 1)]
	}
	return some
}

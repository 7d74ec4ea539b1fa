package learn

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/pagination"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/weburl"
)

// How many pages of each kind are sampled, if the limit allows.
const (
	sampledLists   = 3
	sampledDetails = 10
	// maxRows is how many rows are compared when a rule is chosen.
	maxRows = 40
)

// sampleLevels fetches more pages of each level, and learns the rules that link them.
func (l *learner) sampleLevels(ctx context.Context, route []hop) error {
	for _, h := range route {
		l.indexes = append(l.indexes, &level{pages: []*page.Page{h.page}})
	}
	levels := l.levels()
	for i, h := range route {
		lv, below := levels[i], levels[i+1]
		if err := l.paginate(ctx, lv); err != nil {
			return err
		}
		source := h.group.Rule(lv.pages[1:]...)
		if source.CSS == "" {
			return l.noRoute(l.firstItemLevel())
		}
		lv.links = []rule.Rule{source}
		l.linkOtherExamples(lv, below)
		if err := l.sampleBelow(ctx, lv, below); err != nil {
			return err
		}
	}
	switch {
	case l.list != nil:
		return l.sampleList(ctx)
	case len(route) == 0:
		return l.sampleAlike(ctx, l.detail)
	}
	return nil
}

// linkOtherExamples adds a rule for each example that the level links to from another part of its page.
func (l *learner) linkOtherExamples(lv, below *level) {
	p := lv.pages[0]
	for _, e := range below.examples {
		isExample := func(url string) bool { return l.sample.pages[url] == e.scope.Page }
		if slices.ContainsFunc(l.urlsFrom(lv, p), isExample) {
			continue
		}
		for _, g := range l.groupsOn(p, len(p.Anchors())) {
			if g.InContent && len(g.URLs) > 1 && slices.ContainsFunc(g.URLs, isExample) {
				lv.links = append(lv.links, g.Rule())
				break
			}
		}
	}
}

// urlsFrom returns where a level's rules lead from a page.
func (l *learner) urlsFrom(lv *level, p *page.Page) (urls []string) {
	seen := map[string]bool{}
	for _, link := range lv.links {
		link.As, link.All = "url", lv.each.IsZero()
		reader, err := page.NewReader(lv.each, []rule.Field{{link}})
		if err != nil {
			continue // compiling the spider reports it
		}
		for _, row := range reader.Read(p) {
			values, isList := row[0].([]any)
			if !isList {
				values = row
			}
			for _, value := range values {
				url, err := p.Resolve(field.Display(value))
				if value != nil && err == nil && !seen[url] {
					seen[url], urls = true, append(urls, url)
				}
			}
		}
	}
	return urls
}

// sampleBelow fetches some of the pages that a level links to.
func (l *learner) sampleBelow(ctx context.Context, lv, below *level) error {
	wanted := sampledLists
	if below == l.detail {
		wanted = max(sampledDetails-len(l.named), 2)
	}
	parents := spread(lv.pages, 2)
	for _, p := range parents {
		urls := spread(l.urlsFrom(lv, p), (wanted+len(parents)-1)/len(parents))
		pages, err := l.sample.getItems(ctx, p, urls...)
		if err != nil {
			return err
		}
		below.add(pages...)
	}
	return nil
}

// sampleList finds the list's pagination, and the links from its rows to the detail level.
func (l *learner) sampleList(ctx context.Context) error {
	if err := l.paginate(ctx, l.list); err != nil {
		return err
	}
	l.refineEach()
	if l.detail == nil {
		return nil
	}
	link, ok, err := l.rowLink(ctx)
	if err != nil {
		return err
	}
	if !ok {
		return invalidf("found no link from the rows of %s to pages like %s", l.list.pages[0].URL, l.detail.pages[0].URL)
	}
	l.list.links = []rule.Rule{link}
	return l.sampleBelow(ctx, l.list, l.detail)
}

// refineEach chooses the rows' selector again, now that there are more pages to try it on.
func (l *learner) refineEach() {
	first := l.list.examples[0]
	others := slices.DeleteFunc(slices.Clone(l.list.pages), func(p *page.Page) bool { return p == first.scope.Page })
	list, held := rows.Find(first.scope.Page, valuesOf(first.values), others...)
	if held == 0 || list.Each.String() == l.list.each.String() {
		return
	}
	moved := slices.Clone(l.list.examples)
	for i, e := range moved {
		scopes, _ := e.scope.Page.Rows(list.Each) // it has matched before, so it is valid
		at := slices.IndexFunc(scopes, func(s page.Scope) bool { return s.Node != nil && s.Node == e.scope.Node })
		if at < 0 {
			return
		}
		moved[i].scope = scopes[at]
	}
	l.list.each, l.list.examples = list.Each, moved
}

// rowLink learns the rule for the link in a row: the one to the detail level if there is
// one, and otherwise the row's main link.
func (l *learner) rowLink(ctx context.Context) (_ rule.Rule, ok bool, err error) {
	scopes := l.list.scopes()
	row := l.list.examples[0].scope
	urls := linksIn(row)
	if l.detail != nil {
		isDetail := func(url string) bool { return slices.Contains(l.detail.pages, l.sample.pages[url]) }
		if i := slices.IndexFunc(urls, isDetail); i >= 0 {
			urls = urls[i:]
		} else {
			urls = slices.DeleteFunc(urls, func(url string) bool { return !rows.SameForm(url, l.detail.pages[0].URL) })
		}
	}
	if len(urls) == 0 {
		return rule.Rule{}, false, nil
	}
	var want any = urls[0]
	for _, link := range row.Page.Anchors() {
		if link.URL == urls[0] && row.Contains(link.Node) {
			want = field.Link(row.Page, link.Node)
			break
		}
	}
	found, err := field.Learn(ctx, field.Task{Name: "link", Examples: []field.Example{{Scope: row, Value: want}}, Others: spread(scopes, maxRows)})
	for _, c := range found {
		if c.Field[0].As == "url" {
			return c.Field[0], true, nil
		}
	}
	return rule.Rule{}, false, err
}

// sampleAlike looks for more pages of a level among the links of its own, if it has few.
func (l *learner) sampleAlike(ctx context.Context, lv *level) error {
	const wanted = 4
	if len(l.named) > 0 || len(lv.pages) >= wanted {
		return nil
	}
	p := lv.pages[0]
	var urls []string
	for _, link := range p.Anchors() {
		if rows.SameForm(link.URL, p.URL) && !slices.Contains(urls, link.URL) {
			urls = append(urls, link.URL)
		}
	}
	pages, err := l.sample.get(ctx, p, spread(urls, wanted)...)
	for _, other := range pages {
		if rows.Similarity(other, p, nil) >= minSameTemplate {
			lv.add(other)
		}
	}
	return err
}

// paginate learns a level's pagination, and adds a next page to its sample.
func (l *learner) paginate(ctx context.Context, lv *level) error {
	for _, p := range lv.pages {
		url, ok := nextPage(p)
		if !ok {
			continue
		}
		pages, err := l.sample.getItems(ctx, p, url)
		if err != nil {
			return err
		}
		if len(pages) > 0 && !continues(lv, p, pages[0]) {
			return nil // as a manual's "Next" leads to the next chapter
		}
		lv.add(pages...)
		lv.next = nextRule(lv.pages)
		return nil
	}
	return nil
}

// continues reports whether a page has more of the list on another.
func continues(lv *level, p, next *page.Page) bool {
	if p.Root == nil {
		scopes, _ := next.Rows(lv.each) // it has matched before, so it is valid
		return len(scopes) > 0
	}
	return withoutNumbers(next.URL) == withoutNumbers(p.URL) || rows.Similarity(p, next, nil) >= 0.7
}

func forPagination(p *page.Page) pagination.Page {
	url, _ := weburl.Parse(p.URL) // it has been fetched
	return pagination.Page{URL: url, Root: dom.Wrap(p.Root)}
}

// nextPage returns the URL of the page after one of a list.
func nextPage(p *page.Page) (string, bool) {
	if p.Root == nil {
		_, url, ok := rows.NextInJSON(p)
		return url, ok
	}
	link, ok := pagination.Next(forPagination(p))
	return link.URL, ok
}

func nextRule(pages []*page.Page) rule.Rule {
	var markup []pagination.Page
	for _, p := range pages {
		if p.Root != nil {
			markup = append(markup, forPagination(p))
		} else if r, _, ok := rows.NextInJSON(p); ok {
			return r
		}
	}
	found, _ := pagination.Learn(markup...) // without one, it is zero
	return rule.Rule{CSS: found.CSS, XPath: found.XPath}
}

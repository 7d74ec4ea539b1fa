package learn

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/rule"
)

// How many pages of each kind are sampled, if the limit allows.
const (
	sampledLists   = 3
	sampledDetails = 10
	// maxRows is how many rows are compared when a rule is chosen.
	maxRows = 40
)

// A linker learns the rules that lead from level to level, and from page to page of a level.
type linker struct{ *plan }

// sampleLevels fetches more pages of each level, and learns the rules that link them.
func (l linker) sampleLevels(ctx context.Context, route []hop) error {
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
	return l.linkPinned(ctx, l.indexes[len(l.indexes)-1])
}

// linkPinned adds a rule for the items that a page links to above its list, if there are any.
func (l linker) linkPinned(ctx context.Context, lv *level) error {
	url, p := l.pinnedLink(), lv.pages[0]
	if url == "" {
		return nil
	}
	pages, err := l.sample.get(ctx, p, url)
	if len(pages) == 0 || rows.Similarity(pages[0], l.detail.pages[0], nil) < minSameTemplate {
		return err
	}
	for _, g := range l.groupsOn(p, len(p.Anchors())) {
		isOther := func(other string) bool { return !rows.SameForm(other, url) }
		if g.InContent && slices.Contains(g.URLs, url) && !slices.ContainsFunc(g.URLs, isOther) {
			lv.links = append(lv.links, g.Rule())
			l.detail.add(pages[0])
			break
		}
	}
	return nil
}

// linkOtherExamples adds a rule for each example that the level links to from another part of its page.
func (l linker) linkOtherExamples(lv, below *level) {
	p := lv.pages[0]
	for _, e := range below.examples {
		isExample := func(url string) bool { return l.sample.pages[url] == e.scope.Page }
		if slices.ContainsFunc(lv.urlsFrom(p), isExample) {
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
func (lv *level) urlsFrom(p *page.Page) (urls []string) {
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
func (l linker) sampleBelow(ctx context.Context, lv, below *level) error {
	wanted := sampledLists
	if below == l.detail {
		wanted = max(sampledDetails-len(l.named), 2)
	}
	parents := spread(lv.pages, 2)
	for _, p := range parents {
		urls := lv.urlsFrom(p)
		pages, err := l.sample.getItems(ctx, p, spread(urls, (wanted+len(parents)-1)/len(parents))...)
		if err != nil {
			return err
		}
		below.add(pages...)
		if below == l.detail {
			below.add(l.sample.fetchedOf(urls)...) // one may be the only edited post
		}
	}
	return nil
}

// sampleList finds the list's pagination, and the links from its rows to the detail level.
func (l linker) sampleList(ctx context.Context) error {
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
func (l linker) refineEach() {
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

// sampleAlike looks for more pages of a level among the links of its own, if it has few.
func (l linker) sampleAlike(ctx context.Context, lv *level) error {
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

package learn

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/pagination"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/weburl"
)

// paginate learns a level's pagination, and adds a next page to its sample.
func (l linker) paginate(ctx context.Context, lv *level) error {
	if err := l.learnNext(ctx, lv); err != nil {
		return err
	}
	if lv.next.IsZero() && lv.pages[0].Root != nil {
		if err := l.tryPossibleNext(ctx, lv); err != nil {
			return err
		}
	}
	if lv.pages[0] == l.start && l.start.Root != nil {
		l.learnNewer(lv)
	}
	return nil
}

// learnNewer is for a start page in the middle of its list. Posts are followed in both
// directions. Numbered pages are followed from the one that the user chose.
func (l linker) learnNewer(lv *level) {
	start := forPagination(l.start)
	if _, ok := pagination.Newer(start); ok {
		found, _ := pagination.LearnNewer(withMarkup(lv.pages)...) // without one, it is zero
		lv.newer = rule.Rule{CSS: found.CSS, XPath: found.XPath}
	}
	if url, ok := pagination.Earliest(start); ok && lv.newer.IsZero() {
		l.warnings = append(l.warnings, "the spider does not go back to the pages before its start page; to get them too, start at "+url)
	}
}

func withMarkup(pages []*page.Page) (all []pagination.Page) {
	for _, p := range pages {
		if p.Root != nil {
			all = append(all, forPagination(p))
		}
	}
	return all
}

func (l linker) learnNext(ctx context.Context, lv *level) error {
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

// tryPossibleNext takes a doubtful link for the next page if it leads to a list of other items.
func (l linker) tryPossibleNext(ctx context.Context, lv *level) error {
	p := lv.pages[0]
	link, ok := pagination.Possible(forPagination(p))
	if !ok {
		return nil
	}
	pages, err := l.sample.get(ctx, p, link.URL)
	if len(pages) == 0 || pages[0].Root == nil || !continues(lv, p, pages[0]) || !listsOthers(p, pages[0]) {
		return err
	}
	if found, ok := pagination.LearnPossible(forPagination(p)); ok {
		lv.add(pages[0])
		lv.next = rule.Rule{CSS: found.CSS, XPath: found.XPath}
	}
	return nil
}

// listsOthers reports whether the main list of next has mostly rows that are not on p.
func listsOthers(p, next *page.Page) bool {
	list, ok := rows.Main(next, "")
	if !ok || list.Rows[0].Node == nil {
		return false
	}
	isOld := func(row page.Scope) bool { return p.Shows(next.Squeezed(row.Node)) }
	others := slices.DeleteFunc(slices.Clone(list.Rows), isOld)
	return 4*len(others) >= 3*len(list.Rows)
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
	type key struct{}
	url := page.Memo(p, key{}, func() string {
		link, ok := pagination.Next(forPagination(p))
		if !ok || isFirstEntry(p, link.URL) {
			return ""
		}
		return link.URL
	})
	return url, url != ""
}

// isFirstEntry reports whether a URL begins a list of titles on a page. The next page after
// a table of contents is its first chapter.
func isFirstEntry(p *page.Page, url string) bool {
	return slices.ContainsFunc(rows.Groups(p), func(g rows.Group) bool { return g.InContent && g.URLs[0] == url && g.HasTitles() })
}

func nextRule(pages []*page.Page) rule.Rule {
	for _, p := range pages {
		if p.Root != nil {
			continue
		}
		if r, _, ok := rows.NextInJSON(p); ok {
			return r
		}
	}
	found, _ := pagination.Learn(withMarkup(pages)...) // without one, it is zero
	return rule.Rule{CSS: found.CSS, XPath: found.XPath}
}

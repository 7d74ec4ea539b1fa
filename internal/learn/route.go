package learn

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
)

const (
	// maxIndexes is how many kinds of page may be above the items.
	maxIndexes = 3
	// minSimilarity is how alike two pages of one kind are at least; see rows.Similarity.
	minSimilarity = 0.55
	// minSameTemplate is how alike they are if that is the only evidence.
	minSameTemplate = 0.8
)

// A hop is a page with the links that lead toward the items.
type hop struct {
	page  *page.Page
	group rows.Group
}

// A routeFinder searches for the links that lead from the start page to the items.
type routeFinder struct{ *plan }

// findRoute returns the pages above the items. There are none if the start page has items.
func (f routeFinder) findRoute(ctx context.Context) ([]hop, error) {
	target := f.firstItemLevel()
	if f.start == nil {
		return nil, nil
	}
	scopes, _ := f.start.Rows(target.each) // it has matched before, so it is valid
	hasRows := len(scopes) > 1 && rows.Similarity(f.start, target.pages[0], nil) >= minSameTemplate
	isTarget := slices.Contains(target.pages, f.start) || hasRows && f.isLaterPage(target.pages[0])
	if !isTarget {
		route, err := f.search(ctx, target)
		if err != nil || route != nil {
			return route, err
		}
		if !hasRows {
			return nil, f.noRoute(target)
		}
	}
	others := slices.DeleteFunc(target.pages, func(p *page.Page) bool { return p == f.start })
	target.pages = slices.Insert(others, 0, f.start)
	return nil, nil
}

// isLaterPage reports whether a page's URL is like that of the start page's next page.
func (f routeFinder) isLaterPage(p *page.Page) bool {
	next, ok := nextPage(f.start)
	return ok && withoutNumbers(next) == withoutNumbers(p.URL)
}

func withoutNumbers(text string) string { return number.ReplaceAllString(text, "0") }

// search looks for the shortest route from the start page to a level, breadth first.
func (f routeFinder) search(ctx context.Context, target *level) ([]hop, error) {
	type path struct {
		above []hop
		page  *page.Page
	}
	paths := []path{{page: f.start}}
	seen := []*page.Page{f.start}
	for depth := 0; len(paths) > 0; depth++ {
		var best []hop
		for _, p := range paths {
			g, ok, err := f.groupTo(ctx, p.page, target)
			if err != nil {
				return nil, err
			}
			if route := append(slices.Clip(p.above), hop{p.page, g}); ok && (best == nil || reach(route) > reach(best)) {
				best = route
			}
		}
		if best != nil {
			return f.widen(ctx, best, target)
		}
		if depth+1 == maxIndexes {
			break
		}
		var deeper []path
		for _, p := range paths[:min(len(paths), 2)] {
			hops, pages, err := f.probe(ctx, p.page, f.groupsToward(p.page, target, 4-depth), target)
			if err != nil {
				return nil, err
			}
			for i, below := range pages {
				if !slices.Contains(seen, below) {
					seen = append(seen, below)
					deeper = append(deeper, path{append(slices.Clip(p.above), hops[i]), below})
				}
			}
		}
		paths = deeper
	}
	return nil, nil
}

// reach estimates how much a route leads to.
func reach(route []hop) float64 {
	total := 1.0
	for _, h := range route {
		total *= h.group.Weight
	}
	return total
}

// widen replaces a few featured items on a page with the lists that it links to, if there are such.
func (f routeFinder) widen(ctx context.Context, route []hop, target *level) ([]hop, error) {
	last := route[len(route)-1]
	if _, paginated := nextPage(last.page); paginated || len(route) == maxIndexes {
		return route, nil
	}
	isOther := func(g rows.Group) bool {
		return g.InContent && len(g.URLs) >= 2 && g.Weight*4 >= last.group.Weight && !slices.Contains(last.group.URLs, g.URLs[0]) && isBelow(g.URLs[0], last.page.URL)
	}
	groups := slices.DeleteFunc(f.groupsToward(last.page, target, 6), func(g rows.Group) bool { return !isOther(g) })
	hops, pages, err := f.probe(ctx, last.page, groups[:min(len(groups), 2)], target)
	if err != nil {
		return nil, err
	}
	for i, p := range pages {
		if slices.Contains(target.pages, p) || f.isLike(p, target) && rows.SameForm(p.URL, target.pages[0].URL) {
			continue
		}
		g, ok, err := f.groupTo(ctx, p, target)
		if err != nil {
			return nil, err
		}
		if ok && g.InContent && slices.ContainsFunc(g.URLs, func(u string) bool { return !linksTo(last.page, u) }) {
			return append(route[:len(route)-1], hops[i], hop{p, g}), nil
		}
	}
	return route, nil
}

// isBelow reports whether a URL is in or under the folder of another.
func isBelow(link, parent string) bool {
	parent, _, _ = strings.Cut(parent, "?")
	return strings.HasPrefix(link, parent[:strings.LastIndexByte(parent, '/')+1])
}

func linksTo(p *page.Page, url string) bool {
	return slices.ContainsFunc(p.Anchors(), func(link page.Link) bool { return link.URL == url })
}

// probe fetches one page of each group: the one that is likeliest to be above the target.
func (f routeFinder) probe(ctx context.Context, from *page.Page, groups []rows.Group, target *level) (hops []hop, pages []*page.Page, err error) {
	var urls []string
	for _, g := range groups {
		urls = append(urls, g.URLs[max(indexAbove(g, target.pages[0]), 0)])
	}
	if _, err := f.sample.get(ctx, from, urls...); err != nil {
		return nil, nil, err
	}
	for i, url := range urls {
		if p := f.sample.pages[url]; p != nil {
			hops, pages = append(hops, hop{from, groups[i]}), append(pages, p)
		}
	}
	return hops, pages, nil
}

// indexAbove returns the index of a link that a page's URL or its breadcrumb singles out, or -1.
func indexAbove(g rows.Group, p *page.Page) int {
	if i := slices.IndexFunc(g.URLs, func(u string) bool {
		return strings.Count(u, "/") > 2 && strings.HasPrefix(p.URL, strings.TrimSuffix(u, "/")+"/") && strings.Count(strings.TrimSuffix(u, "/"), "/") > 2
	}); i >= 0 {
		return i
	}
	var linked []int
	for i, u := range g.URLs {
		if linksTo(p, u) {
			linked = append(linked, i)
		}
	}
	if len(linked) == 1 && len(g.URLs) > 1 {
		return linked[0]
	}
	return -1
}

// groupsToward is groupsOn, with the groups that seem to be above a level first.
func (f routeFinder) groupsToward(p *page.Page, target *level, n int) []rows.Group {
	const considered = 30
	var above, others []rows.Group
	for _, g := range f.groupsOn(p, considered) {
		if indexAbove(g, target.pages[0]) >= 0 && len(above) < n/2 {
			above = append(above, g)
		} else {
			others = append(others, g)
		}
	}
	all := append(above, others...)
	return all[:min(len(all), n)]
}

func sameSite(a, b string) bool {
	host := func(address string) string {
		u, err := url.Parse(address)
		if err != nil {
			return address
		}
		return strings.TrimPrefix(u.Host, "www.")
	}
	return host(a) == host(b)
}

// groupTo returns the group of a page's links that leads to a level's pages, if there is one.
func (f routeFinder) groupTo(ctx context.Context, p *page.Page, target *level) (best rows.Group, ok bool, err error) {
	const maxChecked = 2
	isKnown := func(url string) bool { return slices.Contains(target.pages, f.sample.pages[url]) }
	groups := f.groupsOn(p, len(p.Anchors()))
	if i := slices.IndexFunc(groups, func(g rows.Group) bool { return slices.ContainsFunc(g.URLs, isKnown) }); i >= 0 {
		best, ok = groups[i], true
		if best.InContent && len(best.URLs) > 2 {
			return best, true, nil
		}
		groups = groups[:i] // the example is in a sidebar, and may be on a later page of the list
	}
	var checked int
	for _, g := range groups {
		if checked == maxChecked || len(g.URLs) < 2 || !f.hasForm(g, target) {
			continue
		}
		checked++
		pages, err := f.sample.get(ctx, p, g.URLs[len(g.URLs)/2])
		if err != nil {
			return best, false, err
		}
		if len(pages) > 0 && f.isLike(pages[0], target) && rows.Similarity(pages[0], target.pages[0], nil) >= rows.Similarity(pages[0], p, nil) {
			return g, true, nil
		}
	}
	return best, ok, nil
}

// hasForm reports whether most of a group's URLs look like those of a level.
func (f routeFinder) hasForm(g rows.Group, target *level) bool {
	var alike int
	some := spread(g.URLs, 7)
	for _, u := range some {
		if rows.SameForm(u, target.pages[0].URL) || rows.SameForm(u, f.sample.asked[target.pages[0]]) {
			alike++
		}
	}
	return 2*alike > len(some)
}

// isLike reports whether a page is of a level's kind.
func (f routeFinder) isLike(p *page.Page, lv *level) bool {
	other := f.start
	if slices.Contains(lv.pages, other) {
		other = nil
	}
	return slices.ContainsFunc(spread(lv.pages, 3), func(known *page.Page) bool { return rows.Similarity(p, known, other) >= minSimilarity })
}

package learn

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/pagination"
	"github.com/trawl/trawl/internal/learn/rows"
)

// findLongerList looks behind the "More" link of a list that has no next page. A home page's
// box of recent items has such a link to all of them.
func (pl *plan) findLongerList(ctx context.Context) error {
	lv, listed := pl.listedURLs()
	if lv == nil || lv.isPaginated() || len(listed) < minEvidence {
		return nil
	}
	p := lv.pages[0]
	url := nearestMoreLink(p, listed)
	if url == "" {
		return nil
	}
	pages, err := pl.sample.get(ctx, p, url)
	if len(pages) > 0 && extends(pages[0], listed) {
		pl.longerList = url
	}
	return err
}

// nearestMoreLink returns the "More" link that is closest to a list's first link, or "".
func nearestMoreLink(p *page.Page, listed []string) (nearest string) {
	i := slices.IndexFunc(p.Anchors(), func(link page.Link) bool { return link.URL == listed[0] })
	if i < 0 {
		return ""
	}
	more := pagination.MoreLinks(forPagination(p))
	var around *html.Node
	for _, link := range p.Anchors() {
		if !more[link.Node] || slices.Contains(listed, link.URL) {
			continue
		}
		both := page.CommonAncestor(p.Anchors()[i].Node, link.Node)
		if around == nil || !page.Contains(both, around) {
			around, nearest = both, link.URL
		}
	}
	return nearest
}

// extends reports whether a page has a group of links with most of a list's, and others.
func extends(p *page.Page, listed []string) bool {
	isListed := func(url string) bool {
		plain, _, _ := strings.Cut(url, "?") // the page may pass its own query on
		return slices.Contains(listed, url) || slices.Contains(listed, plain)
	}
	return slices.ContainsFunc(rows.Groups(p), func(g rows.Group) bool {
		others := slices.DeleteFunc(slices.Clone(g.URLs), isListed)
		return len(others) > 0 && 2*(len(g.URLs)-len(others)) > len(listed)
	})
}

package learn

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/pagination"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/lib/plural"
)

// listWarnings names the signs that a plan's list does not have all items.
func (pl *plan) listWarnings() (warnings []string) {
	if pl.list != nil && pl.list.isAside() {
		warnings = append(warnings, "the rows are in a sidebar or a menu, which may not have all items; if scripts draw the page's main list, add --render")
	}
	if pl.longerList != "" {
		warnings = append(warnings, "the spider gets only a part of the list; to get more of it, start at "+pl.longerList)
	}
	lv, listed := pl.listedURLs()
	if lv == nil || lv.pages[0].Root == nil {
		return warnings
	}
	if links := unlistedLinks(lv, listed); len(links) > 0 {
		const format = "the list's page has %s like those of its items, such as %s; the spider gets them only if a later page lists them"
		warnings = append(warnings, fmt.Sprintf(format, plural.Of(len(links), "other link"), links[0].URL))
	}
	if text, ok := pagination.NextButton(forPagination(lv.pages[0])); ok && !lv.isPaginated() {
		warnings = append(warnings, fmt.Sprintf("the list seems to go on with the button %s, which the spider does not press; add a form or a click to it", Describe(text)))
	}
	return warnings
}

// isAside reports whether a list is outside its page's content, and has no further pages.
func (lv *level) isAside() bool {
	row := lv.examples[0].scope
	return row.Node != nil && !lv.isPaginated() && selector.RegionCost(row.Page, row.Node) > 0
}

// unlistedLinks returns the links above a list or in it that have the form of its items', but that
// no sampled page lists. Links in a row's text do not count.
func unlistedLinks(lv *level, listed []string) (links []page.Link) {
	p, form := lv.pages[0], formOf(listed)
	if form == nil {
		return nil
	}
	isListed := map[string]bool{}
	for _, url := range slices.Concat(listed, firstLinks(lv)) {
		isListed[url] = true
	}
	var pending []page.Link // since the last item
	seen := map[string]bool{}
	for _, link := range p.Anchors() {
		switch {
		case seen[link.URL], selector.RegionCost(p, link.Node) > 0:
			continue
		case isListed[link.URL]:
			links, pending = append(links, pending...), nil
		case form.MatchString(link.URL) && link.Node.Parent.DataAtom != atom.P:
			pending = append(pending, link)
		}
		seen[link.URL] = true
	}
	return links
}

// firstLinks returns the first link of each row of a level's first page. In a row with nested
// ones, that is its own, and the longest may not be.
func firstLinks(lv *level) (urls []string) {
	rows, _ := lv.pages[0].Rows(lv.each) // it has matched before, so it is valid
	for _, row := range rows {
		if links := row.Links(); row.IsRow() && len(links) > 0 {
			urls = append(urls, links[0].URL)
		}
	}
	return urls
}

// pinnedLink returns the first of a list's unlisted links, if that is outside the list. It returns "" otherwise.
func (pl *plan) pinnedLink() string {
	lv, listed := pl.listedURLs()
	links := unlistedLinks(lv, listed)
	if len(links) == 0 {
		return ""
	}
	var list *html.Node
	for _, link := range lv.pages[0].Anchors() {
		if slices.Contains(listed, link.URL) && selector.RegionCost(lv.pages[0], link.Node) == 0 {
			list = page.CommonAncestor(cmp.Or(list, link.Node), link.Node)
		}
	}
	if page.Contains(list, links[0].Node) {
		return ""
	}
	return links[0].URL
}

// listedURLs returns the level that lists the items, and the items' URLs on its sampled pages.
func (pl *plan) listedURLs() (lv *level, urls []string) {
	switch {
	case pl.list != nil:
		lv = pl.list
		for _, row := range lv.scopes() {
			links := linksIn(row)
			urls = append(urls, links[:min(len(links), 1)]...)
		}
	case len(pl.indexes) > 0:
		lv = pl.indexes[len(pl.indexes)-1]
		for _, p := range lv.pages {
			urls = append(urls, lv.urlsFrom(p)...)
		}
	}
	return lv, urls
}

var (
	lastSegment = lazy.Regexp(`[^/?]+(/?)$`)
	digits      = lazy.Regexp(`\d+`)
)

// formOf returns a pattern that all of some URLs match, or nil. They may differ in their numbers, or
// also in their last segment if that is not in the top folder, as pages such as /about/ are.
func formOf(urls []string) *regexp.Regexp {
	if len(urls) < minEvidence {
		return nil
	}
	anyNumbers := func(text string) string { return digits().ReplaceAllLiteralString(regexp.QuoteMeta(text), `\d+`) }
	patterns := []string{anyNumbers(urls[0])}
	if m := lastSegment().FindStringSubmatch(urls[0]); m != nil && !strings.Contains(urls[0], "?") {
		if folder := strings.TrimSuffix(urls[0], m[0]); strings.Count(folder, "/") > len("///") {
			patterns = append(patterns, anyNumbers(folder)+`[^/?]+`+m[1])
		}
	}
	for _, pattern := range patterns {
		form, err := regexp.Compile("^" + pattern + "$") // a URL may be too long for it
		if err == nil && !slices.ContainsFunc(urls, func(url string) bool { return !form.MatchString(url) }) {
			return form
		}
	}
	return nil
}

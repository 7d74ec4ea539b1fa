package learn

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/selector"
)

// listWarnings names the signs that a plan's list does not have all items.
func (pl *plan) listWarnings() (warnings []string) {
	if pl.list != nil && pl.list.isAside() {
		warnings = append(warnings, "the rows are in a sidebar or a menu, which may not have all items; if scripts draw the page's main list, add --render")
	}
	if url := pl.linkAboveList(); url != "" {
		warnings = append(warnings, fmt.Sprintf("%s is linked above the list, as a pinned post is; the spider gets it only if a later page lists it", url))
	}
	return warnings
}

// isAside reports whether a list is outside its page's content, and has no further pages.
func (lv *level) isAside() bool {
	row := lv.examples[0].scope
	return row.Node != nil && !lv.isPaginated() && selector.RegionCost(row.Page, row.Node) > 0
}

// linkAboveList returns a link above the list's first item that has the form of an item's, but
// that no sampled page lists. It returns "" if there is none.
func (pl *plan) linkAboveList() string {
	lv, listed := pl.listedURLs()
	if len(listed) < minEvidence {
		return ""
	}
	form := formOf(listed)
	if form == nil {
		return ""
	}
	for _, link := range lv.pages[0].Anchors() {
		if selector.RegionCost(lv.pages[0], link.Node) > 0 || !form.MatchString(link.URL) {
			continue
		}
		if !slices.Contains(listed, link.URL) {
			return link.URL
		}
		if link.URL == listed[0] {
			break
		}
	}
	return ""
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

var lastSegment = regexp.MustCompile(`[^/?]+(/?)$`)

// formOf returns a pattern that all of some URLs match, or nil. They may differ in their numbers, or
// also in their last segment if that is not in the top folder, as pages such as /about/ are.
func formOf(urls []string) *regexp.Regexp {
	anyNumbers := func(text string) string { return digits.ReplaceAllLiteralString(regexp.QuoteMeta(text), `\d+`) }
	patterns := []string{anyNumbers(urls[0])}
	if m := lastSegment.FindStringSubmatch(urls[0]); m != nil {
		if folder := strings.TrimSuffix(urls[0], m[0]); strings.Count(folder, "/") > len("///") && strings.HasSuffix(folder, "/") {
			patterns = append(patterns, anyNumbers(folder)+`[^/?]+`+m[1])
		}
	}
	for _, pattern := range patterns {
		form := regexp.MustCompile("^" + pattern + "$")
		if !slices.ContainsFunc(urls, func(url string) bool { return !form.MatchString(url) }) {
			return form
		}
	}
	return nil
}

var digits = regexp.MustCompile(`\d+`)

package learn

import (
	"path"
	"strings"

	"github.com/trawl/trawl/internal/learn/rows"
)

// itemTest returns a test of whether a URL is that of a page of the detail level: the lists
// link to it, or it has the form of the example's URL.
func (pl *plan) itemTest() func(url string) bool {
	known := map[string]bool{}
	for _, p := range pl.detail.pages {
		known[p.URL] = true
	}
	if levels := pl.levels(); len(levels) > 1 {
		above := levels[len(levels)-2]
		for _, p := range above.pages {
			for _, url := range above.urlsFrom(p) {
				known[url] = true
			}
		}
	}
	return func(url string) bool { return known[url] || isInSameFolder(url, pl.detail.pages[0].URL) }
}

// isInSameFolder reports whether two URLs differ only in numbers, or in their last part below
// a folder. At a site's root, pages of all kinds have URLs of one form.
func isInSameFolder(a, b string) bool {
	if !rows.SameForm(a, b) {
		return false
	}
	a, b = withoutNumbers(a), withoutNumbers(b)
	folder := func(url string) string { return path.Dir(strings.TrimSuffix(url, "/")) }
	return a == b || folder(a) == folder(b) && strings.Count(folder(a), "/") > 1
}

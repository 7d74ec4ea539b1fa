// Package nextpage tells from two URLs whether a link leads to a later page of the same list.
package nextpage

import (
	"strings"
	"unicode"

	"github.com/trawl/trawl/internal/lib/lazy"
)

var (
	digits = lazy.Regexp(`\d+`)
	// pageNumber matches the usual ways in which a URL names a page of a list, or a cursor.
	pageNumber = lazy.Regexp(`(?i)(?:page\w*|list|index|offset|start|skip|[?&/_-]p[gn]?)[=/_-]?\d|cursor=`)
	secondPage = lazy.Regexp(`[/_-]2(?:/|\.html?)?$`)

	withoutPageWords = strings.NewReplacer("page", "", "index", "", ".html", "", ".htm", "")
)

// Possible reports whether a page may continue the list that linked to it. Both URLs must be
// the same apart from the query, the digits, and the usual words for a page's number.
func Possible(url, parent string) bool { return parent != "" && listOf(url) == listOf(parent) }

// Likely is Possible for a URL that has a page's number, or that is its parent's, as when the
// number is posted. So it is false for a link from /product/1 to /product/2, and for most links
// of a site whose pages differ only in the query.
func Likely(url, parent string) bool {
	if !Possible(url, parent) {
		return false
	}
	addsNumber := secondPage().MatchString(url) && Pattern(url) != Pattern(parent)
	return url == parent || addsNumber || pageNumber().MatchString(url)
}

// Pattern is the same for URLs that differ only in their numbers.
func Pattern(url string) string { return digits().ReplaceAllString(url, "0") }

func listOf(url string) string {
	url, _, _ = strings.Cut(url, "?")
	scheme, rest, _ := strings.Cut(url, "://")
	host, path, _ := strings.Cut(rest, "/")
	path = withoutPageWords.Replace(path)
	return scheme + host + strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, path)
}

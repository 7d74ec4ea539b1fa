package pagenumber

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
)

const (
	// maxBackLinks bounds the requests that one page's guesses cost.
	maxBackLinks = 3
	// maxPagerText is the most characters in a pager's link. A longer text is another article's title.
	maxPagerText = 16
)

var (
	backWords    = lazy.Regexp(`(?i)^(?:[«‹<←]+|\PL*(?:prev(?:ious)?(?: page)?|[上前]一?[页頁]|前へ|前のページへ?|이전|zurück|précédente?|anterior|назад)\PL*)$`)
	otherArticle = lazy.Regexp(`(?i)post|article|story|篇|記事`)
)

// BackLinks returns the links of a page that may lead to the page before it: those that say so,
// and the number before the page's own in a pager. resolve makes a link absolute, and gives ""
// for one that leads to no other page.
func BackLinks(root dom.Node, resolve func(ref string) string) (urls []string) {
	add := func(url string) {
		if url != "" && len(urls) < maxBackLinks && !slices.Contains(urls, url) {
			urls = append(urls, url)
		}
	}
	numbered := map[int]string{}
	for n := range root.Unwrap().Descendants() {
		if !htmltree.Is(n, atom.A, atom.Link) || !htmltree.Has(n, "href") {
			continue
		}
		text, ref := dom.Wrap(n).Text(), htmltree.Attr(n, "href")
		if number, err := strconv.Atoi(strings.Trim(text, "[]() ")); err == nil && numbered[number] == "" {
			numbered[number] = resolve(ref)
		}
		if leadsBack(n, text) {
			add(resolve(ref))
		}
	}
	own := 1 // the first number that is no link to another page
	for numbered[own] != "" {
		own++
	}
	if own > 1 {
		add(numbered[own-1])
	}
	return urls
}

func leadsBack(link *html.Node, text string) bool {
	if utf8.RuneCountInString(text) > maxPagerText || otherArticle().MatchString(text) {
		return false
	}
	names := strings.ToLower(htmltree.Attr(link, "rel") + " " + htmltree.Attr(link, "class"))
	return backWords().MatchString(text) || strings.Contains(strings.ReplaceAll(names, "preview", ""), "prev")
}

package pagination

import (
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/lib/lazy"
)

var newerWords = lazy.Regexp(words(`newer (more_recent|later)_(posts|entries|articles|stories) neuere plus_récents más_recientes entradas_siguientes
	mais_(recentes|nov[ao]s) più_recenti nieuwere nowsze`) + `|` + anyOf(`[较較]新的?(文章|帖子) 更新的(文章|帖子) 新しい(投稿|記事)`))

// Newer returns the link to the page of newer posts, and whether the page has one. A list
// that is ordered by time has no first page: sites differ in which direction they call "next".
func Newer(page Page) (Link, bool) {
	return analyzeNewer(page).next()
}

// LearnNewer is [Learn] for the links that [Newer] finds.
func LearnNewer(pages ...Page) (Rule, bool) {
	return learn(pages, analyzeNewer)
}

func analyzeNewer(page Page) *analysis {
	a := &analysis{page: page, base: baseURL(page)}
	saysNewer := func(label string) bool {
		return labelCue(label) != otherCue && len(label) <= 2*maxLabel && newerWords().MatchString(strings.ToLower(label))
	}
	for _, l := range a.earlierLinks() {
		if slices.ContainsFunc(labels(l), saysNewer) && (a.best == nil || l.url.String() == a.best[0].url.String()) {
			a.best = append(a.best, l)
		}
	}
	return a
}

// Earliest returns the URL of the first of the list's earlier pages that a page links to, and whether there is one.
func Earliest(page Page) (string, bool) {
	a := &analysis{page: page, base: baseURL(page)}
	links := slices.DeleteFunc(a.earlierLinks(), func(l link) bool {
		_, isNumber := pageNumber(l.text)
		return !isNumber && !inPagination(l.node) && labelCue(l.text) != previousCue
	})
	if len(links) == 0 {
		return "", false
	}
	first := slices.MinFunc(links, func(x, y link) int { return readPosition(x.url).number - readPosition(y.url).number })
	return first.url.String(), true
}

func (a *analysis) earlierLinks() []link {
	return slices.DeleteFunc(a.links(), func(l link) bool { return compareURLs(a.page.URL, l.url) != earlierPage })
}

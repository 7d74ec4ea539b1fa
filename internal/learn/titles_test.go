package learn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/learn"
)

func TestATitleIsNotReadWhereLongOnesAreShortened(t *testing.T) {
	title := func(n int) string { return fmt.Sprintf("Book %d", n) + onEvery3rd(n, "", " of the river") }
	content := repeat(func(n int) string {
		return fmt.Sprintf(`<article><h3><span title="%s">%s</span></h3><b>$%d</b></article>`, title(n), strings.Replace(title(n), "river", "...", 1), n)
	})
	want := func(n int) string { return fmt.Sprintf(`{"price":"$%d","title":"%s"}`, n, title(n)) }
	learnList(t, content, want, "title", title(4), "price", "$4")
}

// newDiary has one post whose title ends with its category. The list shows no categories.
func newDiary(t *testing.T, showsCategory bool) (s *site, title, category func(n int) string) {
	title = func(n int) string {
		if n == 4 {
			return "记一次京都旅行"
		}
		return fmt.Sprintf("第%d篇随笔的标题", n)
	}
	category = func(n int) string { return []string{"技术", "旅行", "生活"}[n%3] }
	s = &site{T: t, pages: map[string]string{}}
	s.pages["/"] = layout("Welcome", repeat(func(n int) string {
		post := fmt.Sprintf("<h1>%s</h1><p>Text</p>", title(n))
		if showsCategory {
			post += "<span class=category>" + category(n) + "</span>"
		}
		s.pages[fmt.Sprintf("/posts/%d", n)] = layout(title(n), post)
		return fmt.Sprintf(`<article><h2><a href="/posts/%d">%s</a></h2><p>Read on</p></article>`, n, title(n))
	}))
	return s, title, category
}

func TestAValueThatIsInOneTitleByChanceIsReadBehindTheRow(t *testing.T) {
	s, title, category := newDiary(t, true)
	result := s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", title(4), "category", category(4))})
	s.hasItems(result.Spider, func(n int) string { return fmt.Sprintf(`{"category":"%s","title":"%s"}`, category(n), title(n)) })
}

func TestAValueThatIsOnlyInOneTitleIsReported(t *testing.T) {
	s, title, category := newDiary(t, false)
	result := s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", title(4), "category", category(4))})
	if len(result.Failures) != 1 || !strings.Contains(result.Failures[0].Reason, "only a part of the title") {
		t.Errorf("the failures are %+v, with\n%s", result.Failures, result.Spider)
	}
}

func TestANumberIsReadInItsOwnElementNotInTheTitle(t *testing.T) {
	content := repeat(func(n int) string { return fmt.Sprintf(`<article><h3>Tea %d</h3><b>%d</b></article>`, n, n+n%4) })
	learnList(t, content, func(n int) string { return fmt.Sprintf(`{"name":"Tea %d","stock":%d}`, n, n+n%4) }, "name", "Tea 4", "stock", "4")
}

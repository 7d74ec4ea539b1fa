package learn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/learn"
)

// proposes learns a spider for one page with no example, and checks all twelve items.
func proposes(t *testing.T, content string, want func(n int) string) {
	t.Helper()
	s := &site{T: t, pages: map[string]string{"/": layout("Welcome", content)}}
	s.hasItems(s.learn(learn.Request{Start: origin + "/"}).Spider, want)
}

func room(n int) string { return []string{"Kitchen", "Garden"}[(n-1)/6] }

// contents has two parts. In each, the second page has two below it, and the last of those has one.
func contents() string {
	return `<link rel=next href="/pot1.html">` + repeat(func(n int) string {
		entry := fmt.Sprintf(`<li class=level%d><a href="/pot%d.html">Broken pot %[2]d</a>`, []int{1, 1, 2, 2, 3, 1}[(n-1)%6], n)
		start := `<div class=toc><p class=caption>` + room(n) + `</p><ul>`
		return []string{start + entry, entry + "<ul>", entry, entry + "<ul>", entry + "</ul></ul>", entry + "</ul></div>"}[(n-1)%6]
	})
}

func TestEveryLevelOfATableOfContentsIsAnItem(t *testing.T) {
	for _, n := range []int{1, 3, 5, 8} {
		title := fmt.Sprint("Broken pot ", n)
		learnList(t, contents(), ticket, "title", title)
		learnList(t, contents(), func(n int) string {
			return fmt.Sprintf(`{"room":%q,"title":"Broken pot %d"}`, room(n), n)
		}, "title", title, "room", room(n))
	}
}

func TestTheFirstChapterIsNotTheNextPageOfTheContents(t *testing.T) {
	s := &site{T: t, pages: map[string]string{"/": layout("Contents", contents())}}
	for n := 1; n <= 12; n++ {
		s.pages[fmt.Sprintf("/pot%d.html", n)] = layout(fmt.Sprint("Broken pot ", n), fmt.Sprintf(`<h1>Broken pot %d</h1><p>Mend it.`, n))
	}
	result := s.learn(learn.Request{Start: origin + "/", Examples: example("/pot3.html", "title", "Broken pot 3")})
	s.hasItems(result.Spider, ticket)
	if result.Steps[0].Paginated {
		t.Error("the contents have a next page")
	}
}

func TestSectionsBelowFewChaptersAreAList(t *testing.T) {
	content := "<ul>" + repeat(func(n int) string {
		var sections string
		if n%6 == 0 {
			for i := n - 5; i <= n; i++ {
				sections += fmt.Sprintf(`<li><a href="/part%d#%d">Broken pot %[2]d</a>`, n, i)
			}
			sections = "<ul>" + sections + "</ul>"
		}
		return fmt.Sprintf(`<li><a href="/part%d"><b>Part %[1]d</b></a>%s</li>`, n, sections)
	}) + "</ul>"
	learnList(t, content, ticket, "title", "Broken pot 2")
}

func TestALineWithALinkIsARow(t *testing.T) {
	dated := func(n int) string { return fmt.Sprintf(`{"date":"2026-03-%02d","title":"Broken pot %[1]d"}`, n) }
	for _, line := range []string{`<a href="/t/%d">Broken pot %[1]d</a> (2026-03-%02[1]d)<br>`, `2026-03-%02d <a href="/t/%[1]d">Broken pot %[1]d</a><br>`} {
		content := "<p>" + repeat(func(n int) string { return fmt.Sprintf(line, n) })
		learnList(t, content, dated, "title", "Broken pot 2", "date", "2026-03-02")
	}
}

func TestAFoldersListHasOnlyItsFiles(t *testing.T) {
	size := func(n int) string { return onEvery3rd(n, "-", fmt.Sprint(70+n)) }
	for _, list := range [][3]string{
		{`<pre><a href="?C=N">Name</a> <a href="?C=S">Size</a><hr><a href="../">Parent Directory</a> -` + "\n", `<a href="pot%d">pot%[1]d</a> 2026-03-04 10:%02[1]d %s` + "\n", "</pre>"},
		{`<table><tr><th><a href="?C=N">Name</a><th>Time<th>Size<tr><td><a href="/">Parent Directory</a><td><td>-`, `<tr><td><a href="pot%d">pot%[1]d</a><td>10:%02[1]d<td>%s`, "</table>"},
	} {
		content := list[0] + repeat(func(n int) string { return fmt.Sprintf(list[1], n, size(n)) }) + list[2]
		s := &site{T: t, pages: map[string]string{"/files/": layout("Index", content)}}
		result := s.learn(learn.Request{Start: origin + "/files/", Examples: example("", "name", "pot2", "size", "72")})
		s.hasItems(result.Spider, func(n int) string {
			return fmt.Sprintf(`{"name":"pot%d","size":%s}`, n, strings.Replace(size(n), "-", "null", 1))
		})
	}
}

func TestALegendIsNoRow(t *testing.T) {
	content := `<table class=report><tr><td>Key<td>Open<td>Closed</table><table class="report sortable">` + repeat(func(n int) string {
		return fmt.Sprintf(`<tr><td><a href="/t/%d">%[1]d</a><td>Broken pot %[1]d`, n)
	}) + "</table>"
	learnList(t, content, ticket, "title", "Broken pot 2")
}

func TestAnItemsOwnTextIsNoLabel(t *testing.T) {
	content := "<dl>" + repeat(func(n int) string {
		return fmt.Sprintf(`<dt><a href="/t/%d">Broken pot %[1]d</a> by <span>%s</span><dd>It fell on day %[1]d.`, n, onEvery3rd(n, "alice", "bob"))
	}) + "</dl>"
	learnList(t, content, func(n int) string {
		return fmt.Sprintf(`{"body":"It fell on day %d.","title":"Broken pot %[1]d"}`, n)
	}, "title", "Broken pot 4", "body", "It fell on day 4.")
}

func TestAPagerAmongTheLinksIsNotFollowedToAnItem(t *testing.T) {
	rows := func(from int) (all string) {
		for n := from; n < from+6; n++ {
			all += fmt.Sprintf(`<tr><td>%d days<td><a href="/post/%[1]d">Broken pot %[1]d</a><td>no replies`, n)
		}
		return all
	}
	s := &site{T: t, pages: map[string]string{
		"/forum":         layout("Forum", `<table class=posts>`+rows(1)+`<tr><td colspan=2><a href="/forum?x=6&n=6">↓ Older...</a></table>`),
		"/forum?x=6&n=6": layout("Forum", `<table class=posts><tr><td colspan=2><a href="/forum?n=6">↑ Newer...</a>`+rows(7)+`</table>`),
	}}
	for n := 1; n <= 12; n++ {
		s.pages[fmt.Sprint("/post/", n)] = layout(fmt.Sprint("Broken pot ", n), fmt.Sprintf(`<h1>Broken pot %d</h1><p>Mend it.`, n))
	}
	s.hasItems(s.learn(learn.Request{Start: origin + "/forum", Examples: example("/post/3", "title", "Broken pot 3")}).Spider, ticket)
}

func TestWithNoExampleTheRowsInGroupsAreTheItems(t *testing.T) {
	proposes(t, repeat(func(n int) string {
		group := fmt.Sprintf(`<div class=letter><h3>%c</h3><ul>`, 'A'+n)
		return onEvery3rd(n, group, "") + fmt.Sprintf(`<li><a href="/wiki/%d">Broken pot %[1]d</a></li>`, n) + onEvery3rd(n+1, "</ul></div>", "")
	}), ticket)
}

func TestWithNoExampleARowBeginsWithItsTitle(t *testing.T) {
	proposes(t, repeat(func(n int) string {
		return fmt.Sprintf(`<div class=head><a href="/t/%d">Broken pot %[1]d</a></div>`, n) +
			fmt.Sprintf(`<div class=facts><b>By</b> <span class=author>Potter Li %d</span> <b>in</b> <span class=town>Old Town %[1]d</span></div>`, n)
	}), func(n int) string {
		return fmt.Sprintf(`{"author":"Potter Li %d","title":"Broken pot %[1]d","town":"Old Town %[1]d"}`, n)
	})
}

func TestDataAboutTheSiteMakesNoItemInAnyLetterCase(t *testing.T) {
	const data = `<script type="application/ld+json">{"@type":"Website","name":"The Shop","author":"Sam","url":"/","description":"Tea"}</script>`
	proposes(t, data+"<ul>"+repeat(func(n int) string { return fmt.Sprintf(`<li><a href="/t/%d">Broken pot %[1]d</a></li>`, n) })+"</ul>", ticket)
}

func TestAParagraphInChineseDoesNotEndAtALatinWord(t *testing.T) {
	intro := func(n int) string {
		return fmt.Sprintf("我%s记录了%c。很%c。", onEvery3rd(n, "用 Hexo ", ""), '春'+n, '好'+n)
	}
	content := repeat(func(n int) string {
		return fmt.Sprintf(`<div class=post><h2>Broken pot %d</h2><div class=content>%s %c下来还有很多。</div></div>`, n, intro(n), '接'+n)
	})
	learnList(t, content, func(n int) string {
		return fmt.Sprintf(`{"intro":%q,"title":"Broken pot %d"}`, intro(n), n)
	}, "title", "Broken pot 2", "intro", intro(2))
}

func TestAFieldThatIsEmptyInOneOfManyRowsIsUncertain(t *testing.T) {
	for lacking := 60; lacking < 63; lacking++ {
		var content string
		for n := 1; n <= 150; n++ {
			maker := fmt.Sprintf(`<i>Potter %d</i>`, n)
			if n == lacking {
				maker = ""
			}
			content += fmt.Sprintf(`<li><a href="/t/%d">Broken pot %[1]d</a> %s`, n, maker)
		}
		s := &site{T: t, pages: map[string]string{"/": layout("Welcome", "<ul>"+content+"</ul>")}}
		doubt := s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 2", "maker", "Potter 2")}).Fields[1].Doubt
		if doubt == nil || !strings.Contains(doubt.Reason, fmt.Sprint("row ", lacking)) {
			t.Errorf("row %d has no maker, and the doubt is %+v", lacking, doubt)
		}
	}
}

func TestWithNoExampleNoRowGetsTheNextHeading(t *testing.T) {
	proposes(t, repeat(func(n int) string {
		return fmt.Sprintf(`<h2>Broken pot %d</h2><p>Mend it.</p>`, n) +
			fmt.Sprintf(`<div class=facts><b>By</b> <span class=author>Potter Li %d</span> <b>in</b> <span class=town>Old Town %[1]d</span></div>`, n)
	}), func(n int) string {
		return fmt.Sprintf(`{"author":"Potter Li %d","title":"Broken pot %[1]d","town":"Old Town %[1]d"}`, n)
	})
}

func TestWithNoExampleAFormIsNotTheList(t *testing.T) {
	form := "<select>" + strings.Repeat(`<optgroup><option>The assignee's group<option>The assignee's role</optgroup>`, 20) + "</select>"
	proposes(t, form+"<ul>"+repeat(func(n int) string {
		return fmt.Sprintf(`<li class="hascontextmenu issue"><a href="/t/%d">Broken pot %[1]d</a></li>`, n)
	})+"</ul>", ticket)
}

func photos(from, to int) (all string) {
	for n := from; n <= to; n++ {
		all += fmt.Sprintf(`<div class=photo><a href="/i/%d.jpg"><img src="/s/%[1]d.jpg" title="Broken pot %[1]d"></a></div>`, n)
	}
	return all
}

func TestPhotosAreRows(t *testing.T) {
	photo := func(n int) string { return fmt.Sprintf(`"image":"%s/s/%d.jpg","title":"Broken pot %[2]d"}`, origin, n) }
	proposes(t, photos(1, 12), func(n int) string { return "{" + photo(n) })

	s := &site{T: t, pages: map[string]string{
		"/":         layout("Albums", `<div class=albums><a href="/kitchen/">Kitchen</a> <a href="/garden/">Garden</a></div>`),
		"/kitchen/": layout("Kitchen", "<h2>Kitchen</h2>"+photos(1, 6)), "/garden/": layout("Garden", "<h2>Garden</h2>"+photos(7, 12)),
	}}
	given := example("/kitchen/", "album", "Kitchen", "title", "Broken pot 1", "image", origin+"/s/1.jpg")
	s.hasItems(s.learn(learn.Request{Start: origin + "/", Examples: given}).Spider, func(n int) string {
		return fmt.Sprintf(`{"album":%q,%s`, room(n), photo(n))
	})
}

func TestAWordInAMenusClassIsNoValue(t *testing.T) {
	s := &site{T: t, pages: map[string]string{}}
	list := repeat(func(n int) string {
		s.pages[fmt.Sprint("/t/", n)] = layout(fmt.Sprint("Broken pot ", n), fmt.Sprintf(`<h1>Broken pot %d</h1><dl><dt>Part<dd>%s</dl>`, n, onEvery3rd(n, "lid", "mobile")))
		return fmt.Sprintf(`<tr><td><a href="/t/%d">Broken pot %[1]d</a><td>Ann`, n)
	})
	s.pages["/"] = `<a class="mobile-toggle menu-button" href=#>≡</a>` + layout("Issues", "<table class=issues>"+list+"</table>")
	result := s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 2", "part", "mobile")})
	s.hasItems(result.Spider, func(n int) string {
		return fmt.Sprintf(`{"part":%q,"title":"Broken pot %d"}`, onEvery3rd(n, "lid", "mobile"), n)
	})
}

func TestABoxOfRecentItemsNamesTheLongerList(t *testing.T) {
	rows := func(to int) (all string) {
		for n := 1; n <= to; n++ {
			all += fmt.Sprintf(`<li><a href="/t/%d">Broken pot %[1]d</a></li>`, n)
		}
		return "<ul class=news>" + all + "</ul>"
	}
	for length, warnings := range map[int]int{12: 1, 6: 0} {
		s := &site{T: t, pages: map[string]string{
			"/":      layout("Welcome", `<div><h3>Jobs <a href=/jobs/>更多&gt;&gt;</a></h3></div><div><h3>News <a href=/news/>更多&gt;&gt;</a></h3>`+rows(6)+"</div>"),
			"/news/": layout("News", rows(length)),
		}}
		result := s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 2")})
		if len(result.Warnings) != warnings || warnings > 0 && !strings.HasSuffix(result.Warnings[0], "start at "+origin+"/news/") {
			t.Errorf("with %d items behind the link, the warnings are %q", length, result.Warnings)
		}
	}
}

func TestOneShortenedTitleAmongManyIsEnoughToReadTheAttribute(t *testing.T) {
	var content string
	for n := 1; n <= 39; n++ {
		content += fmt.Sprintf(`<div class=book><p class=title title="Broken pot %d">Broken pot %[1]d</p><i>Ann</i></div>`, n)
	}
	content += `<div class=book><p class=title title="Broken pot of Kyoto">Broken pot [..]</p><i>Ann</i></div>`
	s := &site{T: t, pages: map[string]string{"/": layout("Welcome", content)}}
	s.gives(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 2")}, 40, `{"title":"Broken pot of Kyoto"}`)
}

func TestTheTopFoldersListHasOnlyItsFiles(t *testing.T) {
	content := `<pre><a href="../">../</a>` + "\n"
	for n := 1; n <= 30; n++ {
		content += fmt.Sprintf(`<a href="pot%d">pot%[1]d</a>    %02[1]d-Mar-2026 11:40    56181`+"\n", n)
	}
	s := &site{T: t, pages: map[string]string{"/": content}}
	s.gives(learn.Request{Start: origin + "/", Examples: example("", "name", "pot2", "date", "2026-03-02")}, 30, `{"date":"2026-03-21","name":"pot21"}`)
}

func TestProductsBelowSomeCategoriesAreNoTableOfContents(t *testing.T) {
	content := `<ul><li><a href="/shop/about">About</a><li><a href="/shop/contact">Contact</a>` + repeat(func(n int) string {
		shelf := fmt.Sprintf(`<li><a href="/shop/shelf%d">Shelf %[1]d</a><ul>`, n)
		return onEvery3rd(n, shelf, "") + fmt.Sprintf(`<li><a href="/shop/pot%d">Broken pot %[1]d</a></li>`, n) + onEvery3rd(n+1, "</ul></li>", "")
	}) + "</ul>"
	learnList(t, content, ticket, "title", "Broken pot 2")
}

func TestWithNoExampleTheLinksInACardAreNoItems(t *testing.T) {
	content := repeat(func(n int) string {
		return fmt.Sprintf(`<div class=card><h3>Pot %d</h3><ul><li><a href="/%[1]d/a.pdf">The data sheet</a><li><a href="/%[1]d/b.pdf">The user's manual</a></ul></div>`, n)
	})
	proposes(t, content, func(n int) string { return fmt.Sprintf(`{"title":"Pot %d"}`, n) })
}

func TestWithNoExampleADialogIsNotTheList(t *testing.T) {
	dialog := `<div id=cookie-consent>` + strings.Repeat(`<div class=kind><h4>Cookies</h4><p>They count visits, so that we can measure the site.<p>Off</div>`, 9) + "</div>"
	proposes(t, dialog+"<ul>"+repeat(func(n int) string { return fmt.Sprintf(`<li><a href="/t/%d">Broken pot %[1]d</a></li>`, n) })+"</ul>", ticket)
}

func TestWithNoExampleALongListIsNoArticle(t *testing.T) {
	content := `<script type="application/ld+json">{"@type":"Article","name":"Welcome","author":"Sam","url":"/","headline":"A list"}</script><ul>`
	for n := 1; n <= 30; n++ {
		content += fmt.Sprintf(`<li><a href="/t/%d">Broken pot %[1]d</a></li>`, n)
	}
	s := &site{T: t, pages: map[string]string{"/": layout("Welcome", content+"</ul>")}}
	s.gives(learn.Request{Start: origin + "/"}, 30, ticket(30))
}

func TestADiarysEarlierDaysAreItsNextPage(t *testing.T) {
	days := func(from int) (all string) {
		for n := from; n < from+6; n++ {
			all += fmt.Sprintf(`<div class=day><h2><a href="/?date=202507%02d">Broken pot %[1]d</a></h2><p>Mend it.</div>`, n)
		}
		return all
	}
	s := &site{T: t, pages: map[string]string{
		"/":                  layout("Diary", `<a href="./?date=20250711-10" rel=next>«前10日分</a>`+days(1)),
		"/?date=20250711-10": layout("Diary", `<a href="./?date=20250721-10" rel=prev>次10日分»</a>`+days(7)),
	}}
	s.hasItems(s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 2")}).Spider, ticket)
}

func TestRowsWhoseLinksAreOnlyAQueryAreItems(t *testing.T) {
	content := "<ul>" + repeat(func(n int) string {
		ref := fmt.Sprint("?id=", n)
		if n == 3 {
			ref = "https://other.example/pot"
		}
		return fmt.Sprintf(`<li><a href="%s">Broken pot %d</a></li>`, ref, n)
	}) + "</ul>"
	learnList(t, content, ticket, "title", "Broken pot 4")
}

func TestARowThatIsAlsoInABoxOfItsPageIsKeyed(t *testing.T) {
	book := func(n int) string {
		return fmt.Sprintf(`<div class=book><a href="/t/%d">Broken pot %[1]d</a> <i>Ann</i></div>`, n)
	}
	for class, isKeyed := range map[string]bool{"shelf featured": true, "shelf": false} {
		s := twoPages(t, `<div class="`+class+`">`+book(2)+book(9)+`</div><div class=shelf>%s</div>`, book)
		spider := s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 3")}).Spider
		if strings.Contains(spider, "key:") != isKeyed {
			t.Errorf("with the class %q, the spider is\n%s", class, spider)
		}
	}
}

package learn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/learn"
)

// twoPages returns a site with rows 1 to 6 on its first page, and 7 to 12 on the next.
func twoPages(t *testing.T, list string, row func(n int) string) *site {
	t.Helper()
	var rows [2]string
	for n := 1; n <= 12; n++ {
		rows[(n-1)/6] += row(n)
	}
	return &site{T: t, pages: map[string]string{
		"/":        layout("Welcome", fmt.Sprintf(list, rows[0])+`<a rel=next href="/?page=2">Next</a>`),
		"/?page=2": layout("Welcome", fmt.Sprintf(list, rows[1])),
	}}
}

func ticket(n int) string { return fmt.Sprintf(`{"title":"Broken pot %d"}`, n) }

func TestAClassThatAllRowsOfTheFirstPageShareMayBeAValue(t *testing.T) {
	for first, later := range map[string]string{"urgent": "minor", "prio2": "prio3"} {
		s := twoPages(t, `<table class="listing"><tbody>%s</tbody></table>`, func(n int) string {
			class := first
			if n > 8 {
				class = later
			}
			return fmt.Sprintf(`<tr class="%s"><td><a href="/t/%d">Broken pot %[2]d</a><td>Ann</tr>`, class, n)
		})
		s.hasItems(s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 2")}).Spider, ticket)
	}
}

func TestAPagerInATableIsNoRow(t *testing.T) {
	s := twoPages(t, `<table class=posts>%s<tr><td colspan=2><a href="/help">Help</a></table>`, func(n int) string {
		return fmt.Sprintf(`<tr><td>%d days<td><a href="/t/%[1]d">Broken pot %[1]d</a></tr>`, n)
	})
	s.hasItems(s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 2")}).Spider, ticket)
}

func TestRepliesAreRowsOfAThreadedList(t *testing.T) {
	content := "<ul>" + repeat(func(n int) string {
		row := fmt.Sprintf(`<li><b><a href="/msg%d.html">Broken pot %[1]d</a></b>, <em>user%[1]d</em>`, n)
		return row + []string{"</li>", "</li>", "<ul>", "<ul>", "</li></ul></li></ul></li>", "</li>"}[(n-1)%6]
	}) + "</ul>"
	for _, n := range []int{2, 3, 5} {
		_, result := learnList(t, content, func(n int) string {
			return fmt.Sprintf(`{"author":"user%d","title":"Broken pot %[1]d"}`, n)
		}, "title", fmt.Sprint("Broken pot ", n), "author", fmt.Sprint("user", n))
		if len(result.Warnings) > 0 {
			t.Errorf("the warnings are %q", result.Warnings)
		}
	}
}

func TestCategoriesAreNoRowsOfTheirItems(t *testing.T) {
	content := "<ul>" + repeat(func(n int) string {
		category := fmt.Sprintf(`<li><a href="/shop/shelf%d">Shelf %[1]d</a> <em>3 kinds</em><ul>`, n)
		return onEvery3rd(n, category, "") + fmt.Sprintf(`<li><a href="/shop/pot%d">Broken pot %[1]d</a> <em>Clay</em></li>`, n) + onEvery3rd(n+1, "</ul></li>", "")
	}) + "</ul>"
	learnList(t, content, ticket, "title", "Broken pot 2")
}

func TestOneValueAndTheHeadingOfItsGroupGiveEveryRow(t *testing.T) {
	kind := func(n int) string { return []string{"urgent", "minor"}[n/10] }
	content := "<table>" + repeat(func(n int) string {
		row := fmt.Sprintf(`<tr><td>%d<td><a href="/issue%[1]d">Broken pot %[1]d</a><td>Ann</tr>`, n)
		if n%9 == 1 {
			return `<tr><th class=group colspan=3>` + kind(n) + `</tr>` + row
		}
		return row
	}) + "</table>"
	for _, n := range []int{1, 2, 9} {
		learnList(t, content, func(n int) string {
			return fmt.Sprintf(`{"priority":%q,"title":"Broken pot %d"}`, kind(n), n)
		}, "title", fmt.Sprint("Broken pot ", n), "priority", "urgent")
	}
}

func TestBareLinksUnderHeadingsAreRows(t *testing.T) {
	kind := func(n int) string { return []string{"Kitchen", "Garden", "Cellar"}[(n-1)/4] }
	content := repeat(func(n int) string {
		row := fmt.Sprintf(`<li><a href="/pot%d.html">Broken pot %[1]d</a></li>`, n)
		return []string{`<div class=toc><p class=caption>` + kind(n) + `</p><ul>` + row, row, row, row + `</ul></div>`}[(n-1)%4]
	})
	learnList(t, content, func(n int) string {
		return fmt.Sprintf(`{"room":%q,"title":"Broken pot %d"}`, kind(n), n)
	}, "title", "Broken pot 7", "room", "Garden")
}

func TestTheFirstOfAnItemsAuthorsIsNoRow(t *testing.T) {
	content := repeat(func(n int) string {
		return fmt.Sprintf(`<div class=paper><h3>Broken pot %d</h3><ul><li><a href="/u/a%[1]d">Ann %[1]d</a><li><a href="/u/b%[1]d">Bob %[1]d</a></ul></div>`, n)
	})
	learnList(t, content, func(n int) string {
		return fmt.Sprintf(`{"author":"Ann %d","title":"Broken pot %[1]d"}`, n)
	}, "title", "Broken pot 7", "author", "Ann 7")
}

func TestALinkToAllRowsIsNotTheNextPage(t *testing.T) {
	rows := func(from, to int) (list string) {
		for n := from; n <= to; n++ {
			list += fmt.Sprintf(`<li><a href="/t/%d">Broken pot %[1]d</a> <i>Ann</i></li>`, n)
		}
		return "<ul class=pots>" + list + "</ul>"
	}
	pager := func(current int) (links string) {
		for n := 1; n <= 3; n++ {
			if n == current {
				links += fmt.Sprintf(`<span class=this-page>%d</span> `, n)
			} else {
				links += fmt.Sprintf(`<a href="?p=%d">%[1]d</a> `, n)
			}
		}
		return `<p class=paginator>` + links + `12 pots <a href="?all=">Show all</a></p>`
	}
	s := &site{T: t, pages: map[string]string{
		"/": layout("Pots", rows(1, 4)+pager(1)), "/?p=2": layout("Pots", rows(5, 8)+pager(2)),
		"/?p=3": layout("Pots", rows(9, 12)+pager(3)), "/?all=": layout("Pots", rows(1, 12)),
	}}
	s.hasItems(s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 2")}).Spider, ticket)

	t.Run("nor is one that says More", func(t *testing.T) {
		s := &site{T: t, pages: map[string]string{"/": layout("Pots", rows(1, 6)+`<a href="?n=all">More</a>`), "/?n=all": layout("Pots", rows(1, 12))}}
		s.gives(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 2")}, 6, ticket(6))
	})
	t.Run("but one that leads to other rows is", func(t *testing.T) {
		s := &site{T: t, pages: map[string]string{"/": layout("Pots", rows(1, 6)+`<a href="?x=af">More</a>`), "/?x=af": layout("Pots", rows(7, 12))}}
		s.hasItems(s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 2")}).Spider, ticket)
	})
}

func TestARowThatIsOnEveryPageIsKeyedAlthoughItsCountChanges(t *testing.T) {
	s := twoPages(t, `<div class=topics>%s</div>`, func(n int) string {
		topic := n
		if n == 7 {
			topic = 1
		}
		return fmt.Sprintf(`<div class=topic><a href="/t/%d">Broken pot %[1]d</a> <b>user%[1]d</b> <i>town%[1]d</i> <u>%d</u></div>`, topic, 100+n)
	})
	result := s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 2", "by", "user2", "in", "town2", "views", "102")})
	if !strings.Contains(result.Spider, "key: [link]") {
		t.Error("the spider has no key")
	}
}

func TestAShortenedTitle(t *testing.T) {
	title := func(n int) string { return fmt.Sprintf("Pot %d of clay from the hills", n) }
	list := func(attr string) string {
		return repeat(func(n int) string {
			shown := onEvery3rd(n, fmt.Sprintf("Pot %d of clay …", n), title(n))
			return fmt.Sprintf(`<article><h3><a href="/pots/%d" %s="%s">%s</a></h3><p>Pot number %[1]d</p></article>`, n, attr, onEvery3rd(n, title(n), shown), shown)
		})
	}
	t.Run("is proposed whole", func(t *testing.T) {
		s := &site{T: t, pages: map[string]string{"/": layout("Welcome", list("title"))}}
		if items := strings.Join(s.crawl(s.learn(learn.Request{Start: origin + "/"}).Spider), "\n"); !strings.Contains(items, title(1)) {
			t.Errorf("the items are\n%s", items)
		}
	})
	t.Run("is in doubt if the page lacks the rest", func(t *testing.T) {
		s := &site{T: t, pages: map[string]string{"/": layout("Welcome", list("onclick"))}}
		result := s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", title(2))})
		if doubt := result.Fields[0].Doubt; doubt == nil || !strings.Contains(doubt.Reason, "shortened") {
			t.Errorf("the doubt is %+v", doubt)
		}
	})
}

func TestAPinnedPostIsFollowed(t *testing.T) {
	s := &site{T: t, pages: map[string]string{}}
	var rows string
	for n := 12; n >= 1; n-- {
		path, title := fmt.Sprintf("/posts/pot-%c/", 'a'+n), fmt.Sprint("Broken pot ", n)
		s.pages[path] = layout(title, fmt.Sprintf(`<article><h1>%s</h1><p class=body>It fell %d times.</p></article>`, title, n))
		if n > 1 {
			rows = fmt.Sprintf(`<li><a href="%s">%s</a> <i>Ann</i></li>`, path, title) + rows
		}
	}
	s.pages["/"] = layout("Welcome", `<div class=slider><a href="/posts/pot-b/">Broken pot 1</a></div><ul class=posts>`+rows+`</ul>`)
	req := learn.Request{Start: origin + "/", Examples: example("", "title", "Broken pot 3", "body", "It fell 3 times.")}
	if result := s.gives(req, 12, `{"body":"It fell 1 times.","title":"Broken pot 1"}`); len(result.Warnings) > 0 {
		t.Errorf("the warnings are %q", result.Warnings)
	}
}

func TestSignsOfAnIncompleteListAreReported(t *testing.T) {
	rows := repeat(func(n int) string {
		return fmt.Sprintf(`<li><a href="/posts/pot-%c/">Broken pot %d</a> <i>Ann</i></li>`, 'a'+n, n)
	})
	for content, warning := range map[string]string{
		`<p><a href="/about/">About</a> <a href="/posts/pot-d/">Best</a></p><ul class=posts>%s</ul>`: "",
		`<div class=slider><a href="/posts/rules/">Read me first</a></div><ul class=posts>%s</ul>`:   "such as " + origin + "/posts/rules/",
		`<ul class=posts>%s</ul><button>Load more</button>`:                                          "button",
		`<ul class=posts>%s</ul><button>Search</button>`:                                             "",
		`<div id=app></div><aside><ul class=recent>%s</ul></aside>`:                                  "--render",
	} {
		_, result := learnList(t, fmt.Sprintf(content, rows), ticket, "title", "Broken pot 2")
		if got := strings.Join(result.Warnings, "\n"); (got == "") != (warning == "") || !strings.Contains(got, warning) {
			t.Errorf("%s: the warnings are %q", content, got)
		}
	}
}

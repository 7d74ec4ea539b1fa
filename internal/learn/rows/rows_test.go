package rows_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/learn/learntest"
	"github.com/trawl/trawl/internal/learn/rows"
)

const menu = `<nav><ul><li><a href="/">Home</a><li><a href="/p/2">Tea 2</a><li><a href="/about">About</a></ul></nav>`

// repeat writes a format n times, with "#" as the number.
func repeat(n int, format string) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		text.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return text.String()
}

func TestFind(t *testing.T) {
	both := []any{"Tea 2", json.Number("20")}
	for name, c := range map[string]struct {
		body   string
		values []any
		each   string
		rows   int
	}{
		"cards":                 {`<ul>` + repeat(5, `<li class="product post-10#"><a href="/p/#">Tea #</a><b>$#0</b>`) + `</ul>`, both, "li.product", 5},
		"one value":             {`<ul>` + repeat(5, `<li class="product"><h2><a href="/p/#">Tea #</a></h2><b>$#0</b>`) + `</ul>`, both[:1], "li.product", 5},
		"a table with a header": {`<table id="teas"><tr><th>Name<th>Price` + repeat(4, `<tr><td>Tea #<td>#0`) + `</table>`, both, "'#teas tr:has(td)'", 4},
		"a pager in the table":  {`<table id="teas">` + repeat(4, `<tr><td>Tea #<td>#0`) + `<tr><td colspan=2>Older</table>`, both, "'#teas tr:has(td + td)'", 4},
		"one column":            {`<table id="teas"><tbody>` + repeat(4, `<tr><td>Tea #<td>Green`) + `</table>`, both[:1], "'#teas tr'", 4},
		"a grid":                {`<div class="row">` + repeat(3, `<div class="card"><h3>Tea #</h3><i>#0</i></div>`) + `</div><div class="row">` + repeat(2, `<div class="card"><h3>Pot #</h3><i>#5</i></div>`) + `</div>`, both, ".card", 5},
		"odd and even":          {`<div id="list">` + repeat(3, `<p class="odd"><b>Tea #</b><i>#0</i></p><p class="even"><b>Pot #</b><i>#5</i></p>`) + `</div>`, both, "'#list p'", 6},
		"a text with emphasis":  {`<div id="list"><p><b>Pot</b> of clay</p>` + repeat(4, `<p>Tea #</p>`) + `</div>`, both[:1], "'#list p'", 5},
		"terms and definitions": {`<dl>` + repeat(4, `<dt>Tea #<dd>#0`) + `</dl>`, both, "dt", 4},
		"JSON in a script":      {`<script id="data" type="application/json">{"items":[{"n":"Tea 1","p":10},{"n":"Tea 2","p":20}]}</script>`, both, "{in: 'script#data', json: '$.items[*]'}", 2},
		"equal neighbours":      {repeat(4, `<div class="head"><a>Tea #</a></div><div class="facts"><b>Uji</b><i>20</i></div><div class="text">Good</div>`), append([]any{"Uji"}, both...), ".head", 4},
	} {
		t.Run(name, func(t *testing.T) {
			list, held := rows.Find(learntest.Page(t, "https://shop.example/", menu+c.body), c.values)
			if list.Each.String() != c.each || len(list.Rows) != c.rows || held != len(c.values) {
				t.Fatalf("each: %s gives %d rows with %d values, want %s and %d", list.Each, len(list.Rows), held, c.each, c.rows)
			}
			if _, holds := list.RowOf(c.values); slices.Contains(holds, false) {
				t.Errorf("the row holds %v", holds)
			}
		})
	}
}

func TestTheMainListIsTheOneWithThePager(t *testing.T) {
	p := learntest.Page(t, "https://news.example/", `<ul id="ticker">`+repeat(8, `<li><i>12:0#</i><a href="/n/#">Short news #</a>`)+`</ul>`+
		`<div>`+repeat(5, `<div class="post"><a href="/n/1#">A longer title #</a><i>May #</i></div>`)+`</div><b>1</b><a href="/?page=2">2</a>`)
	for next, want := range map[string]int{"": 8, "https://news.example/?page=2": 5} {
		if list, _ := rows.Main(p, next); len(list.Rows) != want {
			t.Errorf("with the next page %q, %s gives %d rows, want %d", next, list.Each, len(list.Rows), want)
		}
	}
}

func TestAPageWithoutRowsHasNoList(t *testing.T) {
	if list, held := rows.Find(learntest.Page(t, "https://shop.example/", `<h1>Tea</h1><p>Green</p>`), []any{"Tea"}); held != 0 {
		t.Errorf("found %s", list.Each)
	}
}

func TestTheHeaviestGroupIsTheList(t *testing.T) {
	body := menu + `<div id="posts">` + repeat(4, `<p><a href="/post/#">A long title #</a> by <a href="/user/#">Ann</a></p>`) + `</div>`
	g := rows.Groups(learntest.Page(t, "https://blog.example/", body))[0]
	if len(g.URLs) != 4 || g.URLs[3] != "https://blog.example/post/4" || g.Rule().CSS != `#posts a[href*="/post/"]` {
		t.Errorf("%s gives %v", g.Rule(), g.URLs)
	}
}

func TestLinksWithIDsOfTheirOwnAreOneGroup(t *testing.T) {
	for _, row := range []string{
		`<article><h2 id="%[1]s"><a href="/%[1]s/">On %[1]s</a></h2><p>Text</p></article>`,
		`<div class="post"><a id="%[1]s" href="/%[1]s/">On %[1]s</a></div>`,
		`<h2 id="%[1]s"><a href="/%[1]s/">On %[1]s</a></h2><p>Text</p>`,
		`<li id="%[1]s"><a href="/%[1]s/">On %[1]s</a></li>`,
	} {
		var list string
		for _, name := range []string{"tea", "rice", "salt", "soy"} {
			list += fmt.Sprintf(row, name)
		}
		if got := rows.Groups(learntest.Page(t, "https://blog.example/", "<main>"+list+"</main>"))[0].URLs; len(got) != 4 {
			t.Errorf("%s: the group has %v", row, got)
		}
	}
}

func TestALeadArticleBelongsToItsList(t *testing.T) {
	const post = `<article><h2><a href="/post/#"%s>A long title #</a></h2><footer><i>May #</i></footer></article>`
	body := `<h2><a href="/">Notes</a></h2><aside>` + strings.ReplaceAll(fmt.Sprintf(post, ""), "#", "9") + `</aside><ol id="posts">` + repeat(5, "<li>"+fmt.Sprintf(post, " rel=bookmark")) + `</ol>`
	p := learntest.Page(t, "https://blog.example/", menu+body)
	if list, _ := rows.Main(p, ""); len(list.Rows) != 6 {
		t.Errorf("%s gives %d rows", list.Each, len(list.Rows))
	}
	if links, _ := p.Rows(rows.Groups(p)[0].Rule()); len(links) != 6 {
		t.Errorf("%s gives %d links", rows.Groups(p)[0].Rule(), len(links))
	}
}

func TestTheSitesNameIsNoLinkOfTheList(t *testing.T) {
	p := learntest.Page(t, "https://blog.example/", `<h1><a href="/">Notes</a></h1><div id="posts">`+repeat(4, `<h1><a href="/#.html">Title #</a></h1><a href="/u#/">Ann</a>`)+`</div>`)
	if links, _ := p.Rows(rows.Groups(p)[0].Rule()); len(links) != 4 {
		t.Errorf("%s gives %d links", rows.Groups(p)[0].Rule(), len(links))
	}
}

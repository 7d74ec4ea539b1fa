package learn_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/learn"
)

// repeat joins what row gives for 1 to 12.
func repeat(row func(n int) string) (all string) {
	for n := 1; n <= 12; n++ {
		all += row(n)
	}
	return all
}

// learnList learns a spider for one page from the values of one row, and checks all twelve items.
func learnList(t *testing.T, content string, want func(n int) string, values ...string) (*site, *learn.Result) {
	t.Helper()
	s := &site{T: t, pages: map[string]string{"/": layout("Welcome", content)}}
	result := s.learn(learn.Request{Start: origin + "/", Examples: example("", values...)})
	s.hasItems(result.Spider, want)
	return s, result
}

func (s *site) hasItems(yaml string, want func(n int) string) {
	s.Helper()
	var items []string
	for n := 1; n <= 12; n++ {
		items = append(items, want(n))
	}
	if got := s.crawl(yaml); !slices.Equal(got, items) {
		s.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(items, "\n"))
	}
}

// onEvery3rd returns a text for 1, 4, 7 and so on, and another for the other numbers.
func onEvery3rd(n int, text, otherwise string) string {
	if n%3 == 1 {
		return text
	}
	return otherwise
}

func TestAFormerPriceIsNotFilledWithThePrice(t *testing.T) {
	for _, former := range []string{`<s>$%d.25</s>`, `<span class="text-sm line-through">$%d.25</span>`, `<span class="css-9k2x1a">$%d.25</span>`} {
		content := repeat(func(n int) string {
			return fmt.Sprintf(`<div class="p-4"><h3>Pot %d</h3><div class="flex">%s <span class="text-lg">$%d.75</span></div></div>`,
				n, onEvery3rd(n, fmt.Sprintf(former, 50+n), ""), 30+n)
		})
		learnList(t, content, func(n int) string {
			return fmt.Sprintf(`{"name":"Pot %d","old":%s,"price":%d.75}`, n, onEvery3rd(n, fmt.Sprintf("%d.25", 50+n), "null"), 30+n)
		}, "name", "Pot 1", "price", "31.75", "old", "51.25")
	}
}

func TestThePriceInJSONIsNotTheListPrice(t *testing.T) {
	products := repeat(func(n int) string {
		return fmt.Sprintf(`,{"title":"Pot %d","pricing":{"list":%s%d.75,"selling":%[3]d.75}}`, n, onEvery3rd(n, "1", ""), 30+n)
	})
	content := `<script id="data" type="application/json">{"products":[` + products[1:] + `]}</script>`
	learnList(t, content, func(n int) string { return fmt.Sprintf(`{"name":"Pot %d","price":%d.75}`, n, 30+n) }, "name", "Pot 2", "price", "32.75")
}

func TestColumnsAreReadByTheirHeaders(t *testing.T) {
	table := func(header, cell string) string {
		return `<table><tr>` + header + `<th>Name<th>Stock<th>Weight` + repeat(func(n int) string {
			return fmt.Sprintf(`<tr>%s<td>Pot %d<td>%d<td>%s`, cell, n, 100+n, onEvery3rd(n, fmt.Sprint(200+n), ""))
		}) + `</table>`
	}
	want := func(n int) string {
		return fmt.Sprintf(`{"name":"Pot %d","stock":%d,"weight":%s}`, n, 100+n, onEvery3rd(n, fmt.Sprint(200+n), "null"))
	}
	s, result := learnList(t, table("", ""), want, "name", "Pot 1", "stock", "101", "weight", "201")
	if doubt := result.Fields[2].Doubt; doubt == nil || !strings.Contains(doubt.Reason, "row 2") {
		t.Errorf("the doubt does not name the row with an empty cell: %+v", doubt)
	}
	s.pages["/"] = layout("Welcome", table("<th>Shelf", "<td>7"))
	s.hasItems(result.Spider, want)
}

func TestRowsInGroupsGetTheirHeading(t *testing.T) {
	const item = `<li><b>Pot %d</b> <span>$%d.75</span></li>`
	for name, markup := range map[string]struct{ outer, group, row string }{
		"sections": {`%s`, `<section><h2>%s</h2><ul>%s</ul></section>`, item},
		"flat":     {`%s`, `<h2>%s</h2><ul>%s</ul>`, item},
		"table":    {`<table>%s</table>`, `<tr><th colspan="2">%s</tr>%s`, `<tr><td>Pot %d<td>$%d.75</tr>`},
	} {
		t.Run(name, func(t *testing.T) {
			kinds := []string{"Clay", "Iron", "Glass"}
			var groups string
			for i, kind := range kinds {
				var rows string
				for n := 4*i + 1; n <= 4*i+4; n++ {
					rows += fmt.Sprintf(markup.row, n, 30+n)
				}
				groups += fmt.Sprintf(markup.group, kind, rows)
			}
			learnList(t, fmt.Sprintf(markup.outer, groups), func(n int) string {
				return fmt.Sprintf(`{"kind":%q,"name":"Pot %d","price":%d.75}`, kinds[(n-1)/4], n, 30+n)
			}, "name", "Pot 1", "price", "31.75", "kind", "Clay")
		})
	}
}

func TestACategoryWithTheClassLabelIsNoLabel(t *testing.T) {
	content := repeat(func(n int) string {
		kind := onEvery3rd(n, "Notes", "Reviews")
		return fmt.Sprintf(`<div class="card"><div class="card-label"><a href="/c/%s">%[1]s</a></div><h5><a href="/p/%d">Pot %[2]d</a></h5></div>`, kind, n)
	})
	learnList(t, content, func(n int) string { return fmt.Sprintf(`{"title":"Pot %d"}`, n) }, "title", "Pot 4")
}

func TestTheFactsOfAnItemAreNoGroup(t *testing.T) {
	content := repeat(func(n int) string {
		return fmt.Sprintf(`<div class="card"><h3>Pot %d</h3><ul><li><b>Size</b> <i>%d cm</i> <i>%d g</i><li><b>Box</b> <i>%d cm</i> <i>%d g</i></ul></div>`, n, 20+n, 300+n, 40+n, 500+n)
	})
	learnList(t, content, func(n int) string {
		return fmt.Sprintf(`{"height":%d,"name":"Pot %d","weight":%d}`, 20+n, n, 300+n)
	}, "name", "Pot 1", "height", "21", "weight", "301")
}

func TestAValueOfAnotherRowIsReported(t *testing.T) {
	result := newShop(t).learn(learn.Request{Start: origin + "/c/green", Examples: example("", "name", "Tea 3", "price", "34.5")})
	if len(result.Failures) != 1 || !strings.Contains(result.Failures[0].Reason, "same row") {
		t.Errorf("failures: %+v", result.Failures)
	}
}

func TestAMissingFieldIsNotFilledWithTheNext(t *testing.T) {
	for _, markup := range [][2]string{
		{`<li><i class="fa fa-user"></i> Maker %d`, `<li><i class="fa fa-map"></i> Town %d`},
		{`<li class="css-9k2x1a">Maker %d`, `<li class="css-1q8zt4">Town %d`},
	} {
		content := repeat(func(n int) string {
			return fmt.Sprintf(`<div class="card"><h3>Pot %d</h3><ul>%s%s</ul></div>`, n, onEvery3rd(n, "", fmt.Sprintf(markup[0], n)), fmt.Sprintf(markup[1], n))
		})
		learnList(t, content, func(n int) string {
			return fmt.Sprintf(`{"maker":%s,"name":"Pot %d","town":"Town %[2]d"}`, onEvery3rd(n, "null", fmt.Sprintf(`"Maker %d"`, n)), n)
		}, "name", "Pot 2", "maker", "Maker 2", "town", "Town 2")
	}
}

func TestThePriceOfItemsOnSaleAndOfOthers(t *testing.T) {
	content := repeat(func(n int) string {
		sale := `<span class="price price--compare">$99.00</span><span class="price price--sale">`
		return fmt.Sprintf(`<div class="card"><h3>Pot %d</h3>%s$%d.75</span></div>`, n, onEvery3rd(n, sale, `<span class="price">`), 30+n)
	})
	want := func(n int) string { return fmt.Sprintf(`{"name":"Pot %d","price":%d.75}`, n, 30+n) }
	learnList(t, content, want, "name", "Pot 1", "price", "31.75")
	learnList(t, content, want, "name", "Pot 2", "price", "32.75")
}

func TestADateInDigitsGetsItsOrder(t *testing.T) {
	for _, format := range []string{"%02[1]d/%02[2]d/2026", "%02[2]d/%02[1]d/2026", "%[1]d.%[2]d.2026"} {
		content := repeat(func(n int) string {
			return fmt.Sprintf(`<div class="card"><h3>Pot %d</h3><span class="day">%s</span></div>`, n, fmt.Sprintf(format, 2*n, 4))
		})
		want := func(n int) string { return fmt.Sprintf(`{"day":"2026-04-%02d","name":"Pot %d"}`, 2*n, n) }
		learnList(t, content, want, "name", "Pot 10", "day", "2026-04-20")
		learnList(t, content, want, "name", "Pot 2", "day", "2026-04-04")
	}
}

func TestASecondExampleSettlesWhichValueIsMissing(t *testing.T) {
	content := repeat(func(n int) string {
		return fmt.Sprintf(`<div class="card"><h3>Pot %d</h3><p>%s<span>%d</span> <span>%d</span></p></div>`, n, onEvery3rd(n, "", "<span>7</span> "), 100+n, 200+n)
	})
	s := &site{T: t, pages: map[string]string{"/": layout("Welcome", content)}}
	examples := slices.Concat(example("", "name", "Pot 2", "sold", "102"), example("", "name", "Pot 1", "sold", "101"))
	result := s.learn(learn.Request{Start: origin + "/", Examples: examples})
	s.hasItems(result.Spider, func(n int) string { return fmt.Sprintf(`{"name":"Pot %d","sold":%d}`, n, 100+n) })
}

func TestThePriceIsReadFromTheElementAroundBoth(t *testing.T) {
	content := repeat(func(n int) string {
		price := fmt.Sprintf(onEvery3rd(n, `<del><bdi>$99.00</bdi></del> <ins><bdi>$%d.75</bdi></ins>`, `<bdi>$%d.75</bdi>`), 30+n)
		return fmt.Sprintf(`<div class="card"><h3>Pot %d</h3><span class="price">%s</span></div>`, n, price)
	})
	_, result := learnList(t, content, func(n int) string { return fmt.Sprintf(`{"name":"Pot %d","price":%d.75}`, n, 30+n) }, "name", "Pot 1", "price", "31.75")
	if got := result.Fields[1].Rule; got != "{css: .price, as: float}" {
		t.Errorf("the rule is %s", got)
	}
}

func TestAPositionInAShorterRowIsUncertain(t *testing.T) {
	content := repeat(func(n int) string {
		return fmt.Sprintf(`<div class="card"><h3>Pot %d</h3><p>%s<span>%d</span></p></div>`, n, onEvery3rd(n, "", fmt.Sprintf("<span>%d</span> ", 100+n)), 200+n)
	})
	s := &site{T: t, pages: map[string]string{"/": layout("Welcome", content)}}
	result := s.learn(learn.Request{Start: origin + "/", Examples: example("", "name", "Pot 2", "sold", "102")})
	if doubt := result.Fields[1].Doubt; doubt == nil || !strings.Contains(doubt.Reason, "row 1") {
		t.Errorf("doubt: %+v", doubt)
	}
}

func TestALabelWithBothKindsOfQuote(t *testing.T) {
	content := repeat(func(n int) string {
		return fmt.Sprintf(`<div class="card"><h3>Pot %d</h3><dl>%s<dt>Size: 5'6" box<dd>%d</dl></div>`, n, onEvery3rd(n, "<dt>Lids<dd>900", ""), 100+n)
	})
	learnList(t, content, func(n int) string { return fmt.Sprintf(`{"count":%d,"name":"Pot %d"}`, 100+n, n) }, "name", "Pot 2", "count", "102")
}

func TestALeadArticleIsARowToo(t *testing.T) {
	content := repeat(func(n int) string {
		post := fmt.Sprintf(`<article><h2>Post %d</h2><footer class=info><address>Author %d</address></footer><p>Text</p></article>`, n, n%2)
		if n == 1 {
			return `<aside id=featured>` + post + `</aside><section><ol id=posts>`
		}
		return "<li>" + post
	})
	want := func(n int) string { return fmt.Sprintf(`{"author":"Author %d","title":"Post %d"}`, n%2, n) }
	learnList(t, content+"</ol></section>", want, "title", "Post 1", "author", "Author 1")
	learnList(t, content+"</ol></section>", want, "title", "Post 4", "author", "Author 0")
}

func TestAColumnIsKnownByItsOwnClass(t *testing.T) {
	table := "<table>" + repeat(func(n int) string {
		return fmt.Sprintf(`<tr><td class="col-name type-str">Pot %d<td class="col-stock type-int">%d<td class="col-note type-str">Fragile`, n, 40+n)
	}) + "</table>"
	_, result := learnList(t, table, func(n int) string { return fmt.Sprintf(`{"stock":%d,"title":"Pot %d"}`, 40+n, n) }, "title", "Pot 2", "stock", "42")
	if rule := result.Fields[0].Rule; !strings.Contains(rule, "td.col-name") {
		t.Errorf("the rule is %s, which reads the note of a row without a name", rule)
	}
}

func TestARowIsNamedByItsOwnClassNotByTheGrids(t *testing.T) {
	content := "<ol class=row>" + repeat(func(n int) string {
		return fmt.Sprintf(`<li class="col-sm-6 col-md-4"><article class=product><h3>Tea %d</h3><b>$%[1]d</b></article>`, n)
	}) + "</ol>"
	want := func(n int) string { return fmt.Sprintf(`{"name":"Tea %d","price":"$%[1]d"}`, n) }
	if _, result := learnList(t, content, want, "name", "Tea 4", "price", "$4"); !strings.Contains(result.Spider, "each: article.product") {
		t.Errorf("the spider is\n%s", result.Spider)
	}
}

func TestAListMayBeGivenInAnyOrder(t *testing.T) {
	for name, tags := range map[string]string{
		"links":    `<a class=tag href=/t>green</a> <a class=tag href=/t>tin %d</a> <a class=tag href=/t>loose</a>`,
		"one text": `<p class=tags>green, tin %d, loose</p>`,
		"label":    `<p>Tags: green、tin %d、loose</p>`,
	} {
		t.Run(name, func(t *testing.T) {
			content := repeat(func(n int) string {
				return fmt.Sprintf(`<div class=card><h3>Pot %d</h3>%s</div>`, n, fmt.Sprintf(tags, n))
			})
			want := func(n int) string { return fmt.Sprintf(`{"name":"Pot %d","tags":["green","tin %[1]d","loose"]}`, n) }
			learnList(t, content, want, "name", "Pot 2", "tags", `["loose","green","tin 2"]`)
		})
	}
}

func TestTheOrderOfAListChoosesBetweenTwoPlaces(t *testing.T) {
	content := repeat(func(n int) string {
		return fmt.Sprintf(`<div class=card><h3>Pot %d</h3><p class=a><i>red %[1]d</i><i>blue</i></p><p class=b><i>blue</i><i>red %[1]d</i></p></div>`, n)
	})
	want := func(n int) string { return fmt.Sprintf(`{"colors":["blue","red %d"],"name":"Pot %[1]d"}`, n) }
	learnList(t, content, want, "name", "Pot 2", "colors", `["blue","red 2"]`)
}

func TestTagsAreReadFromTheirLinksTextsNotTheirURLs(t *testing.T) {
	content := repeat(func(n int) string {
		tag := onEvery3rd(n, `<a href="./tag/tea.html">tea</a>`, `<a href="./tag/sui-bi.html">随笔</a>`)
		return fmt.Sprintf(`<article><h2>Post %d</h2><p>In <a href="./category/life.html">Life</a>, tagged <a href="./tag/alpha.html">alpha</a>, %s</p></article>`, n, tag)
	})
	for _, field := range []string{"tags", "subjects"} {
		want := func(n int) string {
			return fmt.Sprintf(`{"%s":["alpha","%s"],"title":"Post %d"}`, field, onEvery3rd(n, "tea", "随笔"), n)
		}
		s := &site{T: t, pages: map[string]string{"/": layout("Welcome", content)}}
		values := []learn.Value{{Field: "title", Value: "Post 4"}, {Field: field, Value: []any{"alpha", "tea"}}}
		s.hasItems(s.learn(learn.Request{Start: origin + "/", Examples: []learn.Example{{Values: values}}}).Spider, want)
	}
}

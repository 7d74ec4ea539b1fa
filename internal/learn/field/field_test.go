package field_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/learntest"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
)

type sample struct {
	body string
	want any
}

// check learns from the first pages, with the next ones as unlabelled, and tests the rule on all.
func check(t *testing.T, labelled, unlabelled int, samples []sample) rule.Field {
	t.Helper()
	task := field.Task{Name: "value"}
	var scopes []page.Scope
	for i, s := range samples {
		scope := learntest.Page(t, fmt.Sprintf("https://shop.example/p/%d", 4100+i), s.body).Whole()
		scopes = append(scopes, scope)
		if i < labelled {
			task.Examples = append(task.Examples, field.Example{Scope: scope, Value: s.want})
		} else if i < labelled+unlabelled {
			task.Others = append(task.Others, scope)
		}
	}
	found, err := field.Learn(t.Context(), task)
	if err != nil || len(found) == 0 {
		t.Fatalf("learned %v, %v", found, err)
	}
	values, err := page.Read(scopes, []rule.Field{found[0].Field})
	if err != nil {
		t.Fatal(err)
	}
	for i, s := range samples {
		if !field.Equal(s.want, values[i][0]) {
			t.Errorf("%s gives %#v on page %d, want %#v", found[0].Field, values[i][0], i, s.want)
		}
	}
	return found[0].Field
}

func TestARowsTextIsReadWithItsEmphasizedStart(t *testing.T) {
	p := learntest.Page(t, "https://shop.example/", `<p>Assam is black</p><p><b>Sencha</b> is green</p><p>Keemun is black</p><p>Oolong is blue</p>`)
	rows, err := p.Rows(rule.Rule{CSS: "p"})
	if err != nil {
		t.Fatal(err)
	}
	task := field.Task{Name: "value", Examples: []field.Example{{Scope: rows[0], Value: "Assam is black"}}, Others: rows[1:]}
	found, err := field.Learn(t.Context(), task)
	if err != nil || len(found) == 0 {
		t.Fatalf("learned %v, %v", found, err)
	}
	if values, err := page.Read(rows, []rule.Field{found[0].Field}); err != nil || values[1][0] != "Sencha is green" {
		t.Errorf("%s gives %v (%v)", found[0].Field, values, err)
	}
}

func TestOneExampleHoldsOnUnseenPages(t *testing.T) {
	number := func(text string) any { return json.Number(text) }
	for name, samples := range map[string][]sample{
		"a label, not a position": {
			{`<table><tr><td>Colour:<td>Red<tr><td>Size:<td>XL</table>`, "XL"},
			{`<table><tr><td>Size:<td>S<tr><td>Colour:<td>Blue</table>`, "S"},
			{`<table><tr><td>Colour:<td>Blue<tr><td>Weight:<td>2 kg</table>`, nil},
		},
		"a meaningful class, not a generated one": {
			{`<p class="css-1x9z3k">New</p><p class="css-8k2j1q price">$5</p>`, "$5"},
			{`<p class="css-7y7y2b">New</p><p class="css-0p4m6w price">$7</p>`, "$7"},
		},
		"the heading, not the breadcrumb": {
			{`<nav><a>Home</a><a>Tea</a><a>Sencha</a></nav><h1>Sencha</h1>`, "Sencha"},
			{`<nav><a>Home</a><a>Mocha</a></nav><h1>Mocha</h1>`, "Mocha"},
		},
		"text between elements": {
			{`<p><b>ISBN</b> 978-1<br><b>Pages</b> 320<br></p>`, "320"},
			{`<p><b>Format</b> Paper<br><b>ISBN</b> 978-2<br><b>Pages</b> 96<br></p>`, "96"},
		},
		"a value that includes its label": {
			{`<div class="bio">Born: 1980<br>Height: 6-5<br>Weight: 205</div>`, "Height: 6-5"},
			{`<div class="bio">Height: 7-0<br>Weight: 240</div>`, "Height: 7-0"},
		},
		"a part of a text": {
			{`<p class="meta">Posted by Ann Lee | 3 comments</p>`, "Ann Lee"},
			{`<p class="meta">Posted by Bo | 12 comments</p>`, "Bo"},
		},
		"a part of a Chinese text": {
			{`<div class="info">北京 | 28岁 | 本科</div>`, number("28")},
			{`<div class="info">乌鲁木齐 | 41岁 | 硕士</div>`, number("41")},
		},
		"a whole price is a float": {
			{`<span class="price">¥31</span>`, number("31")},
			{`<span class="price">¥1,028.50</span>`, number("1028.5")},
		},
		"one number of two": {
			{`<p class="rating">4.5 out of 5</p>`, number("4.5")},
			{`<p class="rating">3 out of 5</p>`, number("3")},
		},
		"a German number": {
			{`<html lang="de"><p class="preis">1.299 €</p>`, number("1299")},
			{`<html lang="de"><p class="preis">12,50 €</p>`, number("12.5")},
		},
		"a date": {
			{`<p class="date">March 4, 2026</p>`, "2026-03-04"},
			{`<p class="date">May 17, 2025</p>`, "2025-05-17"},
		},
		"a date whose order the example settles": {
			{`<p class="date">03/04/2026</p>`, "2026-04-03"},
			{`<p class="date">01/02/2025</p>`, "2025-02-01"},
		},
		"an attribute": {
			{`<div class="product" data-sku="A-17">Tea</div>`, "A-17"},
			{`<div class="product" data-sku="B-2">Pot</div>`, "B-2"},
		},
		"an image": {
			{`<img src="/logo.png"><img class="photo" src="a.jpg">`, "https://shop.example/p/a.jpg"},
			{`<img src="/logo.png"><img class="photo" src="/b.jpg">`, "https://shop.example/b.jpg"},
		},
		"a list of elements": {
			{`<a href="/">Home</a><p class="tags"><a>green</a> <a>loose</a></p>`, []any{"green", "loose"}},
			{`<a href="/">Home</a><p class="tags"><a>black</a></p>`, []any{"black"}},
		},
		"a list in a text": {
			{`<p class="tags">绿茶、散装</p>`, []any{"绿茶", "散装"}},
			{`<p class="tags">红茶、袋装、特价</p>`, []any{"红茶", "袋装", "特价"}},
		},
		"JSON-LD": {
			{`<script type="application/ld+json">{"@type":"Product","offers":{"price":"12.50"}}</script>`, number("12.5")},
			{`<script type="application/ld+json">{"@type":"Product","offers":{"price":"3"}}</script>`, number("3")},
		},
		"a script's state": {
			{`<script>window.STATE = {"item":{"stock":"low"}};</script>`, "low"},
			{`<script>window.STATE = {"item":{"stock":"none"}};</script>`, "none"},
		},
		"a JSON page":    {{`{"data":{"full name":"Tea"}}`, "Tea"}, {`{"data":{"full name":"Pot"}}`, "Pot"}},
		"the page's URL": {{`<p>Tea</p>`, number("4100")}, {`<p>Pot</p>`, number("4101")}},
		"a label that looks like a variable": {
			{`<p><b>${env:HOME} it's:</b> one</p><p><b>Other:</b> x</p>`, "one"},
			{`<p><b>Other:</b> x</p><p><b>${env:HOME} it's:</b> two</p>`, "two"},
		},
	} {
		t.Run(name, func(t *testing.T) { t.Log(check(t, 1, 0, samples)) })
	}
}

func TestUnlabelledPagesSettleTheRule(t *testing.T) {
	for name, samples := range map[string][]sample{
		"a menu that happens to have the value": {
			{`<h2 id="top">Acme</h2><div><i>Acme</i></div>`, "Acme"},
			{`<h2 id="top">Acme</h2><div><i>Bolt</i></div>`, "Bolt"},
			{`<h2 id="top">Acme</h2><div><i>Core</i></div>`, "Core"},
			{`<h2 id="top">Acme</h2><div><i>Dart</i></div>`, "Dart"},
		},
		"a second layout": {
			{`<title>Sencha - Shop</title><h1>Sencha</h1>`, "Sencha"},
			{`<title>Mocha - Shop</title><h1>Mocha</h1>`, "Mocha"},
			{`<title>Assam - Shop</title><img alt="Banner">`, "Assam"},
		},
		"a field that is absent": {
			{`<ul class="facts"><li><b>Phone:</b> 555-0101<li><b>Fax:</b> 555-0102</ul>`, "555-0101"},
			{`<ul class="facts"><li><b>Fax:</b> 555-0104</ul>`, nil},
			{`<ul class="facts"><li><b>Phone:</b> 555-0105<li><b>Fax:</b> 555-0106</ul>`, "555-0105"},
		},
	} {
		t.Run(name, func(t *testing.T) { t.Log(check(t, 1, len(samples), samples)) })
	}
}

func TestAValueThatVariesBeatsTheSitesListOfValues(t *testing.T) {
	const list = `<div><h2>Value:</h2><ul><li>Brewing<li>Tools<li>Travel</ul></div>`
	var samples []sample
	for i, category := range []string{"Brewing", "Travel", "Tools", "Travel", "Tools", "Brewing"} {
		samples = append(samples, sample{fmt.Sprintf(`<h1>Note %d</h1><p><a>%s</a></p>%s`, i, category, list), category})
	}
	check(t, 1, len(samples), samples)
}

func TestExamplesFromTwoLayoutsGiveAlternatives(t *testing.T) {
	got := check(t, 2, 0, []sample{
		{`<b class="sale">$4</b><i class="price">$5</i>`, "$4"},
		{`<u>x</u><i class="price">$7</i>`, "$7"},
		{`<b class="sale">$1</b><i class="price">$2</i>`, "$1"},
	})
	if got.String() != "[b.sale, i.price]" {
		t.Errorf("learned %s", got)
	}
}

func TestAChangedValueDoesNotStopTheOthers(t *testing.T) {
	var task field.Task
	for _, s := range []sample{{`<p class="price">$9`, "$5"}, {`<p class="price">$6`, "$6"}, {`<p class="price">$7`, "$7"}} {
		task.Examples = append(task.Examples, field.Example{Scope: learntest.Page(t, "https://shop.example/", s.body).Whole(), Value: s.want})
	}
	found, err := field.Learn(t.Context(), task)
	if err != nil || len(found) == 0 {
		t.Fatalf("learned %v, %v", found, err)
	}
	if got := fmt.Sprint(found[0].Field, found[0].Right, found[0].Examples); got != "p.price [false true true] [$9 $6 $7]" {
		t.Errorf("learned %s", got)
	}
}

func TestATagIsNotCutOutOfTheTitle(t *testing.T) {
	post := func(title, rest string) string {
		return `<title>` + title + ` | Blog</title><script type="application/ld+json">{"headline": "` + title + `"}</script><h1>` + title + `</h1>` + rest
	}
	tags := func(first string) string { return `<div><a href=/t>` + first + `</a> <a href=/u>Tutorial</a></div>` }
	const menu = `<nav><a href=/1>Python</a> <a href=/2>Rust</a> <a href=/3>Java</a></nav>`
	for name, samples := range map[string][]sample{
		"it has an element": {
			{post("Python tips for beginners", tags("Python")), "Python"},
			{post("Understanding channels", tags("Go")), "Go"},
			{post("Streams at work", tags("Java")), "Java"},
			{post("Small images", ""), nil},
		},
		"only a menu has one": {
			{post("Python: tips for beginners", menu), "Python"},
			{post("Rust: ownership in depth", menu), "Rust"},
			{post("Java: streams at work", menu), "Java"},
			{post("Rust: small programs", menu), "Rust"},
		},
	} {
		t.Run(name, func(t *testing.T) { check(t, 1, 3, samples) })
	}
}

package spider_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/coverage"
)

const shopPage = `<title>T</title><base href="/b/"><nav><a href="/">Home</a></nav><main>
<h1> A <script>no</script>
 shop </h1><p class=price>¥1,299.00<p class=eu>1.299 €<p class=out>sold out<p class=empty></p><time>2026年3月4日</time>
<ul><li>Size: 3 x 4<li>Colour: <b>red</b></ul><pre> a
  b</pre><a class=more href="x?a=1#f">more</a><img src=/i.png></main>
<script type="application/ld+json">{"@type":"Crumbs"}</script>
<script type="application/ld+json">{"offers":{"price":"12.50","id":12345678901234567890},"text":"a
b"}</script>
<script>window.STATE = {"a":[1,2]};</script>`

const shopJSON = `{"id":12345678901234567890,"f":1.299,"s":" a  b ","null":null,"tags":["x","y"],"html":"<p>one</p><p>two</p>",
"inner":"{\"k\":true}","by":{"b":2,"a":1,"c":3},"at":1772620200,"rows":[[1,2],[3,4]],"url":"../u"}`

func TestFields(t *testing.T) {
	for _, page := range []struct {
		contentType, body string
		fields            map[string]string
	}{
		{asHTML, shopPage, map[string]string{
			`h1`:                                   `"A shop"`,
			`"//li[2]/b"`:                          `"red"`,
			`"a.more::attr(href)"`:                 `"x?a=1#f"`,
			`.empty`:                               `""`,
			`.nope`:                                `null`,
			`[.nope, {css: .out, as: int}, h1]`:    `"A shop"`,
			`{css: .nope, default: 0}`:             `0`,
			`{css: .nope, all: true}`:              `[]`,
			`{css: li, all: true}`:                 `["Size: 3 x 4","Colour: red"]`,
			`{css: li, regex: 'Colour: (.*)'}`:     `"red"`,
			`{css: li, regex: '(z+e)x|(r.d)'}`:     `"red"`,
			`{css: li, regex: '\d', all: true}`:    `["3","4"]`,
			`{css: "p, a", attr: href, as: url}`:   `"http://h.test/"`,
			`{css: a.more, as: url}`:               `"http://h.test/b/x?a=1#f"`,
			`{css: img, as: url}`:                  `"http://h.test/i.png"`,
			`{css: pre, as: pre}`:                  `" a\n  b"`,
			`{css: b, as: html}`:                   `"<b>red</b>"`,
			`{css: a.more, as: markdown}`:          `"[more](http://h.test/b/x?a=1#f)"`,
			`{css: .price, as: float}`:             `1299.0`,
			`{css: .price, as: int, add: -1}`:      `1298`,
			`{css: .eu, as: float, locale: de}`:    `1299.0`,
			`{css: .out, as: float}`:               `null`,
			`{css: time, as: date}`:                `"2026-03-04"`,
			`{xpath: "boolean(//b)", as: bool}`:    `true`,
			`{css: ul, fields: {z: li, a: b}}`:     `{"z":"Size: 3 x 4","a":"red"}`,
			`{css: li, all: true, fields: {a: b}}`: `[{"a":null},{"a":"red"}]`,
			`{arg: n}`:                             `9007199254740993`,
			`{arg: n, add: 1}`:                     `9007199254740994`,
			`{value: "${v}/${city} $${v}"}`:        `"a&b/云 溪 ${v}"`,
			`{value: [1, true, 007]}`:              `[1,true,"007"]`,
			`{header: content-type}`:               `"text/html"`,
			`{page: url}`:                          `"http://h.test/dir/page"`,
			`{page: status}`:                       `200`,
			`[$.a, .absent]`:                       `null`,

			`{in: script, json: $.offers.id}`:                            `12345678901234567890`,
			`{in: script, json: $.offers.price, as: float}`:              `12.5`,
			`{css: script, regex: 'STATE = (.*)', as: json}`:             `{"a":[1,2]}`,
			`{css: "script[type]", as: json, fields: {t: "$['@type']"}}`: `{"t":"Crumbs"}`,
			`{in: {css: script, regex: '= (.*)'}, json: "$.a[1]"}`:       `2`,
		}},
		{asJSON, shopJSON, map[string]string{
			`$.id`:                                 `12345678901234567890`,
			`{json: $.id, as: text}`:               `"12345678901234567890"`,
			`{json: $.id, as: int}`:                `12345678901234567890`,
			`{json: $.f, as: int}`:                 `null`,
			`{json: $.f, as: float, locale: de}`:   `1.299`,
			`$.s`:                                  `" a  b "`,
			`{json: $.s, as: text}`:                `"a b"`,
			`{json: $.null, default: none}`:        `"none"`,
			`$.tags`:                               `["x","y"]`,
			`{json: $.tags, all: true}`:            `["x","y"]`,
			`{json: "$.rows[*]", all: true}`:       `[[1,2],[3,4]]`,
			`{json: $.by.*, all: true}`:            `[1,2,3]`,
			`{json: "$.by[?@ > 1]", all: true}`:    `[2,3]`,
			`{in: $.html, css: p, all: true}`:      `["one","two"]`,
			`{json: $.html, as: markdown}`:         `"one\n\ntwo"`,
			`{json: $.inner, as: json}`:            `{"k":true}`,
			`{json: $.at, as: date, format: unix}`: `"2026-03-04T10:30:00Z"`,
			`{json: $.url, as: url}`:               `"http://h.test/u"`,
		}},
		{"application/xml", `<feed><entry><link href="/a"/><body><![CDATA[<i>hi</i>]]></body></entry></feed>`, map[string]string{
			`{css: entry > link, as: url}`: `"http://h.test/a"`,
			`{css: body, as: markdown}`:    `"*hi*"`,
			`{in: "body::text", css: i}`:   `"hi"`,
		}},
		{"text/plain", "a < b\n c", map[string]string{`{}`: `"a < b c"`, `{as: pre}`: `"a < b\n c"`}},
	} {
		for field, want := range page.fields {
			out, err := parse(t, "{items: [{type: t, fields: {f: "+field+"}}]}", page.contentType, page.body)
			if got := dataOf(out.Items); err != nil || got != `{"f":`+want+"}" {
				t.Errorf("%s gives %s, want %s (%v)", field, got, want, err)
			}
		}
	}
}

func TestMarkdownOfThePageIsItsMainContent(t *testing.T) {
	out, err := parse(t, "{items: [{type: t, fields: {f: {as: markdown}}}]}", asHTML, shopPage)
	if got := dataOf(out.Items); err != nil || !strings.Contains(got, "# A shop") || strings.Contains(got, "Home") {
		t.Errorf("%s (%v)", got, err)
	}
}

func TestEach(t *testing.T) {
	for _, c := range [][4]string{
		{asHTML, shopPage, `each: li, fields: {f: {regex: '\w+'}}`, `{"f":"Colour"} {"f":"Size"}`},
		{asHTML, shopPage, `each: [.nope, li], if: b, fields: {f: b}`, `{"f":"red"}`},
		{asHTML, shopPage, `each: {css: "script[type]", as: json}, if: $.offers, fields: {f: $.text}`, `{"f":"a b"}`},
		{asHTML, shopPage, `if: img, fields: {f: title}`, `{"f":"T"}`},
		{asJSON, shopJSON, `each: $.tags, fields: {f: {}}`, `{"f":"x"} {"f":"y"}`},
		{asJSON, shopJSON, `each: "$.rows[*]", fields: {f: "$[1]"}`, `{"f":2} {"f":4}`},
		{asJSON, shopJSON, `each: $.by, fields: {f: {in: {page: body}, json: $.at}}`, `{"f":1772620200}`},
		{asJSON, `{"ok":false}`, `if: $.ok, fields: {f: {}}`, ``},
	} {
		out, err := parse(t, "{items: [{type: t, "+c[2]+"}]}", c[0], c[1])
		if got := dataOf(out.Items); err != nil || got != c[3] {
			t.Errorf("%s gives %s, want %s (%v)", c[2], got, c[3], err)
		}
	}
}

func TestWhatFailsAPage(t *testing.T) {
	for _, c := range [][4]string{
		{asHTML, shopPage, `fields: {f: {css: .nope, required: true}}`, "missing t.f: the field is required, and nothing matches .nope"},
		{asHTML, shopPage, `fields: {f: {css: .out, as: int, required: true}}`, `"sold out" cannot be read as int`},
		{asHTML, shopPage, `fields: {f: {css: .eu, as: float, default: 0}}`, `ambiguous t.f: "1.299 €"`},
		{asHTML, shopPage, `key: f, fields: {f: .nope}`, "null key: the key field t.f has no value"},
		{asJSON, `{"cut":`, `fields: {f: $.a}`, "bad JSON"},
		{"text/xml", `<a><b>`, `fields: {f: b}`, "unreadable markup"},
	} {
		_, err := parse(t, "{items: [{type: t, "+c[2]+"}]}", c[0], c[1])
		wantError(t, err, c[3])
	}
}

func TestFillRatesAreCounted(t *testing.T) {
	out, err := parse(t, `{items: [{type: t, each: p, fields: {n: {as: int, default: 0}, text: {}}}], follow: [a.next, a.more]}`, asHTML, shopPage)
	const page = "http://h.test/dir/page"
	fields, idle := coverage.Fields(out.Counters), coverage.IdleRules(out.Counters)
	if err != nil || len(fields) != 2 ||
		fields[0] != (coverage.Rate{Name: "t.n", Hits: 2, Tries: 4, Unreadable: 1, Sample: page}) ||
		fields[1] != (coverage.Rate{Name: "t.text", Hits: 3, Tries: 4, Sample: page}) {
		t.Errorf("%+v (%v)", fields, err)
	}
	if len(idle) != 1 || idle[0].Name != "p: follow a.next" {
		t.Errorf("%+v", idle)
	}
}

func TestJSONInAGuardedScript(t *testing.T) {
	out, err := parse(t, `{items: {type: t, fields: {a: {in: script, json: $.a, all: true}}}}`, asHTML,
		"<script>//<![CDATA[\n{\"a\":1}\n//]]></script><script><!--{\"a\":2}--></script><script>/*<![CDATA[*/{\"a\":3};/*]]>*/</script>")
	if got, _ := json.Marshal(out.Items); err != nil || !strings.Contains(string(got), `{"a":[1,2,3]}`) {
		t.Errorf("%s (%v)", got, err)
	}
}

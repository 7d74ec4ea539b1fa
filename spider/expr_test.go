package spider_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/spider"
)

const profilePage = `<meta property="og:title" content="Li"><script type="application/ld+json">{"offers":{"price":"12.500"}}</script>
<p>性别：男 年　龄：28岁 电话： 月收入：1.5-2万</p><p><b>Blog:</b> <a href="/b" title="mine">Notes</a></p><p class=tags>茶、书</p>
<dl><dt>Price<dd><del>9</del> 1.299<dt>Price<dd>2</dl>
<table><tr><th>年份<th>Title<th>Views<tr><td rowspan=2>2021<td><a href="/1">a</a><td>1.299<tr><td>b<td><tr><td>2019<td>c</table>
<script>var other = 1</script><script>window.S = {vip: !0, n: undefined,
  list: [{id: 1}, {id: 2}]}; start()</script>`

func TestLabelsTablesAndExpressions(t *testing.T) {
	const state = `{css: script, regex: '(?s)window\.S = (.*)', as: js}`
	for field, want := range map[string]string{
		`{label: 年龄, as: int}`:                         `28`,
		`{label: 电话}`:                                  `""`,
		`{label: 电话, as: int, default: 0}`:             `0`,
		`{label: 身高}`:                                  `null`,
		`{label: 月收入, as: range}`:                      `{"min":15000,"max":20000}`,
		`{label: 身高, as: range, default: 5k+}`:         `{"min":5000,"max":null}`,
		`{label: blog, as: url}`:                       `"http://h.test/b"`,
		`{label: blog, attr: title}`:                   `"mine"`,
		`{in: {label: blog}, css: a}`:                  `"Notes"`,
		`{label: Price, as: float, all: true}`:         `[1.299,2.0]`,
		`{in: .tags, label: Price}`:                    `null`,
		`{css: dl, as: pairs}`:                         `{"Price":"9 1.299","Price_2":"2"}`,
		`{css: .tags, as: pairs}`:                      `null`,
		`{css: table, as: table, expr: "value[2]"}`:    `{"Title":"c","Views":null,"年份":"2019"}`,
		`{css: dl, as: table}`:                         `null`,
		state:                                          `{"list":[{"id":1},{"id":2}],"n":null,"vip":true}`,
		`{in: ` + state + `, json: $.vip}`:             `true`,
		`{in: {page: structured}, json: $..title}`:     `"Li"`,
		`{css: .tags, expr: 'split(value, "、")'}`:      `["茶","书"]`,
		`{css: .nope, expr: 'value != "sold out"'}`:    `null`,
		`{css: .nope, all: true, expr: len(value)}`:    `0`,
		`{css: .tags, expr: int(value), default: -1}`:  `-1`,
		`[{css: .nope, expr: value}, {expr: 1 + 1}]`:   `2`,
		`{label: 月收入, as: range, expr: value.max / 2}`: `10000.0`,
		`{expr: 'args.n + page.status'}`:               `9007199254741193`,
		`{expr: '"${v}" + page.url[-4:]'}`:             `"a&bpage"`,

		// A locale applies to a table's text, but not to JSON-LD.
		`{in: {css: table, as: table}, json: "$[0].Views", as: float, locale: de}`: `1299.0`,
		`{in: {page: structured}, json: $..offers.price, as: float, locale: de}`:   `12.5`,
	} {
		out, err := parse(t, "{items: {type: t, fields: {f: "+field+"}}}", asHTML, profilePage)
		if got := dataOf(out.Items); err != nil || got != `{"f":`+want+`}` {
			t.Errorf("%s gives %s, %v; want %s", field, got, err, want)
		}
	}
}

func TestRowsAndWhere(t *testing.T) {
	const table = "each: {css: table, as: table}, "
	for rule, want := range map[string]string{
		table + `fields: {y: {json: '$["年份"]', as: int}, t: $.Title}, where: item.y > 2020`:                    `{"y":2021,"t":"a"} {"y":2021,"t":"b"}`,
		table + `fields: {u: {label: title, as: url}, a: a, v: {json: $.Views, as: float, locale: de}}, if: a`: `{"u":"http://h.test/1","a":"a","v":1299.0}`,
		table + `fields: {row: {}}, where: value.Title == "c"`:                                                 `{"row":{"年份":"2019","Title":"c","Views":null}}`,
		table + `fields: {t: $.Title}, if: {expr: 'value.Views == ""'}`:                                        `{"t":"b"}`,
		// The nested object's source is the same for each row, but its expression is not.
		`each: {in: {css: script, regex: '(?s)S = (.*)', as: js}, json: $.list}, fields: {id: $.id, o: {page: url, fields: {n: {expr: item.id * 2}}}}`: `{"id":1,"o":{"n":2}} {"id":2,"o":{"n":4}}`,
		`fields: {age: {label: 身高, as: int}, months: {expr: item.age * 12}}`:                                                                           `{"age":null,"months":null}`,
	} {
		out, err := parse(t, "{items: {type: t, "+rule+"}}", asHTML, profilePage)
		if got := dataOf(out.Items); err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", rule, got, err, want)
		}
	}
}

func TestItemsThatWhereDropsAreNotInFillRates(t *testing.T) {
	out, _ := parse(t, "{items: {type: t, each: {css: table, as: table}, fields: {v: $.Views}, where: item.v}}", asHTML, profilePage)
	if rates := coverage.Fields(out.Counters); len(rates) != 1 || rates[0].Hits != 1 || rates[0].Tries != 1 {
		t.Errorf("got %+v", rates)
	}
}

func TestExpressionErrorNamesTheField(t *testing.T) {
	_, err := parse(t, "{items: {type: t, fields: {f: {css: .tags, expr: value * 2}}}}", asHTML, profilePage)
	wantError(t, err, "expression error in t.f", "expected a number, not text")
	_, err = parse(t, `{items: {type: t, fields: {f: .tags}, where: 'repeat(item.f, 1e9)'}}`, asHTML, profilePage)
	wantError(t, err, "expression error in t.where", "over its limit")
}

func TestExpressionMistakesHaveTheirPlace(t *testing.T) {
	_, err := spider.Parse([]byte(`start: h.test
timezone: Shanghai
parsers:
  p:
    items:
      - type: t
        fields:
          age: {label: "：", expr: 'splt(value, ''、'')'}
          a: {expr: "\"茶\" + item.aeg"}
          b: {expr: age * 12}
          c: {expr: args.city + page.uri}
          d: {expr: item.age, as: int}
          e: {expr: item.f}
        where: |
          item.age > 1 &&
            item.a == * 2
`), spider.Options{})
	wantError(t, err, `:2:11: unknown time zone "Shanghai"`, `:8:24: the label "：" has no words`, `:8:36: unknown function "splt"; did you mean "split"?`,
		`:9:30: there is no field "aeg" above this expression; did you mean "age"?`, `:10:21: unknown name "age"; did you mean item.age?`,
		`:11:21: no request passes the arg "city"`, `:11:33: page has no "uri"`, `:12:35: as applies before expr`, `:13:21: there is no field "f"`, `:16:23: unexpected token`)
}

func TestKeyArgsReachThroughExpressions(t *testing.T) {
	def := load(t, `{start: {url: h.test, args: {a: 1, b: 2}}, parsers: {p: {items: {type: t, key: id, fields: {a: {arg: a}, b: {arg: b}, id: {expr: md5(item.a)}}}}}}`)
	if got := def.Spider.KeyArgs["p"]; !slices.Equal(got, []string{"a"}) {
		t.Errorf("the key args are %q", got)
	}
}

func TestRelativeDatesCountFromTheResponse(t *testing.T) {
	def := load(t, `{start: h.test, timezone: Asia/Shanghai, parsers: {p: {items: {type: t, fields: {d: {css: p, as: date}}}}}}`)
	for date, want := range map[string]string{"": "2026-03-04T12:00:00+08:00", "Wed, 04 Mar 2026 06:00:00 GMT": "2026-03-04T11:00:00+08:00"} {
		page := &trawl.Response{
			URL: "http://h.test/", Status: 200, Header: http.Header{"Content-Type": {asHTML}, "Date": {date}},
			Body: []byte("<p>3小时前"), FetchedAt: time.Date(2026, 3, 4, 7, 0, 0, 0, time.UTC),
		}
		var out trawl.Output
		if err := def.Spider.Parsers["p"].Parse(t.Context(), page, &out); err != nil || !strings.Contains(dataOf(out.Items), want) {
			t.Errorf("with Date %q: got %s, %v; want %s", date, dataOf(out.Items), err, want)
		}
	}
}

func TestSortMarkersInHeaders(t *testing.T) {
	const page = `<table><tr><th>id <i>▼</i><th>↑名前<th>Change ▲<th>Change ▼<th>▲<tr><td>7<td>茶<td>up<td>down<td>9</table><p><span>Age ⇅</span><span>28</span>`
	const rows = "each: {css: table, as: table}, "
	for rule, want := range map[string]string{
		`fields: {a: {label: id}, b: {label: 名前}, c: {label: age}, d: {label: Change ▼}}`: `{"a":"7","b":"茶","c":"28","d":"down"}`,
		rows + `fields: {a: {label: ID}, b: {label: 名前}, c: {label: id ▲}, d: $.id}`:      `{"a":"7","b":"茶","c":"7","d":"7"}`,
		rows + `fields: {a: {label: Change ▼}, b: '$["Change ▼"]', c: {label: ▲}}`:        `{"a":"down","b":"down","c":"9"}`,
		`fields: {a: {in: {css: table, as: table}, json: '$[0]["id ▼"]'}}`:                `{"a":"7"}`,
	} {
		out, err := parse(t, "{items: {type: t, "+rule+"}}", asHTML, page)
		if got := dataOf(out.Items); err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", rule, got, err, want)
		}
	}
}

package spider_test

import (
	"testing"

	"github.com/trawl/trawl/spider"
)

func TestValuesInMarkup(t *testing.T) {
	const (
		text   = `{css: div}`
		float  = `{css: div, as: float}`
		image  = `{css: img, as: url}`
		ld     = `<script type="application/ld+json">{"a":"12.500","b":"1.299,00 €","c":"ab 1.299 Stück"}</script>`
		offers = `<meta content="12.500" title="12.500" data-price="12.500">12.500`
	)
	for _, c := range [][3]string{
		{`<ul><li>one</li><li>two</li></ul>`, text, `"one two"`},
		{`<table><tr><td>12</td><td>34</td></table>`, text, `"12 34"`},
		{`<b>o</b><i>ne</i><br>two`, text, `"one two"`},
		{`<p>a</p><p>b</p>`, `{css: div, regex: 'a (b)'}`, `"b"`},
		{`<p>a</p><p>b</p>`, `{xpath: "string(//div)"}`, `"ab"`},

		{`<table><tr><td>12</td><td>345</td></table>`, float, `null`},
		{`$19<sup>99</sup>`, float, `19.99`},
		{`<sup>$</sup>1,299<sup>99</sup>`, float, `1299.99`},
		{`1.299<sup>99</sup> €`, float, `1299.99`},
		{`19<sup>,99</sup>`, float, `19.99`},
		{`19<sup>€99</sup>`, float, `19.99`},
		{`$19<sub>99</sub>`, float, `19.99`},
		{`19<sup>99</sup> €`, `{css: div, as: float, locale: de}`, `19.99`},
		{`$19<sup>99</sup>`, `{css: div, regex: '[\d.]+', as: float}`, `19.99`},
		{`80 m<sup>2</sup>`, `{css: div, regex: '(\d+) m2', as: int}`, `80`},
		{`80 m<sup>2</sup>`, float, `80.0`},
		{`19 EUR<sup>99</sup>`, float, `null`},
		{`10<sup>3</sup>`, float, `null`},
		{`10<sup>-3</sup>`, float, `null`},
		{`$19.99<sup>1</sup>`, float, `null`},
		{`$<span>19</span><span class="price-cents">99</span>`, float, `19.99`},
		{`$<span>19</span><span>99</span>`, float, `null`},
		{`$<span>19<span>.</span></span><span class=a-price-fraction>99</span>`, float, `19.99`},
		{`<span>20</span> <span>150</span>`, float, `null`},
		{`<i>1</i><i>2</i><i>3</i>`, float, `123.0`},
		{`<del>299</del><ins>199</ins>`, float, `199.0`},
		{`<s>20</s> <b>150</b>`, float, `150.0`},
		{`<strike>$20</strike>$15`, float, `15.0`},
		{`<span style="text-decoration: line-through">20</span>15`, float, `15.0`},
		{`<del>$20</del> <b>-25%</b>`, float, `null`},
		{`Was <del>299</del>`, float, `299.0`},
		{`<del>299</del> Free`, float, `0.0`},
		{`<del>299</del> Sold out`, float, `null`},
		{`<del>299</del><ins>199</ins>`, `{css: del, as: int}`, `299`},
		{`<del>299</del><ins>199</ins>`, `{css: div, regex: '\d+', as: int, all: true}`, `[299,199]`},

		{ld, `{in: script, json: $.a, as: float, locale: de}`, `12.5`},
		{ld, `{in: script, json: $.b, as: float, locale: de}`, `1299.0`},
		{ld, `{in: script, json: $.c, regex: '[\d.]+', as: float, locale: de}`, `1299.0`},
		{ld, `{css: script, regex: '"a":"(.*?)"', as: float, locale: de}`, `12.5`},
		{offers, `{css: meta, attr: content, as: float, locale: de}`, `12.5`},
		{offers, `{css: "meta::attr(data-price)", as: float, locale: de}`, `12.5`},
		{offers, `{xpath: //meta/@content, as: float, locale: de}`, `12.5`},
		{offers, `{css: meta, attr: title, as: float, locale: de}`, `12500.0`},
		{offers, `{css: div, as: float, locale: de}`, `12500.0`},

		{``, `{css: p, as: float, default: "1250.5", locale: de}`, `1250.5`},
		{``, `{css: p, as: float, default: 0}`, `0.0`},
		{``, `{css: p, as: int, all: true, default: ["1", 2]}`, `[1,2]`},
		{``, `{css: p, as: bool, default: "no"}`, `false`},
		{``, `{css: p, as: text, default: 0}`, `"0"`},
		{``, `{css: p, as: date, format: unix, default: 2026/3/4}`, `"2026-03-04"`},
		{``, `{css: p, as: int, default: null}`, `null`},

		{`<img src=blank.gif data-original=/a.png>`, image, `"http://h.test/a.png"`},
		{`<img src="data:image/gif;base64,R0lG" data-src=/a.png>`, image, `"http://h.test/a.png"`},
		{`<img src=/spacer.gif srcset="/w_1,h_1/a.png 100w, /w_9,h_9/a.png 900w">`, image, `"http://h.test/w_9,h_9/a.png"`},
		{`<img data-srcset="/a.png, /b.png 2x">`, image, `"http://h.test/b.png"`},
		{`<img src=/a.png srcset="/b.png 2x" data-lazy=true>`, image, `"http://h.test/a.png"`},
		{`<img src=/grey-shirt.png>`, image, `"http://h.test/grey-shirt.png"`},
		{`<img src="data:image/gif;base64,R0lG">`, image, `null`},
		{`<img src=blank.gif data-src=/a.png>`, `{css: img, attr: src, as: url}`, `"http://h.test/dir/blank.gif"`},
	} {
		out, err := parse(t, "{items: [{type: t, fields: {f: "+c[1]+"}}]}", asHTML, "<div>"+c[0]+"</div>")
		if got := dataOf(out.Items); err != nil || got != `{"f":`+c[2]+"}" {
			t.Errorf("%s on %s gives %s, want %s (%v)", c[1], c[0], got, c[2], err)
		}
	}
}

func TestDefaultOfAnotherTypeIsAMistake(t *testing.T) {
	for field, want := range map[string]string{
		`as: float, default: unknown`: `the default "unknown" is not of the type float`,
		`as: int, default: 1.5`:       `it is not a whole number`,
		`as: date, default: soon`:     `is not of the type date`,
		`as: url, default: none`:      `give an absolute`,
		`as: int, default: [1]`:       `a list`,
	} {
		_, err := spider.Parse([]byte("start: h.test\nparsers: {p: {items: [{type: t, fields: {f: {css: p, "+field+"}}}]}}"), spider.Options{File: "test.yaml"})
		wantError(t, err, want)
	}
}

package spider_test

import (
	"encoding/json"
	"testing"
)

// A condition that always holds takes a rule off the fast path.
func TestPlainRulesGiveTheRequestsThatOthersDo(t *testing.T) {
	const page = `<base href="/docs/"><a href=" a ">1</a><a href="a#part">2</a><a href="b?x=1&amp;y=2">3</a><a href="">4</a><a>/text</a>
		<a href="mailto:a@b">5</a><a href="http://[bad">6</a><a href="#/route">7</a><img data-src="/lazy.png" src="blank.gif">
		<iframe src="//other.test/frame"></iframe><svg><a xlink:href="drawn"/></svg><p>/plain</p>`
	for _, rule := range []string{
		`css: "a, img, iframe"`, `css: "a::attr(href)"`, `css: "a, p::text"`, `xpath: //a/@href`, `pattern: "docs/[ab]"`,
		`css: a, render: true, priority: 3`, `css: a, method: POST`, `css: a, pattern: route, render: true`,
	} {
		var got [2][]byte
		for i, condition := range []string{"", ", if: {value: true}"} {
			out, err := parse(t, "{follow: [{"+rule+condition+"}]}", asHTML, page)
			if err != nil || len(out.Requests) == 0 {
				t.Fatalf("%s%s: %d requests, %v", rule, condition, len(out.Requests), err)
			}
			got[i], _ = json.Marshal(out.Requests)
		}
		if string(got[0]) != string(got[1]) {
			t.Errorf("%s gives\n%s\nand with a condition\n%s", rule, got[0], got[1])
		}
	}
}

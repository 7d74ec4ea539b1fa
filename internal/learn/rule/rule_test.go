package rule_test

import (
	"regexp"
	"testing"

	"github.com/trawl/trawl/internal/learn/learntest"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
)

func TestTextFromAPageStaysText(t *testing.T) {
	for _, text := range []string{"${env:HOME}", "$${x}", "it's", `"a": [b], {c} #d`, "null", "1e3", "*alias", "a\x1b[2Jb", "年龄\u202e"} {
		p := learntest.Page(t, "https://shop.example/", `<p title="x">other</p><p>`+text+`</p>`)
		// QuoteMeta would hide a "${" from the spider, so the second part of the regex has it as it is.
		field := rule.Field{{CSS: "p", Regex: "^" + regexp.QuoteMeta(text) + "$|never${env:HOME}"}}
		values, err := page.Read([]page.Scope{p.Whole()}, []rule.Field{field})
		if err != nil || values[0][0] != text {
			t.Errorf("%s gives %q, %v", field, values, err)
		}
	}
}

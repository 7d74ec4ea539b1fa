package dom

import (
	"errors"
	"testing"

	"github.com/trawl/trawl/internal/limits/work"
)

func TestIsAbsoluteXPath(t *testing.T) {
	for want, sources := range map[bool][]string{
		true: {
			"//h1", "/html/body//div/@id", "(//a)[last()]", "count(//tr) div 2", "//*[@id = 'a]' and ./b]/text()", "//h1 | //h2",
			"normalize-space(//div/*)", `concat(//a, "-", //b/..)`, "//a/following-sibling::div", "//a != 1", "'x'",
		},
		false: {
			".", "td", "./td", "../td", "@id", "*", ".//h1", "//h1 | td", "concat(//h1, td)", "string()", "text()", "position()", "(td)[1]",
			"//a or b", "//a * b", "//a[1] - b", "//a = .", "//div div div", "lang('en')", "ancestor::table//th", "//a >= b", "2 + name()", "-td", "名",
		},
	} {
		for _, source := range sources {
			if IsAbsoluteXPath(source) != want {
				t.Errorf("%s: want %v", source, want)
			}
		}
	}
}

func TestMeterStopsTreeBuilding(t *testing.T) {
	stop := errors.New("stop")
	meter := new(work.Meter)
	meter.Fail(stop)
	if _, err := (Parser{Meter: meter}).ParseFragment([]byte("<p>x")); !errors.Is(err, stop) {
		t.Errorf("got %v", err)
	}
}

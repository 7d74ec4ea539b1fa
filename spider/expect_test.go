package spider_test

import (
	"fmt"
	"testing"

	"github.com/trawl/trawl"
)

func TestExpectations(t *testing.T) {
	s := load(t, `
start: h.test
parsers: {p: {items: {type: t, each: li, fields: {price: {css: .price, default: 0}}}}}
expect: {t: {min: 5, filled: {price: 90%}, max_drop: 0.2}}`).Spider
	// run has a page with an item for each price, and then one for each blank.
	run := func(s *trawl.Spider, prices, blanks int) trawl.Yield {
		var out trawl.Output
		for i := range prices + blanks + 1 {
			body := "<li><b class=price>1</b>"
			if i == prices+blanks {
				body = "<p>"
			} else if i >= prices {
				body = "<li>"
			}
			if err := s.Parsers["p"].Parse(t.Context(), &trawl.Response{URL: fmt.Sprint("http://h.test/", i), Status: 200, Body: []byte(body)}, &out); err != nil {
				t.Fatal(err)
			}
		}
		return trawl.Yield{Items: map[string]int64{"t": int64(len(out.Items))}, Counters: out.Counters}
	}
	good := run(s, 9, 1)
	if err := s.Check(good, nil); err != nil {
		t.Error(err)
	}
	if err := s.Check(run(s, 8, 0), &good); err != nil {
		t.Error(err)
	}
	wantError(t, s.Check(run(s, 4, 6), &good),
		"the field t.price (.price) is filled in 40% of 10 items, but 90% is expected; the last published run had 90%; it is empty on http://h.test/4")
	wantError(t, s.Check(run(s, 7, 0), &good), "dropped by 30% to 7, and max_drop is 20%; the last published run had 10", "each li", "http://h.test/7")
	wantError(t, s.Check(run(s, 4, 0), nil), "expected at least 5 items of type t but found 4")

	s = load(t, "start: h.test\nparsers: {p: {items: {type: t, each: li, fields: {f: b}}}}").Spider
	wantError(t, s.Check(run(s, 0, 0), nil), `declares items but found none; the rule "p: item t, each li" matched nothing`)
	if err := load(t, "start: h.test\nparsers: {p: {follow: a}}").Spider.Check(trawl.Yield{}, nil); err != nil {
		t.Errorf("a spider without items: %v", err)
	}
}

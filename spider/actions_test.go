package spider

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/trawl/trawl"
)

func TestActionMistakes(t *testing.T) {
	for actions, want := range map[string]string{
		`[scroll]`:                         `3:13: expected an action such as`,
		`[{scrol: end}]`:                   `3:14: unknown key "scrol" in an action; did you mean "scroll"?`,
		`[{scroll: bottom}]`:               `3:22: write scroll: end`,
		`[{click: a, press: Enter}]`:       `3:13: an action needs exactly one of`,
		`[{fill: input}]`:                  `3:13: fill needs the key "value"`,
		`[{click: a, value: b}]`:           `3:31: only fill has a value`,
		`[{press: enter}]`:                 `3:21: unknown key "enter"; did you mean "Enter"?`,
		`[{wait: 2}]`:                      `3:20: give the time a unit`,
		`[{wait: 1h}]`:                     `3:13: a wait is longer than 0s, and at most 5 minutes`,
		`[{click: a, repeat: 3}]`:          `3:32: repeat is true or false; for a number, write times: 3`,
		`[{click: a, max: 3}]`:             `3:13: max is for scroll`,
		`[{scroll: end, max: 0}]`:          `3:32: give a whole number from 1 to 10000`,
		`[{press: Tab, repeat: true}]`:     `3:13: only scroll and click can repeat`,
		`[{click: "a::text"}]`:             `3:21: a browser does not know this selector`,
		`[{click: "p:contains(x) a"}]`:     `3:21: a browser does not know this selector`,
		`[{click: //a}]`:                   `3:21: an action takes CSS`,
		`[{click: "a["}]`:                  `3:21: `,
		`[{click: "${env:KEY}"}]`:          `3:21: the secret`,
		`[{fill: a, value: "${nothing}"}]`: `3:30: undefined variable`,
	} {
		_, err := Parse([]byte("start:\n  url: h.test\n  actions: "+actions+"\nparsers: {p: {}}"), Options{})
		if err == nil || !strings.HasPrefix(err.Error(), "spider:"+want) {
			t.Errorf("%s: got %v, want %s", actions, err, want)
		}
	}
}

func TestActionsOfFollowRules(t *testing.T) {
	def, err := Parse([]byte(`
start:
  url: https://shop.example/#/search
  actions: [{fill: "#q", value: tea}, {press: Enter}, {scroll: end}, {click: button.more, repeat: true}]
parsers:
  list:
    follow:
      - a.next
      - {css: a.next, actions: []}
      - {css: a.shop, parser: shop, args: {name: {}}, actions: {fill: "#name", value: "${name}"}, capture: /api/}
  shop: {}`), Options{})
	if err != nil {
		t.Fatal(err)
	}
	start := def.Spider.Start[0]
	if start.URL != "https://shop.example/#/search" || !start.Render || len(start.Actions) != 4 {
		t.Fatalf("the start is %+v", start)
	}
	page := &trawl.Response{Request: &start, URL: start.URL, Body: []byte(`<html><a class=next href="#/2"></a><a class=shop href="#!/a">A</a><a class=shop href="#top">B</a>`)}
	var out trawl.Output
	if err := def.Spider.Parsers["list"].Parse(t.Context(), page, &out); err != nil {
		t.Fatal(err)
	}
	want := []trawl.Request{
		{URL: "https://shop.example/#/2", Actions: []trawl.Action{{Scroll: "end"}, {Click: "button.more", Repeat: true, Optional: true}}},
		{URL: "https://shop.example/#/2"},
		{URL: "https://shop.example/#!/a", Actions: []trawl.Action{{Fill: "#name", Value: "A"}}, Capture: "/api/"},
		{URL: "https://shop.example/", Actions: []trawl.Action{{Fill: "#name", Value: "B"}}, Capture: "/api/"},
	}
	var got []trawl.Request
	for _, req := range out.Requests {
		got = append(got, trawl.Request{URL: req.URL, Actions: req.Actions, Capture: req.Capture})
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestASecretIsFilledInOnlyOnItsOwnHosts(t *testing.T) {
	def, err := Parse([]byte(`
start: https://own.test/
parsers: {p: {follow: {css: a, args: {text: {}}, actions: {fill: input, value: "${env:KEY}+${text}"}}}}`),
		Options{Getenv: func(string) (string, bool) { return "hunter22", true }})
	if err != nil {
		t.Fatal(err)
	}
	page := &trawl.Response{Request: &def.Spider.Start[0], URL: "https://own.test/", Body: []byte(`<html><a href=/a>${env:KEY}</a><a href=//other.test/>x</a>`)}
	var out trawl.Output
	if err := def.Spider.Parsers["p"].Parse(t.Context(), page, &out); err != nil {
		t.Fatal(err)
	}
	var typed []string
	fetcher := def.Spider.Wrap(trawl.FetcherFunc(func(_ context.Context, req *trawl.Request) (*trawl.Response, error) {
		typed = append(typed, req.Actions[0].Value)
		return &trawl.Response{Status: http.StatusOK}, nil
	}))
	_, ownErr := fetcher.Fetch(t.Context(), &out.Requests[0])
	_, otherErr := fetcher.Fetch(t.Context(), &out.Requests[1])
	if ownErr != nil || !strings.Contains(fmt.Sprint(otherErr), "secret for another host") || fmt.Sprint(typed) != "[hunter22+${env:KEY}]" {
		t.Errorf("typed %q, with the errors %v and %v", typed, ownErr, otherErr)
	}
	if stored := fmt.Sprint(out.Requests); strings.Contains(stored, "hunter22") {
		t.Errorf("the secret would be stored: %s", stored)
	}
}

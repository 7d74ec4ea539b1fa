package spider_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/theory/jsonpath"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/work"
)

// parseWithin is parse as the engine does it, with a limit on CPU time unless that is 0.
func parseWithin(ctx context.Context, t *testing.T, cpu time.Duration, parser, contentType, body string) (trawl.Output, error) {
	t.Helper()
	s := load(t, "start: h.test\nparsers:\n  p: "+parser+"\n  q: {}").Spider
	page := &trawl.Response{URL: "http://h.test/", Status: 200, Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body)}
	var out trawl.Output
	err := work.Run(ctx, work.Options{CPUTime: cpu}, func(ctx context.Context) error { return trawl.Parse(ctx, s.Parsers["p"], page, &out) })
	return out, err
}

func wantLimit(t *testing.T, err error, reason string) {
	t.Helper()
	if limit, ok := errors.AsType[*work.LimitError](err); !ok || limit.Reason != reason {
		t.Errorf("got %v, want the limit %q", err, reason)
	}
}

func TestOutputIsLimitedWhileItIsBuilt(t *testing.T) {
	unclosed := strings.Repeat("<div class=post>"+strings.Repeat("x", 10_000), 400)
	for name, c := range map[string]struct{ parser, contentType, body, reason string }{
		"400 unclosed divs": {`{items: [{type: t, each: div.post, fields: {text: {as: pre}}}]}`, asHTML, unclosed, "output too large"},
		"in one field":      {`{items: [{type: t, fields: {text: {css: div.post, as: pre, all: true}}}]}`, asHTML, unclosed, "output too large"},
		"a cached value in one field": {
			`{items: [{type: t, fields: {posts: {css: div.post, all: true, fields: {page: {page: body, as: html}}}}}]}`, asHTML, unclosed, "output too large",
		},
		"in args":          {`{follow: [{css: div.post, url: /x, parser: q, args: {text: {as: pre}}}]}`, asHTML, unclosed, "output too large"},
		"1.8 million rows": {`{items: [{type: t, each: "$[*]", fields: {}}]}`, asJSON, "[" + strings.Repeat("{},", 1_800_000) + "{}]", "too many items"},
		"objects at once":  {`{items: [{type: t, fields: {all: "$"}}]}`, asJSON, "[" + strings.Repeat("{},", 1_800_000) + "{}]", "JSON too large"},
		"JSON values":      {`{items: [{type: t, fields: {first: "$[0]"}}]}`, asJSON, "[" + strings.Repeat("1,", 8_000_000) + "1]", "JSON too large"},
	} {
		t.Run(name, func(t *testing.T) {
			out, err := parseWithin(t.Context(), t, time.Hour, c.parser, c.contentType, c.body)
			wantLimit(t, err, c.reason)
			var size int
			for _, item := range out.Items {
				size += len(item.Data)
			}
			if size > 133<<20 || len(out.Items) > 500_001 || len(out.Requests) > 40 {
				t.Errorf("it went on to %d items of %d bytes, and %d requests", len(out.Items), size, len(out.Requests))
			}
		})
	}
}

// Each of these would take hours.
func TestCostlyExpressionsStop(t *testing.T) {
	deep := strings.Repeat("<div>", 400) + strings.Repeat("<p>x</p>", 5000)
	for name, c := range map[string]struct{ field, contentType, body string }{
		"CSS":      {`"div:has(div:has(div:has(div:has(div:has(b)))))"`, asHTML, deep},
		"XPath":    {`"//*[count(preceding::*[count(preceding::*[count(//*) > 0]) > 0]) < 0]"`, asHTML, deep},
		"JSONPath": {`{json: "$..*..*..*..*..*", regex: never}`, asJSON, strings.Repeat("[", 2000) + strings.Repeat("]", 2000)},
	} {
		parser := `{items: [{type: t, fields: {v: ` + c.field + `}}]}`
		t.Run(name+" at the limit", func(t *testing.T) {
			_, err := parseWithin(t.Context(), t, time.Millisecond, parser, c.contentType, c.body)
			wantLimit(t, err, "parsing too slow")
		})
		t.Run(name+" when cancelled", func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			if _, err := parseWithin(ctx, t, 0, parser, c.contentType, c.body); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// Evaluated for each of the rows, these fields would pass the limit on CPU time.
func TestPageLevelFieldsOfManyRows(t *testing.T) {
	const rows = 20_000
	body := `<h1>Title</h1><script id=s>{"shop": "S"}</script><table>` + strings.Repeat("<tr><td>cell</td></tr>", rows)
	out, err := parseWithin(t.Context(), t, 0, `{items: [{type: t, each: tr, if: //h1, fields: {
      cell: td, h: //h1, n: {xpath: count(//tr), as: int}, shop: {in: //script, json: $.shop},
      word: {page: body, as: markdown, regex: "Ti[a-z]+"}, box: {xpath: //body, fields: {h: h1, none: b}}}}]}`, asHTML, body)
	if err != nil || len(out.Items) != rows {
		t.Fatalf("%d items, %v", len(out.Items), err)
	}
	want := `{"cell":"cell","h":"Title","n":20000,"shop":"S","word":"Title","box":{"h":"Title","none":null}}`
	if got := string(out.Items[rows-1].Data); got != want {
		t.Errorf("got %s", got)
	}
	var nested int
	for name, n := range out.Counters {
		if strings.Contains(name, "t.box.") && n == rows {
			nested++
		}
	}
	if nested != 2 {
		t.Errorf("nested fields are not counted for each row: %v", out.Counters)
	}
}

func TestAbsoluteXPathInRowsOfTheirOwnTrees(t *testing.T) {
	out, err := parse(t, `{items: [{type: t, each: {in: "$[*]", css: p}, fields: {h: //h1}}]}`, asJSON, `["<h1>a</h1><p>", "<h1>b</h1><p>"]`)
	if got := dataOf(out.Items); err != nil || got != `{"h":"a"} {"h":"b"}` {
		t.Errorf("got %s, %v", got, err)
	}
}

// The library is the reference, for small JSON and for JSON that is decoded in parts.
func TestJSONPathAgreesWithTheLibrary(t *testing.T) {
	for _, space := range []string{"", strings.Repeat(" ", 1<<20)} {
		text := `{"n": 2, "e": [], "z\"]": {"": 1}, "n": 3, "a": [{"n": 1, "s": "x,\\"}, null, [4, [5, 6], {` + space + `}], {"n": 3, "a": [7, 8, 9]}, "t"]}`
		var document any
		if err := json.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		for _, query := range []string{
			"$.*", "$..*", "$..*..*", "$..n", "$.a[*].n", "$..[0]", "$..[-1]", "$..[::2]", "$..[::-2]", "$..[1:-1]", "$..[0,0,'n']", "$..['']",
			"$.a[?@.n > 1]", "$..[?@.n == $.n].a[*]", "$.a[3,0].n", "$.a[::-1]", "$.a[2][1:]", "$.none[*]",
		} {
			found := jsonpath.MustParse(query).SelectLocated(document)
			if strings.ContainsAny(query, "*?") || strings.Contains(query, "..") {
				found.Sort()
			}
			values := []any{}
			for value := range found.Nodes() {
				if value != nil {
					values = append(values, value)
				}
			}
			want, _ := json.Marshal(map[string]any{"v": values})
			out, err := parse(t, fmt.Sprintf(`{items: [{type: t, fields: {v: {json: %q, all: true}}}]}`, query), asJSON, text)
			if got := dataOf(out.Items); err != nil || got != string(want) {
				t.Errorf("%s in %d bytes: got %.300s, %v; want %s", query, len(text), got, err, want)
			}
		}
	}
}

func TestLargeJSON(t *testing.T) {
	body := `{"total": 3, "rows": [` + strings.Repeat(`{"id": 1, "pad": "`+strings.Repeat("x", 1000)+`"},`, 2000) + `null]}`
	for _, each := range []string{`$.rows`, `"$.rows[*]"`, `{json: $.rows, as: json}`} {
		out, err := parse(t, `{items: [{type: t, each: `+each+`, fields: {id: $.id, total: {in: {page: body}, json: $.total}}}]}`, asJSON, body)
		if err != nil || len(out.Items) != 2000 || string(out.Items[1999].Data) != `{"id":1,"total":3}` {
			t.Errorf("each %s: %d items, %v", each, len(out.Items), err)
		}
	}
	_, err := parse(t, `{items: [{type: t, fields: {total: $.total}}]}`, asJSON, body[:len(body)-1])
	wantError(t, err, "bad JSON", "unexpected end")
}

package spider_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/spider"
)

// BenchmarkListPage reads ordinary pages of 50 rows.
func BenchmarkListPage(b *testing.B) {
	var html, json strings.Builder
	for i := range 50 {
		fmt.Fprintf(&html, `<li class="row"><h2><a href="/p/%d">Product %d</a></h2><span class="price">$%d.99</span><p>Some <b>words</b> about it</p></li>`, i, i, i)
		fmt.Fprintf(&json, `{"name": "Product %d", "price": %d.99, "tags": ["a", "b"]},`, i, i)
	}
	for _, c := range []struct{ name, parser, contentType, body string }{
		{"css", `{items: [{type: t, each: li.row, fields: {name: h2 a, price: {css: .price, as: float}, text: p}}], follow: [h2 a]}`, asHTML, html.String()},
		{"xpath", `{items: [{type: t, each: //li, fields: {name: ./h2/a, price: "./span[@class='price']"}}]}`, asHTML, html.String()},
		{"json", `{items: [{type: t, each: "$.rows[*]", fields: {name: $.name, price: $.price, tags: $.tags}}]}`, asJSON, `{"rows": [` + json.String() + `null]}`},
		{"markdown", `{items: [{type: t, fields: {text: {as: markdown}}}]}`, asHTML, html.String()},
	} {
		b.Run(c.name, func(b *testing.B) {
			def, err := spider.Parse([]byte("start: h.test\nparsers:\n  p: "+c.parser), spider.Options{})
			if err != nil {
				b.Fatal(err)
			}
			body, header := []byte(c.body), http.Header{"Content-Type": {c.contentType}}
			b.ReportAllocs()
			for b.Loop() {
				page := &trawl.Response{URL: "http://h.test/", Status: 200, Header: header, Body: body}
				var out trawl.Output
				if err := def.Spider.Parsers["p"].Parse(context.Background(), page, &out); err != nil || len(out.Items) == 0 {
					b.Fatal(err)
				}
			}
		})
	}
}

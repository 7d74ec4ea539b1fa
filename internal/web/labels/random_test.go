package labels

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/web/dom"
)

// Any node may be the root: a row of "each", or a text node that an XPath selected.
func TestAValueIsAlwaysAPartOfItsRootsText(t *testing.T) {
	parts := strings.Split("<p>,</p>,<b>,</b>,<span class=k>,</span>,<br>,<a>,</a>,<ul>,<li>,<dl>,<dt>,<dd>,<table>,<thead>,<tr>,<td>,<th>,</table>,<input>,<img>,"+
		"<div>,</div>,<pre>,Age,年龄,年,Big,x,1,28岁,:,:,：, , ,　,\n,\u200b,/,|,】,é", ",")
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var markup strings.Builder
		for range random.IntN(24) {
			markup.WriteString(parts[random.IntN(len(parts))])
		}
		page, err := dom.Parse([]byte(markup.String()))
		if err != nil {
			t.Fatal(err)
		}
		for n := range page.Unwrap().Descendants() {
			root := dom.Wrap(n)
			for _, p := range Read(root, Known{"age": true, "年龄": true}, nil) {
				if value := p.Value().Text(); !utf8.ValidString(p.Label+value) || !strings.Contains(root.Text(), value) {
					t.Fatalf("in %q: %q = %q", markup.String(), p.Label, value)
				}
			}
		}
	}
}

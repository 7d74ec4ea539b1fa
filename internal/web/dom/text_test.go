package dom

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/trawl/trawl/internal/testing/testserver"
)

// Elements that a browser hides, or whose content it replaces, are left out: their
// text is kept, which innerText does not do.
const shownElements = `a abbr acronym address article aside b bdi bdo big blockquote button center cite code data dd del dfn dir div dl dt em
fieldset figcaption figure font footer form h1 h2 h3 h4 h5 h6 header hgroup i ins kbd label legend li listing main mark menu nav nobr ol
output p pre q s samp search section small span strike strong sub summary sup time tt u ul var xmp my-element`

func TestTextSeparatesWordsAsChromiumDoes(t *testing.T) {
	cases := []string{
		`a<br>b<hr>c<wbr>d<img>e<input>f`,
		`a<table><caption>b</caption><thead><tr><th>c</th><th>d</th><tbody><tr><td>e</td><td>f</td><tr><td>g</td></table>h`,
		`a<details open><summary>b</summary>c</details>d<dialog open>e</dialog>f`,
		`a<select><optgroup><option>b</option><option>c</option></optgroup></select>d`,
		`a<span><div>b</div></span>c<div></div>d`,
		`a<script>;</script>b<style></style>c<!-- -->d`,
		`<ruby>漢<rt>かん</rt></ruby>字`,
		`a<svg><text>b<tspan>c</tspan></text><text>d</text></svg>e`,
	}
	for name := range strings.FieldsSeq(shownElements) {
		cases = append(cases, fmt.Sprintf("a<%[1]s>b</%[1]s><%[1]s>c</%[1]s>d", name))
	}
	page := `<!doctype html><meta charset=utf-8><div class=case>` + strings.Join(cases, `</div><div class=case>`) + `</div>`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(page)) }))
	defer server.Close()

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testserver.Chromium(t)), chromedp.NoSandbox,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	if err := chromedp.Do(ctx, chromedp.Navigate(server.URL)); err != nil {
		t.Fatal(err)
	}
	const script = `Array.from(document.querySelectorAll(".case"), e => e.innerText.trim().replace(/\s+/g, " "))`
	want, err := chromedp.Run(ctx, chromedp.Evaluate[[]string](script))
	if err != nil || len(want) != len(cases) {
		t.Fatalf("Chromium gave %d texts for %d cases: %v", len(want), len(cases), err)
	}
	for i, markup := range cases {
		root, err := Parse([]byte(`<!doctype html><div>` + markup + `</div>`))
		if err != nil {
			t.Fatal(err)
		}
		if got := root.Text(); got != want[i] {
			t.Errorf("%s gives %q, and %q in Chromium", markup, got, want[i])
		}
	}
}

//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/trawl/trawl/internal/testing/testsite"
)

// framed is the document in which the builder shows a crawled page.
const framed = `document.querySelector("iframe").contentDocument`

func TestDashboardBuilder(t *testing.T) {
	inEachDeployment(t, func(*shell) ([]string, func(deployment)) {
		return []string{"--allow-private"}, func(d deployment) {
			d.click("#build")
			aCrawledPageIsInert(d)
			buildingASpider(d)
		}
	})
}

// openSite waits until the builder shows a page with a text.
func (d deployment) openSite(url, text string) {
	d.t.Helper()
	d.fill("url", url)
	d.click("#open")
	d.showsPageWith(text)
}

func (d deployment) showsPageWith(text string) {
	d.t.Helper()
	d.finds(".pane.shown:not([aria-busy=true])", fmt.Sprintf("%s.body.innerText.includes(%q)", framed, text))
}

// pointAt clicks an element of the crawled page with the mouse.
func (d deployment) pointAt(selector string) {
	d.t.Helper()
	d.do(chromedp.MouseClickXY(d.centre(fmt.Sprintf("%s.querySelector(%q)", framed, selector))))
}

// hostilePage tries each way to run a script, load something or leave. SITE is its own site, and API the dashboard's.
const hostilePage = `<!doctype html><html onclick="top.fault('html')"><base href="SITE/" target="_top">
<meta http-equiv="refresh" content="0; url=/refresh"><link rel="stylesheet" href="/sheet.css">
<link rel="prefetch" href="/prefetch"><link rel="preconnect" href="SITE"><link rel="icon" href="/icon">
<style>@import "SITE/import.css"; body { background: url(SITE/background) } h1 { background: url(API/v1/jobs?stolen) }
@font-face { font-family: f; src: url(SITE/font) } p { font-family: f; cursor: url(SITE/cursor), auto }</style>
<script>top.fault("inline")</script><script src="/script.js"></script>
<body onload="top.fault('load')" background="SITE/body"><h1 style="border-image: url(SITE/border)">Hostile</h1><p>Text</p>
<div hidden><div style="display: none">Folded</div></div>
<img src="/image" srcset="/srcset 2x" onerror="top.fault('image')"><img src="API/v1/jobs?stolen"><input type="image" src="/input">
<video src="/video" poster="/poster" autoplay></video><object data="/object"></object><embed src="/embed">
<iframe src="/frame"></iframe><iframe srcdoc="<script>top.fault('srcdoc')</script>"></iframe>
<svg onload="top.fault('svg')"><image href="/svg"/><script>top.fault("svg script")</script></svg>
<math><mtext><table><mglyph><style><img src=/mutation onerror="top.fault('mutation')"></style></table></mtext></math>
<noscript><img src="/noscript"></noscript><table background="SITE/table"><tr><td>Cell</table>
<a id="script" href="javascript:top.fault('link')">Script</a> <a id="away" href="/away" ping="/ping">Away</a>
<form action="API/v1/session" method="post"><input id="append" name="body" autofocus onfocus="top.fault('focus')"><button id="send">Send</button></form>`

func aCrawledPageIsInert(d deployment) {
	routes := testsite.Routes{"/sheet.css": testsite.Body("text/css", "h1 { color: rgb(1, 2, 3) } td { background: url(/from-sheet) }")}
	site := testsite.Serve(d.t, routes)
	routes["/"] = testsite.Body("text/html", strings.NewReplacer("SITE", site.URL, "API", d.api.URL).Replace(hostilePage))
	d.openSite(site.URL, "Hostile")
	d.finds("iframe", `getComputedStyle(`+framed+`.querySelector("h1")).color === "rgb(1, 2, 3)"`) // the server fetched the sheet
	d.click("#styles")
	d.showsPageWith("Folded")
	d.click("#styles")
	d.finds("iframe", `!`+framed+`.body.innerText.includes("Folded")`)
	for _, target := range []string{"#script", "#away", "#send", "h1"} {
		d.pointAt(target)
	}
	d.finds(".picks li:last-child [name=value]", `e.value === "Hostile"`)
	if left := d.eval(framed + `.querySelectorAll("script, iframe, object, embed, video, svg, form, link, base, meta, [href], [srcset], [src]:not([src^='data:'])").length`); left != "0" {
		d.t.Errorf("%s active elements are in the page", left)
	}

	// The frame would stop them even if the server let them through.
	d.eval(`(inner => {
		const add = (tag, attributes) => Object.entries(attributes).reduce((e, pair) => (e.setAttribute(...pair), e), inner.body.appendChild(inner.createElement(tag)));
		window.blocked = 0;
		for (const src of ["` + site.URL + `/smuggled", "` + d.api.URL + `/v1/jobs?stolen"]) add("img", {src}).addEventListener("error", () => blocked++);
		try {
			add("button", {onclick: "top.fault('handler')"}).click();
			inner.body.append(Object.assign(inner.createElement("script"), {textContent: "top.fault('script')"}));
		} catch {} // refusing the text is as good as not running it
	})(` + framed + `)`)
	d.finds("body", "blocked === 2")

	for _, hit := range site.Hits() {
		if !strings.HasPrefix(hit.Header.Get("User-Agent"), "trawl/") || !slices.Contains([]string{"/", "/robots.txt", "/sheet.css", "/away"}, hit.Target) {
			d.t.Errorf("%s was requested by %s", hit.Target, hit.Header.Get("User-Agent"))
		}
	}
	if d.stolen.Load() {
		d.t.Error("the page made a request to the API")
	}
	if place := d.eval("location.hash + " + framed + ".URL"); place != "#/build"+d.api.URL+"/static/frame.html" {
		d.t.Errorf("the page has navigated: %s", place)
	}
	d.hadNoFaults()
}

func buildingASpider(d deployment) {
	shop := newTeaShop(d.t, 5)
	cell := func(label string) string { return fmt.Sprintf(`.samples [aria-label=%q]`, label) }
	d.fill("url", shop.URL)
	d.click("#open")
	d.sees("dialog", "fields that you have picked are removed")
	d.click("dialog .danger")
	d.showsPageWith("All teas")
	d.lacks(".picks li")

	// A value in a list gives every row.
	d.pointAt("li:nth-child(2) .origin")
	d.shows("field", "origin")
	d.finds(cell("origin of item 5"), `e.value === "Garden 55"`)

	// A correction that the page does not have is reported, and can be undone.
	d.finds(cell("origin of item 4"), `e.value = "Atlantis", e.dispatchEvent(new Event("change")), true`)
	d.sees(".remark", "Left out")
	d.click("#undo")
	d.finds(cell("origin of item 4"), `e.value === "Garden 54"`)

	// An edit in the table teaches the spider.
	d.finds(".picks [name=value]", `e.value === "Garden 52"`)
	d.finds(cell("origin of item 2"), `e.value = "52", e.dispatchEvent(new Event("change")), true`)
	d.finds(cell("origin of item 5"), `e.value === "55"`)

	// Values on the item's own page join it.
	d.click(".viewer [value=follow]")
	d.pointAt("li:nth-child(2) a")
	d.showsPageWith("$102.50")
	d.pointAt("h1")
	d.pointAt(".price")
	d.finds("[name=spider]", `/name: h1/.test(e.value)`) // where it was clicked, although the list has it too
	d.finds(".samples", `[...e.rows].some(row => [...row.querySelectorAll("input")].map(input => input.value).join().startsWith("54,Tea 4,104.5"))`)
	d.looksRight()

	// An edit of the spider updates the table, and survives a reload.
	spider := d.eval(`document.querySelector("[name=spider]").value`)
	d.fill("spider", strings.ReplaceAll(spider, "price:", "dollars:"))
	d.sees(".samples", "dollars")
	d.do(chromedp.Reload())
	d.sees(".samples", "dollars")
	d.showsPageWith("$102.50")
	d.sees("#relearn", "")

	d.fill("name", "built")
	d.click("#start")
	d.sees("h1 .badge", "finished")
	d.sees("[data-tile=Items] strong", "5")
	d.sees("#panel-items", "104.5")
}

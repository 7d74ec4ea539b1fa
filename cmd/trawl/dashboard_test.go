//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestDashboard(t *testing.T) {
	t.Parallel()
	v, sh, site := newVisitor(t), newShell(t), apitest.HeldSite(t, 30)
	sh.env = []string{"TRAWL_TOKEN=sesame"}
	args := []string{"--allow-private", "--listen", testserver.FreeAddr(t)}
	s := sh.serve(args...)
	v.do(chromedp.Navigate(s.URL))

	// It asks for the token.
	v.fill("token", "wrong")
	v.click("button[type=submit]")
	v.sees(".error", "not the token")
	v.fill("token", "sesame")
	v.click("button[type=submit]")
	v.sees("h1", "No jobs yet")

	// A job is created, started and paused.
	v.click("#new")
	v.fill("urls", site.Start)
	v.fill("name", "a")
	v.click("summary")
	v.fill("delay", "soon")
	v.click("#create")
	v.sees(".error", "Delay per host: give a time")
	v.sees("[name=delay][aria-invalid]", "")
	v.fill("delay", "0")
	v.click("#create")
	v.sees("h1 .badge", "created")
	v.click("#start")
	v.sees(".hosts", strings.TrimPrefix(site.URL, "http://"))
	v.sees("#panel-items", site.Start)
	v.click("#pause")
	v.sees("h1 .badge", "paused")

	// The page outlives the server, and so does the job.
	s.kill()
	v.sees("#link", "Reconnecting")
	site.Release()
	s = sh.serve(args...)
	v.sees("body:not(.stale) h1 .badge", "paused")
	v.click("#limits")
	v.fill("timeout", "2m")
	v.click("dialog .primary")
	v.sees("body:not(:has(dialog[open]))", "")
	v.click("#resume")
	v.sees("h1 .badge", "finished")
	v.sees("[data-tile=Items]", "30")
	v.sees(".chart", "")
	v.sees(".pager", "1–20 of 30")
	const shownURLs = `[...document.querySelectorAll("#panel-items a.url")].map(a => a.href)`
	urls := v.eval(shownURLs)
	v.click("#next")
	v.sees(".pager", "21–30 of 30")
	site.HasEachOnce(t, strings.Split(urls+","+v.eval(shownURLs), ","))
	v.click("#tab-log")
	v.sees(".log", "finished")
	v.click("#schedule")
	v.click("dialog .primary")
	v.sees("[aria-label=Schedule]", "02:00")
	if text := s.Do(200, "GET /v1/jobs/a/details", "").Text; !strings.Contains(text, `"timeout":"2m0s"`) {
		t.Errorf("the limit was not set: %s", text)
	}

	// A spider's mistakes are shown by line, and what it crawls stays text.
	const markup = `<img src=x onerror="fault('ran')">`
	hostile := testsite.Serve(t, testsite.Routes{"/": testsite.Page(markup, "/denied", "javascript:fault('link')"), "/denied": testsite.Status(403)})
	spider := "name: b\nstart: [" + hostile.URL + "]\nlimits: {delay: 0s}\nparsers:\n  p:\n    follow: [{css: a}]\n" +
		"    items: [{type: t, fields: {title: title, heading: h1, link: {css: 'a + a', attr: href}}}]\n"
	v.click("#new")
	v.click("#tab-spider")
	v.fill("spider", strings.Replace(spider, "fields", "feilds", 1))
	v.sees(".verdict", "Line 7")
	v.sees(".gutter .wrong", "7")
	v.fill("spider", spider)
	v.click("#start")
	v.sees("#panel-items", markup)
	v.sees("#panel-items", "javascript:")
	v.sees("[aria-label=Fields] li:first-child", "0%")
	v.sees("[aria-label='Failures and skips']", "HTTP 403")
	v.click("[aria-label='Failures and skips'] button")
	v.click("#panel-pages tbody button")
	v.sees("dialog .trail", hostile.URL+"/denied")
	v.click("dialog button")
	if n := v.eval(`document.querySelectorAll("main img, a[href^=javascript]").length`); n != "0" {
		t.Errorf("crawled text became %s elements", n)
	}

	// It fits a telephone.
	v.do(chromedp.EmulateViewport(360, 740))
	const fits = "innerWidth == 360 && e.scrollWidth <= innerWidth"
	v.finds("html", fits)
	v.click("#delete")
	v.click("dialog .danger")
	v.sees(".jobs tbody:only-of-type [data-label='Next run']", "02:00")
	v.finds("html", fits)

	v.hadNoFaults()
	if foreign := v.eval(`performance.getEntriesByType("resource").map(e => e.name).filter(url => !url.startsWith(origin))`); foreign != "" {
		t.Errorf("it loaded %s", foreign)
	}
	v.click("#sign-out")
	v.sees("h1", "Sign in")
	v.do(chromedp.Navigate(s.URL + "/v1/jobs"))
	v.sees("body", "the token is missing")
}

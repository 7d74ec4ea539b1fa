//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// visitor uses the dashboard in Chromium.
type visitor struct {
	t   *testing.T
	ctx context.Context
}

func newVisitor(t *testing.T) visitor {
	dir := testserver.Dir(t)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testserver.Chromium(t)), chromedp.UserDataDir(dir), chromedp.Env("TMPDIR="+dir), chromedp.StartTimeout(2*time.Minute),
		chromedp.WindowSize(1280, 1400), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return visitor{t, ctx}
}

func (v visitor) do(steps ...chromedp.Action[chromedp.Void]) {
	v.t.Helper()
	if err := chromedp.Do(v.ctx, steps...); err != nil {
		v.t.Fatal(err)
	}
}

func (v visitor) eval(expression string) string {
	v.t.Helper()
	text, err := chromedp.Run(v.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		v.t.Fatal(err)
	}
	return text
}

// sees waits for an element that shows a text.
func (v visitor) sees(selector, text string) {
	v.t.Helper()
	v.finds(selector, fmt.Sprintf("e.innerText.includes(%q)", text))
}

// finds waits for a visible element e of which an expression is true.
func (v visitor) finds(selector, expression string) {
	v.t.Helper()
	found := fmt.Sprintf(`[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && (%s))`, selector, expression)
	for deadline := time.Now().Add(3 * time.Minute); v.eval(found) != "true"; time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			v.t.Fatalf("no %s with %s at %s:\n%s", selector, expression, v.eval("location.hash"), v.eval("document.body.innerText"))
		}
	}
}

// click finds and clicks in one step, since a live page may move under a pointer.
func (v visitor) click(selector string) {
	v.t.Helper()
	v.finds(selector+":not(:disabled)", "e.click(), true")
}

func (v visitor) fill(name, text string) {
	v.t.Helper()
	v.finds("[name="+name+"]", fmt.Sprintf(`e.focus(), e.select(), document.execCommand("insertText", false, %q), true`, text))
}

func TestDashboard(t *testing.T) {
	t.Parallel()
	v, sh, site := newVisitor(t), newShell(t), apitest.HeldSite(t, 30)
	sh.env = []string{"TRAWL_TOKEN=sesame"}
	args := []string{"--allow-private", "--listen", testserver.FreeAddr(t)}
	s := sh.serve(args...)
	v.do(chromedp.Navigate(s.URL))
	v.eval(`window.faults = [], ["error", "unhandledrejection", "securitypolicyviolation"].forEach(name =>
		addEventListener(name, e => faults.push(e.message ?? e.reason ?? e.violatedDirective)))`)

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
	v.sees(".error", "limits.delay")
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
	const markup = `<img src=x onerror="faults.push('ran')">`
	hostile := testsite.Serve(t, testsite.Routes{"/": testsite.Page(markup, "/denied", "javascript:faults.push('link')"), "/denied": testsite.Status(403)})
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
	v.sees(".jobs tbody tr:only-child", "next in")
	v.finds("html", fits)

	if faults := v.eval("faults"); faults != "" {
		t.Errorf("the page had faults: %s", faults)
	}
	if foreign := v.eval(`performance.getEntriesByType("resource").map(e => e.name).filter(url => !url.startsWith(origin))`); foreign != "" {
		t.Errorf("it loaded %s", foreign)
	}
	v.click("#sign-out")
	v.sees("h1", "Sign in")
	v.do(chromedp.Navigate(s.URL + "/v1/jobs"))
	v.sees("body", "the token is missing")
}

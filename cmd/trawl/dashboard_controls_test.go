//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestDashboardControls(t *testing.T) {
	inEachDeployment(t, func(sh *shell) ([]string, func(deployment)) {
		shop := newTeaShop(sh.T, 3)
		sh.write("own.yaml", shop.spider("own", "schedule: {cron: '0 2 1 1 *'}\n"))
		return []string{"--allow-private", "own.yaml"}, func(d deployment) {
			limitsOfAFileJob(d, shop)
			deletingAFileJob(d)
			aDelaySetByMistake(d)
			failedPages(d)
			retryAfterAStop(d)
			theSameJobTwice(d)
			theEndOfASession(d)
		}
	})
}

func (d deployment) setLimit(name, value string) {
	d.t.Helper()
	d.click("#limits")
	d.fill(name, value)
	d.click("dialog .primary")
	d.lacks("dialog")
}

func limitsOfAFileJob(d deployment, shop *teaShop) {
	d.open("jobs/own")
	d.setLimit("max_pages", "3")
	d.setLimit("max_body", "1MiB")
	for range 2 {
		if got := d.run("own", "finished"); got.Counts.Done != 3 {
			d.t.Errorf("run %d did not have the limit: %+v", got.Run, got.Counts)
		}
	}
	d.sees(".title", "Run 2")
	d.click("#limits")
	d.shows("max_body", "1MiB")
	d.fill("concurrency", "500")
	d.click("dialog .primary")
	d.sees("dialog .error", "Concurrency: this server allows a job at most 64")
	d.click("dialog [type=button]")

	// The later edit wins.
	d.sh.write("own.yaml", strings.Replace(shop.spider("own", "schedule: {cron: '0 2 1 1 *'}\n"), "retries: 0", "max_pages: 2", 1))
	if got := d.run("own", "finished"); got.Counts.Done != 2 {
		d.t.Errorf("the file's new limit did not apply: %+v", got.Counts)
	}
}

func deletingAFileJob(d deployment) {
	d.click("#delete")
	d.sees("dialog", "Start the server without that file")
	d.lacks("dialog .danger")
	d.api.Do(409, "DELETE /v1/jobs/own", "").Problem()
	d.open("")
	d.sees("[data-job=own] [data-label='Next run']", "Jan")
}

func aDelaySetByMistake(d deployment) {
	shop := newTeaShop(d.t, 3)
	d.api.Create(spiderJob(shop.spider("slow", ""), `"limits":{"delay":"10m"}`))
	d.api.Until("slow", "the first request", func(engine.Status) bool { return len(shop.Hits()) > 0 })
	d.open("jobs/slow")

	// The second click of a double click finds Resume under the pointer.
	d.sees("#pause", "")
	x, y := d.centre(`document.getElementById("pause")`)
	d.do(chromedp.MouseClickXY(x, y))
	d.finds("#resume", "e === document.activeElement")
	x, y = d.centre(`document.getElementById("resume")`)
	d.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	d.setLimit("timeout", "1m") // a resume would have arrived before this
	if state := d.api.Status("slow").State; state != "paused" {
		d.t.Errorf("after a double click on Pause the job is %s", state)
	}

	// What failed while the network was down is not reported for ever.
	d.down.Store(true)
	d.click("#resume")
	d.sees(".banner", "cannot be reached")
	d.down.Store(false)
	d.lacks(".banner")

	d.click("#resume")
	d.sees("h1 .badge", "running")
	d.setLimit("delay", "1ms")
	d.sees("h1 .badge", "finished")
}

func failedPages(d deployment) {
	shop := newTeaShop(d.t, 30)
	shop.change(func() {
		for n := 1; n <= 22; n++ {
			shop.statuses[n] = 403
		}
		shop.statuses[23] = 401
	})
	d.api.Create(spiderJob(shop.spider("refused", "")))
	d.api.Await("refused", "failed")
	d.open("jobs/refused")
	d.finds("[aria-label='Failures and skips'] button", `e.innerText.includes("HTTP 401") && (e.click(), true)`)
	d.sees(".pager", "1–1 of 1")
	d.finds("#panel-pages tbody", `e.rows.length === 1 && e.innerText.includes("/tea/23")`)
	d.onPhone(func() { d.finds("#panel-pages .reason", "e.getBoundingClientRect().right <= innerWidth") })
	d.do(chromedp.Reload())
	d.sees("#panel-pages", "Only “HTTP 401”")
	d.looksRight()

	d.click("#any-reason")
	d.sees(".pager", "1–20 of 23")
	d.click("#next")
	d.sees(".pager", "21–23 of 23")
	shop.change(func() { shop.statuses = map[int]int{1: 403, 22: 403, 23: 401} })
	d.click("#retry")
	d.sees(".pager", "1–3 of 3")
}

func retryAfterAStop(d deployment) {
	site, refusing := apitest.HeldSite(d.t, 20), testsite.Serve(d.t, testsite.Routes{"/": testsite.Status(403)})
	d.api.Create(fmt.Sprintf(`{"name":"stopped","urls":[%q,%q],"limits":{"delay":"0s"}}`, site.Start, refusing.URL))
	d.api.Until("stopped", "a failure", func(s engine.Status) bool { return s.Counts.Failed > 0 && s.Counts.Done > 0 })
	d.open("jobs/stopped")
	d.click("#stop")
	d.click("dialog .danger")
	d.sees("#retry", "Retry and continue")
	d.click("#retry")
	d.sees("dialog", "that the stop left queued")
	d.click("dialog [type=button]")
	if state := d.api.Status("stopped").State; state != "stopped" {
		d.t.Errorf("the job is %s, and nobody confirmed that", state)
	}
}

func theSameJobTwice(d deployment) {
	spider := newTeaShop(d.t, 2).spider("twice", "")
	d.api.Create(spiderJob(spider))
	d.api.Await("twice", "finished")
	d.open("new")
	d.click("#tab-spider")
	d.fill("spider", spider)
	d.fill("max_pages", "many")
	d.click("#start")
	d.finds(".error", `e.innerText === "Max pages: give a whole number, 1 or more."`)
	d.fill("max_pages", "")
	d.click("#start")
	d.finds(".error", `e.querySelector("a")?.hash === "#/jobs/twice" && !e.innerText.includes("replace")`)
	d.looksRight()
	d.click("#replace")
	d.sees(".title", "Run 2")
}

func theEndOfASession(d deployment) {
	d.open("new")
	d.click("#tab-spider")
	d.shows("spider", "") // the last draft became a job
	d.fill("spider", "name: unfinished")
	d.do(chromedp.Reload())
	d.shows("spider", "name: unfinished")

	reader, leaver := d.newTab(d.t), d.newTab(d.t)
	reader.do(chromedp.Navigate(d.api.URL + "/#/jobs/twice/items"))
	reader.click("#panel-items tbody button")
	reader.sees("dialog", "Tea ")

	leaver.do(chromedp.Navigate(d.api.URL + "/"))
	leaver.sees(".jobs", "twice")
	d.down.Store(true)
	leaver.click("#sign-out")
	leaver.sees("dialog", "You are still signed in")
	leaver.lacks(".sign-in")
	d.down.Store(false)
	leaver.click("dialog button")
	leaver.click("#sign-out")
	leaver.sees("h1", "Sign in")
	leaver.do(chromedp.Reload())
	leaver.sees("h1", "Sign in")

	reader.finds("body", `e.textContent.includes("Sign in") && !e.textContent.includes("Tea ")`)
	d.sees(".sign-in", "Your session has ended")
	d.signIn()
	d.shows("spider", "name: unfinished")
}

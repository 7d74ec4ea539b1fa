//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestDashboardInTheMorning(t *testing.T) {
	inEachDeployment(t, func(sh *shell) ([]string, func(deployment)) {
		shop := newTeaShop(sh.T, 12)
		sh.write("own.yaml", shop.spider("own", "headers: {X-Key: s3cr3t}\n"))
		return []string{"--allow-private", "-o", "files={job}.jsonl", "own.yaml"}, func(d deployment) {
			d.api.Create(spiderJob(shop.spider("teas", "schedule: {cron: '0 2 1 1 *'}\n"), `"outputs":["files"]`, `"start":false`))
			whatChangedOvernight(d, shop)
			aRunThatFailsTheGate(d, shop)
			editingASpider(d, shop)
			theOperatorsSpider(d)
			repairing(d, shop)
			aPublishedRunThatLacksAPage(d, shop)
		}
	})
}

func whatChangedOvernight(d deployment, shop *teaShop) {
	for range 3 {
		d.run("teas", "finished")
	}
	shop.change(func() {
		shop.prices[1], shop.prices[20], shop.prices[21] = 77, 5, 6
		delete(shop.prices, 2)
	})
	d.run("teas", "finished")
	for label, text := range map[string]string{"Added": "+2", "Changed": "~1", "Removed": "−1", "Last run": "just now", "Next run": "Jan"} {
		d.sees("[data-job=teas] [data-label='"+label+"']", text)
	}

	d.click("[data-job=teas] a")
	d.finds(".changes li", `["changed", "Tea 1", "price"].every(text => e.innerText.includes(text)) &&
		e.querySelector("del").innerText === "101.5" && e.querySelector("ins").innerText === "77.5"`)
	d.finds("[aria-label=Items] .chart", `e.ariaLabel.endsWith("12; 12; 12; 13")`) // the first run has left the store
	d.looksRight()
	d.click(".chips [value=removed]")
	d.finds(".changes", `e.children.length === 1 && e.innerText.includes("Tea 2")`)

	d.click("#tab-items")
	d.choose("run", "3")
	d.sees("#panel-items", "101.5")
	d.do(chromedp.Reload())
	d.sees("#panel-items", "101.5")
	link := d.eval(`document.querySelector("a[download][href*=csv]").getAttribute("href")`)
	if csv := d.api.Do(200, "GET /"+link, "").Text; !strings.Contains(csv, "Tea 1,101.5") {
		d.t.Errorf("%s is not run 3:\n%s", link, csv)
	}
}

func aRunThatFailsTheGate(d deployment, shop *teaShop) {
	published := d.sh.read("teas.jsonl")
	shop.change(func() { shop.priceMarkup = `<p class="cost">$%d.50</p>` })
	failed := d.run("teas", "failed")
	d.open("")
	d.sees("[data-job=teas] .why", failed.Reason)
	d.looksRight()

	d.click("[data-job=teas] a")
	d.sees(".failure", failed.Reason)
	d.sees("[aria-label=Outputs]", "13 items withheld")
	d.finds("[aria-label='Fill rates'] li:first-child", `e.innerText.includes("tea.price") && e.querySelector(".spark").ariaLabel.endsWith("100%; 0%")`)
	d.finds(".stack > .bar .done", `(([red, green]) => +red > +green)(getComputedStyle(e).backgroundColor.match(/[\d.]+/g))`)
	d.looksRight()
	if out := failed.Outputs[0]; !out.Withheld || out.Delivered != 0 || d.sh.read("teas.jsonl") != published {
		d.t.Errorf("%+v", out)
	}

	d.click("#publish")
	d.click("dialog .danger")
	d.sees("[aria-label=Outputs]", "13 items delivered")
	if now := d.sh.read("teas.jsonl"); !strings.Contains(now, `"price":null`) {
		d.t.Errorf("the run was not published:\n%s", now)
	}
}

func editingASpider(d deployment, shop *teaShop) {
	d.click("#spider")
	d.click("#try")
	d.sees(".results", "13 links")
	d.click(".followed button")
	d.sees(".results", "tea.price is empty in 1 of 1")

	spider := shop.spider("teas", "")
	d.fill("spider", strings.Replace(spider, "fields", "feilds", 1))
	d.sees(".verdict", "feilds")
	d.fill("spider", strings.Replace(spider, ".price", ".cost", 1))
	d.sees(".found", "77.5")
	d.looksRight()
	d.click("#save")
	d.sees(".source", "It applies from the next run")
	d.click("#save-and-run")
	d.sees(".title", "Run 6")
	d.sees("h1 .badge", "finished")
	d.sees("[data-tile=Changes]", "~13")
}

func theOperatorsSpider(d deployment) {
	d.open("jobs/own/spider")
	d.finds("[name=spider]", `e.readOnly && e.value.includes("css: .price") && !e.value.includes("s3cr3t")`)
	d.lacks("#save")
	d.click("#try")
	d.sees(".results", "13 links")
	d.click("#edit-copy")
	d.fill("spider", strings.Replace(d.eval(`document.querySelector("[name=spider]").value`), ".price", ".cost", 1))
	d.sees(".diff .plus", ".cost")
	d.sees(".change", "own.yaml")
}

func repairing(d deployment, shop *teaShop) {
	shop.change(func() { shop.priceMarkup = `<p class="price">$%d.50</p>` })
	d.run("own", "finished")
	shop.change(func() { shop.priceMarkup = `<div class="amount">$%d.50</div>` })
	for _, job := range []string{"own", "teas"} {
		d.run(job, "failed")
		d.open("jobs/" + job)
		d.click("#repair")
		d.sees(".outcome", "1 rule can be repaired")
		d.sees(".diff .plus", "amount")
		d.finds(".evidence tbody tr", `e.cells[0].innerText === e.cells[2].innerText && e.cells[1].innerText === "null"`)
		if job == "own" {
			d.finds("main", `e.querySelector("#save-diff") && !e.querySelector("#apply") && !e.textContent.includes("s3cr3t")`)
		}
	}
	d.looksRight()
	d.click("#apply-and-run")
	d.sees(".title", "Run 8")
	d.sees("h1 .badge", "finished")
	d.finds("[data-tile=Changes] strong", `e.textContent === "+0~0−0"`)
}

func aPublishedRunThatLacksAPage(d deployment, shop *teaShop) {
	shop.change(func() { shop.statuses[3] = 403 })
	d.run("teas", "finished")
	d.open("")
	d.sees("[data-job=teas] .why", "The run was published, but 1 page failed.")
	d.sees("[data-tile='Need attention']", "teas")
}

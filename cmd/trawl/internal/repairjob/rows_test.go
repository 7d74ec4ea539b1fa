package repairjob_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestABoxOfRecentItemsIsNotTakenForRows(t *testing.T) {
	tr := newTrial(t, rowSpider, design{list: oldList})
	tr.change(func() {
		tr.design.list = `<aside>{{range .Top}}<a class=tile href="{{.Path}}"><b>{{.Name}}</b></a>{{end}}</aside>
			<section>{{range .Rows}}<div class=entry><a class=tile href="{{.Path}}"><h2>{{.Name}}</h2>
			<span class=cost>${{.Price}}.50</span> <em>{{.Maker}}</em></a></div>{{end}}</section>
			{{with .Next}}<a class=next href="{{.}}">Next</a>{{end}}`
	})
	report := tr.repair()
	if report.Repaired == nil {
		t.Fatalf("the problems are %+v, with\n%s", report.Problems, report.Diff)
	}
	if items := tr.crawl(string(report.Repaired), nil); len(items) != len(tr.products) {
		t.Errorf("%d items, with\n%s", len(items), report.Repaired)
	}
}

const nextLink = `{{with .Next}}<a class=next href="{{.}}">Next</a>{{end}}`

// repairedItems returns what the spider gives after a repair, which must succeed.
func (tr *trial) repairedItems() map[string]string {
	tr.Helper()
	report := tr.repair()
	if report.Repaired == nil {
		tr.Fatalf("the problems are %+v, with\n%s", report.Problems, report.Diff)
	}
	tr.Log(report.Diff)
	return tr.crawl(string(report.Repaired), nil)
}

func TestTagsMayComeInAnotherOrder(t *testing.T) {
	const list = `<ul class=products>{{range .Rows}}<li><a class=name href="{{.Path}}">{{.Name}}</a> {{range .Tags}}<u>{{.}}</u> {{end}}{{end}}</ul>` + nextLink
	tr := newTrial(t, replace(rowSpider, "price: {css: .price, as: float}", "", "maker: i", "tags: {css: u, all: true}"), design{list: list})
	tr.change(func() {
		tr.design.list = replace(list, "<u>{{.}}</u>", "<span class=tag>{{.}}</span>")
		for i := range tr.products {
			slices.Reverse(tr.products[i].Tags)
		}
	})
	for _, item := range tr.repairedItems() {
		if !strings.Contains(item, `"tags":["`) {
			t.Errorf("an item is %s", item)
		}
	}
}

// featured shows the product 31 in a way of its own.
const featured = `<ul class=products>{{range .Rows}}<li><h3>{{if eq .ID 31}}<a href="{{.Path}}">{{else}}<a class=name href="{{.Path}}">{{end}}{{.Name}}</a></h3>
	<span class=price>${{.Price}}.50</span> <i>{{.Maker}}</i>{{end}}</ul>` + nextLink

func TestANewRuleFitsTheNewRowsToo(t *testing.T) {
	tr := newTrial(t, replace(rowSpider, "key: [link]", "", "link: {css: a.name, as: url}", "", "a.name", "b"), design{list: replace(oldList, "{{.Name}}", "<b>{{.Name}}</b>")})
	tr.change(func() {
		tr.design.list = featured
		tr.moveOn()
	})
	for _, item := range tr.repairedItems() {
		if strings.Contains(item, "null") {
			t.Errorf("an item is %s", item)
		}
	}
}

func TestAListThatWouldFailIsReported(t *testing.T) {
	tr := newTrial(t, rowSpider, design{list: oldList})
	tr.change(func() {
		for id := 40; id < 60; id++ {
			tr.products = append(tr.products, newProduct(id))
		}
	})
	tr.crawl(tr.text, tr.store)
	tr.change(func() {
		tr.design.list = featured
		tr.moveOn()
	})
	if problems := tr.repair().Problems; len(problems) != 1 || !strings.Contains(problems[0].Message, "would fail") {
		t.Errorf("the problems are %+v", problems)
	}
}

func TestADateOfUpdateInPlaceOfTheDateIsReported(t *testing.T) {
	const list = `<ul class=products>{{range .Rows}}<li><a class=name href="{{.Path}}" data-day="2026-03-{{printf "%02d" .ID}}">{{.Name}}</a>
		<span class=price>${{.Price}}.50</span> <i>2026-03-{{printf "%02d" .ID}}</i>{{end}}</ul>` + nextLink
	edited := replace(list, "<i>2026-03", "<i>2026-{{if gt .ID 14}}11{{else}}03{{end}}")
	for after, want := range map[string]int{edited: 0, replace(edited, "class=price", "class=cost"): 1} {
		tr := newTrial(t, replace(rowSpider, "maker:", "date:"), design{list: list})
		tr.change(func() { tr.design.list = after })
		if problems := tr.repair().Problems; len(problems) != want || want > 0 && !strings.Contains(problems[0].Message, "date of update") {
			t.Errorf("the problems are %+v, want %d", problems, want)
		}
	}
}

func TestAListInTheLastRunsOrderIsPreferred(t *testing.T) {
	const list = `<ul class=products>{{range .Rows}}<li><a class=name href="{{.Path}}">{{.Name}}</a> TAGS{{end}}</ul>` + nextLink
	text := replace(rowSpider, "price: {css: .price, as: float}", "", "maker: i", "tags: {css: u, all: true}")
	tr := newTrial(t, text, design{list: replace(list, "TAGS", "<u>{{index .Tags 0}}</u> <u>{{index .Tags 1}}</u>")})
	want := tr.crawl(tr.text, nil)
	tr.change(func() {
		tr.design.list = replace(list, "TAGS", `<p class=tags><b>{{index .Tags 1}}</b> <b>{{index .Tags 0}}</b></p><p><em>{{index .Tags 0}}</em> <em>{{index .Tags 1}}</em></p>`)
	})
	if got := tr.repairedItems(); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

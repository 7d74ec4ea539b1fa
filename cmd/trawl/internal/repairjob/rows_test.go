package repairjob_test

import "testing"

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

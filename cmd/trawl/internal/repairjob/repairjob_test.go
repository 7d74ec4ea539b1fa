package repairjob_test

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/repairjob"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/learn/repair"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/store/sqlite"
)

const (
	detailSpider = `parsers:
  list:
    follow:
      - {css: li.product a.name, parser: detail}
      - css: a.next # the next page
  detail:
    items:
      - type: tea
        key: [code]
        fields:
          name: h1.title
          price: {css: p.price, as: float, required: true}
          maker: '//th[.="Maker"]/../td'
          stock: {css: "#facts tr:nth-child(2) td", as: int}
          code: {xpath: '//table//tr[3]/td', regex: 'SKU-(\d+)'}
`
	rowSpider = `parsers:
  list:
    items:
      - type: tea
        each: ul.products > li
        key: [link]
        fields:
          name: a.name
          link: {css: a.name, as: url}
          price: {css: .price, as: float}
          maker: i
    follow: a.next
`
)

// A trial is a spider with a published run of a shop.
type trial struct {
	*testing.T
	*shop
	store *trawl.Store
	text  string
}

func getenv(string) (string, bool) { return "open-sesame", true }

func newTrial(t *testing.T, parsers string, d design) *trial {
	t.Helper()
	return newTrialAt(t, "/", parsers, d)
}

func newTrialAt(t *testing.T, start, parsers string, d design) *trial {
	t.Helper()
	store, err := sqlite.Open(filepath.Join(t.TempDir(), "trawl.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	tr := &trial{T: t, shop: newShop(t, d), store: store}
	if strings.Contains(parsers, "login:") {
		tr.change(func() { tr.password, _ = getenv("") })
	}
	tr.text = "name: teas\nvars: {site: '" + tr.URL + "'}\nstart: ${site}" + start + "\nlimits: {delay: 0}\n" + parsers
	tr.crawl(tr.text, store)
	run, err := frontier.Latest(t.Context(), frontier.Unwrap(store), "teas")
	if err == nil {
		err = (&jobspec.Invocation{Spec: jobspec.Spec{Source: jobspec.Source{Spider: tr.text}}}).Save(t.Context(), run)
	}
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

// crawl returns the data of each item, by its id.
func (tr *trial) crawl(text string, store *trawl.Store) map[string]string {
	tr.Helper()
	def, err := spider.Parse([]byte(text), spider.Options{Getenv: getenv})
	if err != nil {
		tr.Fatal(err)
	}
	items := map[string]string{}
	sink := trawl.SinkFunc(func(_ context.Context, batch []trawl.Item) error {
		for _, item := range batch {
			items[item.ID] = string(item.Data)
		}
		return nil
	})
	status, err := engine.Run(tr.Context(), def.Spider, engine.Config{Store: store, Sinks: []trawl.Sink{sink}})
	if err != nil || status.Incomplete() || len(items) == 0 {
		tr.Fatalf("%d items, %v, %+v, with\n%s", len(items), err, status.Counts, text)
	}
	return items
}

func (tr *trial) repair() *repair.Report {
	tr.Helper()
	request := repairjob.Request{Job: "teas", File: []byte(tr.text), Amend: func(spec *jobspec.Spec) error {
		spec.Spider = tr.text
		return nil
	}}
	report, err := repairjob.Run(tr.Context(), frontier.Unwrap(tr.store), request, jobspec.Options{Getenv: getenv})
	if err != nil {
		tr.Fatal(err)
	}
	return report
}

func replace(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

// The repaired spider must get from the new design what the old spider gets from the old
// design, with the same ids, after the products have changed.
func TestRepairRestoresTheItems(t *testing.T) {
	redesign := design{list: newList, detail: newDetail}
	for _, c := range []struct {
		name, spider  string
		before, after design
		fixed         string // the rules, and no others
		kept          []string
	}{
		{
			name: "list and detail pages", spider: detailSpider, after: redesign,
			fixed: "list.follow[1] list.follow[2] tea.code tea.maker tea.name tea.price tea.stock",
			kept:  []string{"# the next page", `regex: 'SKU-(\d+)'`, "as: float, required: true"},
		},
		{name: "rows that have moved on", spider: rowSpider, after: redesign, fixed: "list.follow[1] tea.each tea.link tea.maker tea.name tea.price"},
		{name: "rows without a key", spider: replace(rowSpider, "key: [link]", ""), after: redesign, fixed: "list.follow[1] tea.each tea.link tea.maker tea.name tea.price"},
		{name: "one class", spider: detailSpider, after: design{oldList, replace(oldDetail, "class=price", "class=cost"), "", ""}, fixed: "tea.price"},
		{
			name: "a rule that matches the wrong row", spider: detailSpider, fixed: "tea.code tea.stock",
			after: design{list: oldList, detail: replace(oldDetail, "<tr><th>Stock", "<tr><th>Weight<td>1{{.Price}}0 g<tr><th>Stock")},
		},
		{
			name: "columns that changed places", fixed: "tea.price tea.stock",
			spider: "parsers: {list: {follow: a.next, items: {type: tea, each: 'tr:has(td)', key: name, fields: {name: td, price: {css: 'td:nth-child(2)', as: int}, stock: {css: 'td:nth-child(3)', as: int}}}}}",
			before: design{list: `<table><tr><th>Name<th>Price<th>Stock{{range .Rows}}<tr><td>{{.Name}}<td>{{.Price}}<td>{{.Stock}}{{end}}</table>{{with .Next}}<a class=next href="{{.}}">Next</a>{{end}}`},
			after:  design{list: `<table><tr><th>Name<th>Stock<th>Price{{range .Rows}}<tr><td>{{.Name}}<td>{{.Stock}}<td>{{.Price}}{{end}}</table>{{with .Next}}<a class=next href="{{.}}">Next</a>{{end}}`},
		},
		{
			name: "a list that became a table with a header", spider: replace(rowSpider, "key: [link]", ""), fixed: "tea.each tea.link tea.maker tea.name tea.price",
			after: design{list: `<table><tr><th>Maker<th>Name<th>Price{{range .Rows}}<tr><td>{{.Maker}}<td><a href="{{.Path}}">{{.Name}}</a><td>${{.Price}}.50{{end}}</table>{{with .Next}}<a class=next href="{{.}}">Next</a>{{end}}`},
		},
		{
			name: "the heading of the page", spider: replace(rowSpider, "maker: i", "shelf: {in: {page: body}, css: h1}"), fixed: "tea.shelf",
			before: design{list: `<h1>Shelf {{.Page}}A</h1>` + oldList}, after: design{list: `<p class=shelf>Shelf {{.Page}}A</p>` + oldList},
		},
		{
			name: "the heading of a group", spider: replace(rowSpider, "maker: i", "maker: './../preceding-sibling::h2[1]'"), fixed: "tea.maker",
			before: design{list: groupedList}, after: design{list: replace(groupedList, "h2>", "h3>")},
		},
		{
			name: "each also matches a menu", spider: replace(rowSpider, "ul.products > li", "li", "key: [link]", ""), fixed: "tea.each",
			after: design{list: `<ul class=menu><li>Home<li>Help<li>Cart</ul>` + oldList},
		},
		{
			name: "lists, expressions, markup and objects", after: design{list: oldList, detail: newDetail},
			fixed: "tea.facts tea.facts.maker tea.facts.stock tea.joined tea.name tea.note tea.tags",
			kept:  []string{"expr: upper(value)", "as: markdown", "default: none"},
			spider: `parsers:
  list: {follow: [{css: a.name, parser: detail}, a.next]}
  detail:
    items:
      type: tea
      fields:
        name:
          css: h1.title
          expr: upper(value)
          default: none
        short: {expr: 'item.name[0:3]'}
        tags: {css: .tags li, all: true}
        joined: {css: .tags li, all: true, expr: 'join(value, "/")'}
        note: {css: .note, as: markdown}
        facts: {css: "#facts", fields: {maker: td, stock: {css: "tr + tr td", as: int}}}
`,
		},
		{
			name: "args from the list", after: redesign, fixed: "list.follow[1] list.follow[1].cost list.follow[1].name list.follow[2] tea.maker",
			spider: `parsers:
  list:
    follow:
      - css: a.name
        parser: detail
        args:
          name: {} # the link's text
          cost: + .price
      - a.next
  detail:
    items: {type: tea, key: name, fields: {name: {arg: name}, price: {arg: cost, as: float}, maker: "#facts td"}}
`,
			kept: []string{"# the link's text"},
		},
		{
			name: "a URL from a template", after: design{list: replace(newList, "<article class=card>", `<article class=card data-item="{{.ID}}">`), detail: oldDetail},
			before: design{list: replace(oldList, "class=product>", `class=product data-id="{{.ID}}">`), detail: oldDetail},
			spider: replace(detailSpider, "css: li.product a.name,", `css: li.product, args: {id: {attr: data-id}}, url: "/p/${id}",`),
			fixed:  "list.follow[1] list.follow[1].id list.follow[2]",
		},
		{
			name: "new URLs for lists and products", spider: detailSpider, after: design{newList, newDetail, "/teas/item-", "p"},
			fixed: "list.follow[1] list.follow[2] tea.code tea.maker tea.name tea.price tea.stock",
		},
		{
			name: "only page numbers", spider: rowSpider, fixed: "list.follow[1]",
			after: design{list: strings.Split(oldList, "{{with")[0] + `<p class=pages>{{range .Pages}}{{if eq . $.Page}}<b>{{.}}</b>{{else}}<a href="/?page={{.}}">{{.}}</a>{{end}} {{end}}`},
		},
		{
			name: "a second template on some pages", spider: detailSpider, fixed: "tea.name",
			after: design{list: oldList, detail: replace(oldDetail, "<h1 class=title>{{.Name}}</h1>", "{{if gt .Price 60}}<h2 class=heading>{{.Name}}</h2>{{else}}<h1 class=title>{{.Name}}</h1>{{end}}")},
		},
		{
			name: "behind a login", after: redesign, spider: "login: {url: '${site}/login', form: {password: '${env:PASSWORD}'}}\n" + rowSpider,
			fixed: "list.follow[1] tea.each tea.link tea.maker tea.name tea.price", kept: []string{"${env:PASSWORD}"},
		},
		{
			name: "JSON", before: design{list: "$data"}, after: design{list: "$result"}, fixed: "list.follow[1] tea.each",
			spider: "parsers: {list: {follow: $.data.Next, items: {type: tea, each: '$.data.Rows[*]', key: id, fields: {id: $.ID, name: $.Name, price: $.Price}}}}",
		},
		{
			name: "data that moved into a script", spider: detailSpider, fixed: "tea.maker",
			after: design{list: oldList, detail: replace(oldDetail, "<th>Maker<td>{{.Maker}}", "<td id=drawn>") + `<script type="application/ld+json">{"brand": {{.Maker}}}</script>`},
		},
		{
			name: "a text of two pages", fixed: "tea.text tea.text.next",
			spider: "parsers: {list: {follow: {css: a.name, parser: detail}}, detail: {items: {type: tea, fields: {name: h1, text: {css: .note, next: a.more}}}}}",
			before: design{list: oldList, detail: `<h1>{{.Name}}</h1>{{if eq .Page 1}}<div class=note>{{.Note}}</div><a class=more href="?page=2">More</a>{{else}}<div class=note>Lot {{.ID}}.</div>{{end}}`},
			after:  design{list: oldList, detail: `<h1>{{.Name}}</h1>{{if eq .Page 1}}<div class=story>{{.Note}}</div><a href="?page=2">次のページ</a>{{else}}<div class=story>Lot {{.ID}}.</div>{{end}}`},
		},
		{
			name: "a condition", after: design{list: oldList, detail: replace(oldDetail, "class=price", "class=cost")}, fixed: "tea.if tea.price",
			spider: replace(detailSpider, "key: [code]", "if: p.price"),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, c.spider, cmp.Or(c.before, design{list: oldList, detail: oldDetail}))
			tr.change(tr.moveOn)
			want := tr.crawl(tr.text, nil)
			tr.change(func() { tr.design = c.after })
			report := tr.repair()
			var fixed []string
			for _, fix := range report.Fixes {
				fixed = append(fixed, fix.Rule)
			}
			slices.Sort(fixed)
			t.Log(report.Diff)
			if report.Repaired == nil || strings.Join(fixed, " ") != c.fixed {
				t.Fatalf("fixed %q, with the problems %+v", fixed, report.Problems)
			}
			got := tr.crawl(string(report.Repaired), nil)
			for _, id := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got))) {
				if got[id] != want[id] {
					t.Fatalf("item %s is %q, want %q", id, got[id], want[id])
				}
			}
			for _, text := range c.kept {
				if !strings.Contains(string(report.Repaired), text) {
					t.Errorf("the spider has lost %q", text)
				}
			}
		})
	}
}

func TestRepairNeverGuesses(t *testing.T) {
	const blockPage = `<h1 class=title>Just a moment</h1><p>Checking your browser.</p>`
	withoutMaker := func(page string) string {
		return replace(page, "<dt>Maker<dd>{{.Maker}}", "", "<tr><th>Maker<td>{{.Maker}}", "")
	}
	for _, c := range []struct {
		name, spider string
		after        design
		edit         func(*shop)
		rule         string
		kind         repair.ProblemKind
	}{
		{name: "a removed field", spider: replace(detailSpider, "maker:", "maker: {css: '#facts td'} #"), after: design{list: newList, detail: replace(withoutMaker(newDetail), "{{.Note}}", "")}, rule: "tea.maker", kind: repair.Gone},
		{
			name: "its neighbour moved up", rule: "tea.maker", kind: repair.Gone,
			spider: "parsers: {list: {follow: {css: a.name, parser: detail}}, detail: {items: {type: tea, fields: {name: h1, maker: '#facts td'}}}}",
			after:  design{list: oldList, detail: replace(withoutMaker(oldDetail), "{{.Note}}", "")},
		},
		{
			name: "its values are in a menu", spider: detailSpider, rule: "tea.maker", kind: repair.Unverified,
			after: design{list: oldList, detail: withoutMaker(newDetail) + `<ul><li>Hill &amp; Sons<li>云南茶厂<li>Kyoto Leaf<li>Blue Garden<li>Old Harbour</ul>`},
		},
		{
			name: "only the former price is left", spider: detailSpider, rule: "tea.price", kind: repair.Gone,
			after: design{list: oldList, detail: replace(oldDetail, "<p class=price>${{.Price}}.50</p>", "<del>${{.Price}}.50</del> Ask us")},
		},
		{
			name: "only a mention in a hidden text is left", spider: detailSpider, rule: "tea.maker", kind: repair.Unverified,
			after: design{list: oldList, detail: withoutMaker(newDetail) + `<meta name=description content="Buy tea from {{.Maker}} online">`},
		},
		{
			name: "only a mention in the heading is left", rule: "tea.maker", kind: repair.Unverified,
			spider: "parsers: {list: {follow: {css: a.name, parser: detail}}, detail: {items: {type: tea, fields: {price: .price, maker: {label: Maker}}}}}",
			after:  design{list: oldList, detail: replace(withoutMaker(oldDetail), "{{.Name}}", "{{.Maker}} | {{.Name}} from this year", "{{.Note}}", "")},
		},
		{
			name: "only the prices of other items are left", spider: detailSpider, rule: "tea.price", kind: repair.Gone,
			after: design{list: oldList, detail: replace(oldDetail, "<p class=price>${{.Price}}.50</p>", "") +
				`<ul><li><a href=/p/41>Cup</a><p class=price>${{.Price}}.75</p><li><a href=/p/42>Pot</a><p class=price>${{.Price}}.95</p></ul>`},
		},
		{name: "a blocked list", spider: rowSpider, after: design{list: blockPage}, rule: "list", kind: repair.Unrecognized},
		{name: "blocked details", spider: detailSpider, after: design{list: oldList, detail: blockPage}, rule: "detail", kind: repair.Unrecognized},
		{name: "a known block page", spider: "retry_if: {regex: Checking your}\n" + rowSpider, after: design{list: blockPage}, rule: "list", kind: repair.Unavailable},
		{name: "no next link", spider: rowSpider, after: design{list: strings.Split(oldList, "{{with")[0] + "<button>More</button>"}, rule: "list.follow[1]", kind: repair.Gone},
		{
			name: "one page", spider: "parsers: {home: {items: {type: top, fields: {name: a.name, maker: i}}}}",
			after: design{list: replace(oldList, "class=name", "")}, rule: "top.name", kind: repair.TooLittleEvidence,
		},
		{
			name: "all rows are new", spider: rowSpider, after: design{list: newList}, rule: "tea.each", kind: repair.Gone,
			edit: func(s *shop) {
				for i := range s.products {
					s.products[i] = product{ID: 500 + i, Name: strings.Repeat("x", 5+i), Maker: "Nobody", Price: 900}
				}
			},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, c.spider, design{list: oldList, detail: oldDetail})
			tr.text = replace(tr.text, "delay: 0", "delay: 0, retries: 0")
			tr.change(func() {
				tr.design = c.after
				if c.edit != nil {
					c.edit(tr.shop)
				}
			})
			report := tr.repair()
			t.Log(report.Problems)
			if report.Repaired != nil || len(report.Problems) != 1 || report.Problems[0].Rule != c.rule || report.Problems[0].Kind != c.kind {
				t.Errorf("want %s to be %s; got the problems %+v, and\n%s", c.rule, c.kind, report.Problems, report.Diff)
			}
		})
	}
}

func TestRepairLeavesWorkingRulesAlone(t *testing.T) {
	for name, change := range map[string]func(*trial){
		"every price is cut, and the old one is still shown": func(tr *trial) {
			tr.design.detail += "<span class=before>Was ${{.Was}}.50</span>"
			for i := range tr.products {
				tr.products[i].Was, tr.products[i].Price = tr.products[i].Price, tr.products[i].Price-5
			}
		},
		"every price is cut, and a meta tag still has the old one": func(tr *trial) {
			tr.design.detail += `<meta itemprop=price content="{{.Was}}.50">`
			for i := range tr.products {
				tr.products[i].Was, tr.products[i].Price = tr.products[i].Price, tr.products[i].Price-5
			}
		},
		"values have changed":             func(tr *trial) { tr.moveOn() },
		"the list has shrunk to one page": func(tr *trial) { tr.products = tr.products[:7] },
		"the user has edited a rule":      func(tr *trial) { tr.text = replace(tr.text, `regex: 'SKU-(\d+)'`, `regex: 'SKU-\d+'`) },
		"the user has added a field":      func(tr *trial) { tr.text += "          tag: .tags li\n" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, detailSpider, design{list: oldList, detail: oldDetail})
			tr.change(func() { change(tr) })
			if report := tr.repair(); len(report.Fixes)+len(report.Problems) > 0 {
				t.Errorf("problems %+v, and\n%s", report.Problems, report.Diff)
			}
		})
	}
}

func TestALabelledFieldIsNotMovedToAnOutdatedCopy(t *testing.T) {
	const parsers = "parsers: {list: {follow: {css: a.name, parser: detail}}, detail: {items: {type: tea, fields: {name: h1, maker: {in: {label: Maker}, css: a}}}}}"
	const detail = `<h1>{{.Name}}</h1><dl><dt>Maker<dd><a href=/m>{{.Maker}}</a></dl><meta name=keywords content="tea,{{.Maker}},{{.ID}}">`
	tr := newTrial(t, parsers, design{list: oldList, detail: detail})
	tr.change(func() {
		tr.design.detail = replace(detail, "/m>{{.Maker}}", "/m>{{if lt .ID 8}}Moon Farm{{else}}{{.Maker}}{{end}}") + `<p>Once sold by {{.Maker}}</p>`
	})
	if report := tr.repair(); strings.Contains(report.Diff, "meta") && strings.Contains(report.Diff, "keywords") {
		t.Errorf("the diff is\n%s", report.Diff)
	}
}

func TestRepairPrefersASelectorThatMatchesOnce(t *testing.T) {
	const parsers = "parsers: {list: {follow: {css: a.name, parser: detail}}, detail: {items: {type: tea, fields: {name: '#top', maker: i}}}}"
	tr := newTrial(t, parsers, design{list: oldList, detail: `<p id=top>{{.Name}}</p><i>{{.Maker}}</i>`})
	tr.change(func() {
		tr.design.detail = `<h2><span class=words>{{.Name}}</span></h2><i>{{.Maker}}</i>` + strings.Repeat(`<p><span class=words>More</span></p>`, 9)
	})
	if fixes := tr.repair().Fixes; len(fixes) != 1 || !strings.Contains(fixes[0].New, "h2") {
		t.Errorf("the fixes are %+v", fixes)
	}
}

func TestRepairRestoresBothDirections(t *testing.T) {
	const parsers = "parsers: {list: {items: {type: tea, each: li.product, key: [name], fields: {name: a.name}}, follow: [{css: a.up}, {css: a.down}]}}"
	list := strings.Split(oldList, "{{with")[0] + `{{with .Next}}<a class=up href="{{.}}">Older posts</a>{{end}}
		{{if eq .Page 2}}<a class=down href="/">Newer posts</a>{{else if eq .Page 3}}<a class=down href="/?page=2">Newer posts</a>{{end}}`
	tr := newTrialAt(t, "/?page=2", parsers, design{list: list})
	tr.change(func() { tr.design.list = replace(list, "class=up", "", "class=down", "") })
	report := tr.repair()
	if len(report.Fixes) != 2 || report.Repaired == nil {
		t.Fatalf("the fixes are %+v, and the problems %+v", report.Fixes, report.Problems)
	}
	if items := tr.crawl(string(report.Repaired), nil); len(items) != len(tr.products) {
		t.Errorf("%d items, with\n%s", len(items), report.Repaired)
	}
}

func TestRepairPrefersAClassToAPosition(t *testing.T) {
	const parsers = "parsers: {list: {follow: {css: a.name, parser: detail}}, detail: {items: {type: tea, fields: {name: h1, cost: {css: .price, as: float}}}}}"
	for _, price := range []string{
		`<p class=price>${{.Price}}.50</p>`,
		`<p><span class=price>${{.Price}}.50</span></p>`,
		`<p>$<span class=price>{{.Price}}.50</span></p>`,
		`<p>Costs <span class=price>${{.Price}}</span></p>`,
		`<p><span class=price>${{.Price}}</span> each</p>`,
	} {
		t.Run(price, func(t *testing.T) {
			t.Parallel()
			detail := "<h1>{{.Name}}</h1>" + price
			tr := newTrial(t, parsers, design{list: oldList, detail: detail})
			tr.change(func() { tr.design.detail = replace(detail, "class=price", "class=amount") })
			report := tr.repair()
			if len(report.Fixes) != 1 || !strings.Contains(report.Fixes[0].New, ".amount") {
				t.Errorf("the fixes are %+v", report.Fixes)
			}
		})
	}
}

func TestTheDiffOfASpiderWithoutAFileHasAName(t *testing.T) {
	tr := newTrial(t, detailSpider, design{list: oldList, detail: oldDetail})
	tr.change(func() { tr.design.detail = replace(oldDetail, "class=price", "class=cost") })
	if diff := tr.repair().Diff; !strings.HasPrefix(diff, "--- teas.yaml\n+++ teas.yaml\n") {
		t.Errorf("the diff is\n%s", diff)
	}
}

func TestRepairKeepsToItsPageLimit(t *testing.T) {
	tr := newTrial(t, detailSpider, design{list: oldList, detail: oldDetail})
	tr.change(func() { tr.design.detail, tr.requests = newDetail, 0 })
	request := repairjob.Request{Job: "teas", Amend: func(spec *jobspec.Spec) error {
		spec.Limits.MaxPages = 12
		return nil
	}}
	report, err := repairjob.Run(t.Context(), frontier.Unwrap(tr.store), request, jobspec.Options{})
	if err != nil || report.Repaired == nil {
		t.Fatalf("%v, %+v", err, report)
	}
	tr.change(func() {
		if tr.requests != 12+1 {
			t.Errorf("%d requests, want 12 and robots.txt", tr.requests)
		}
	})

	request.Job = "other"
	if _, err := repairjob.Run(t.Context(), frontier.Unwrap(tr.store), request, jobspec.Options{}); !errors.Is(err, repairjob.ErrNoRun) {
		t.Errorf("for a job without a run: %v", err)
	}
}

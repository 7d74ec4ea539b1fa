package learn_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/learn/learntest"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/spider"
)

const origin = "https://site.example"

// A site has a body for each path.
type site struct {
	*testing.T
	pages   map[string]string
	fetched int
}

func (s *site) Fetch(_ context.Context, links []learn.Link) (all []learn.Fetched, _ error) {
	for _, link := range links {
		s.fetched++
		if body, ok := s.pages[strings.TrimPrefix(link.URL, origin)]; ok {
			all = append(all, learn.Fetched{Response: learntest.Page(s, link.URL, body).Response})
		} else {
			all = append(all, learn.Fetched{Err: errors.New(link.URL + ": HTTP 404")})
		}
	}
	return all, nil
}

func (s *site) learn(req learn.Request) *learn.Result {
	s.Helper()
	result, err := learn.Learn(s.Context(), s, req)
	if err != nil {
		s.Fatal(err)
	}
	s.Log("\n" + result.Spider)
	return result
}

// crawl follows a spider over the whole site, and returns its items' data as JSON.
func (s *site) crawl(yaml string) (items []string) {
	s.Helper()
	def, err := spider.Parse([]byte(yaml), spider.Options{})
	if err != nil {
		s.Fatal(err)
	}
	queue := []trawl.Request{{URL: def.Spider.Start[0].URL, Parser: def.Spider.StartParser}}
	seen := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		req := queue[0]
		if seen[req.Parser+req.URL] {
			continue
		}
		seen[req.Parser+req.URL] = true
		body, ok := s.pages[strings.TrimPrefix(req.URL, origin)]
		if !ok {
			s.Fatalf("the spider requests %s", req.URL)
		}
		out, err := learntest.Page(s, req.URL, body).Run(s.Context(), def.Spider.Parsers[req.Parser], req.Args)
		if err != nil {
			s.Fatal(err)
		}
		queue = append(queue, out.Requests...)
		for _, item := range out.Items {
			data := page.Decode(item.Data)
			delete(data, "link")
			text, _ := json.Marshal(data)
			items = append(items, string(text))
		}
	}
	return items
}

// gives learns a spider, and checks how many items it gives, and one of them.
func (s *site) gives(req learn.Request, count int, item string) *learn.Result {
	s.Helper()
	result := s.learn(req)
	if len(result.Failures) > 0 {
		s.Fatalf("failures: %+v", result.Failures)
	}
	if items := s.crawl(result.Spider); len(items) != count || !slices.Contains(items, item) {
		s.Errorf("got %d items, want %d with %s; the last: %v", len(items), count, item, items[max(len(items)-2, 0):])
	}
	return result
}

func example(path string, pairs ...string) []learn.Example {
	var e learn.Example
	if path != "" {
		e.URL = origin + path
	}
	for pair := range slices.Chunk(pairs, 2) {
		e.Values = append(e.Values, learn.Value{Field: pair[0], Value: learn.ParseValue(pair[0], pair[1])})
	}
	return []learn.Example{e}
}

func layout(title, content string) string {
	return `<title>` + title + ` - The Shop</title><header><ul class="menu"><li><a href="/">Home</a><li><a href="/about">About</a><li><a href="/help">Help</a></ul></header>` +
		`<main>` + content + `</main><aside><h4>Popular</h4><a href="/p/1">Tea 1</a> <a href="/p/2">Tea 2</a></aside>`
}

// newShop has two departments, each with two pages of six products.
func newShop(t *testing.T) *site {
	s := &site{T: t, pages: map[string]string{"/about": layout("About", "<p>We sell tea."), "/help": layout("Help", "<p>Ask us.")}}
	s.pages["/"] = layout("Welcome", `<div class="departments"><a href="/c/green">Green</a><a href="/c/black">Black</a></div>`)
	for i, path := range []string{"/c/green", "/c/green?page=2", "/c/black", "/c/black?page=2"} {
		list := `<h1>Our teas</h1><div class="grid">`
		for n := 6*i + 1; n <= 6*i+6; n++ {
			list += fmt.Sprintf(`<div class="card css-4k2x9a"><a href="/p/%d"><img src="/i/%[1]d.jpg"></a><h3><a href="/p/%[1]d">Tea %[1]d</a></h3><span class="price">$%d.50</span></div>`, n, 30+n)
			facts := []string{fmt.Sprintf(`<tr><th>Origin<td>Farm %d`, n), fmt.Sprintf(`<tr><th>Weight<td>%d g`, 100+n), `<tr><th>Form<td>Loose`, fmt.Sprintf(`<tr><th>Batch<td>B-%d`, n)}
			if n%2 == 0 {
				slices.Reverse(facts)
			}
			s.pages[fmt.Sprintf("/p/%d", n)] = layout(fmt.Sprintf("Tea %d", n), fmt.Sprintf(`<article><h1>Tea %d</h1><table>%s</table></article>`, n, strings.Join(facts, "")))
		}
		list += `</div>`
		if i%2 == 0 {
			list += `<div class="pager"><b>1</b> <a href="?page=2">2</a> <a rel="next" href="?page=2">Next</a></div>`
		}
		s.pages[path] = layout("Teas", list)
	}
	return s
}

func TestItemsOnTheList(t *testing.T) {
	req := learn.Request{Start: origin + "/c/green", Examples: example("", "name", "Tea 2", "price", "32.5")}
	result := newShop(t).gives(req, 12, `{"name":"Tea 12","price":42.5}`)
	want := `start: 'https://site.example/c/green'
parsers:
  list:
    items:
      - type: item
        each: .card
        key: [link]
        fields:
          name: h3
          price: {css: .price, as: float}
          link: {css: a, as: url}
    follow:
      - css: 'a[rel=next]'  # the next page
expect:
  item: {min: 1, filled: {name: 50%, price: 50%}}
`
	if result.Spider != want {
		t.Errorf("want\n%s", want)
	}
}

func TestItemsOnDetailPages(t *testing.T) {
	for name, path := range map[string]string{"on the first page": "/p/3", "on a later page": "/p/9", "in the sidebar too": "/p/1"} {
		t.Run(name, func(t *testing.T) {
			n := strings.TrimPrefix(path, "/p/")
			req := learn.Request{Start: origin + "/c/green", Examples: example(path, "name", "Tea "+n, "weight", "10"+n)}
			newShop(t).gives(req, 12, `{"name":"Tea 12","weight":112}`)
		})
	}
}

func TestValuesFromTheRowAndThePageBehindIt(t *testing.T) {
	req := learn.Request{Start: origin + "/c/green", Examples: example("", "name", "Tea 3", "price", "$33.50", "origin", "Farm 3")}
	newShop(t).gives(req, 12, `{"name":"Tea 12","origin":"Farm 12","price":"$42.50"}`)
}

func TestAValueThatTheRowsShare(t *testing.T) {
	req := learn.Request{Start: origin + "/c/green", Examples: example("", "name", "Tea 3", "price", "$33.50", "list", "Our teas")}
	newShop(t).gives(req, 12, `{"list":"Our teas","name":"Tea 12","price":"$42.50"}`)
}

func TestAListOfLists(t *testing.T) {
	t.Run("above detail pages", func(t *testing.T) {
		req := learn.Request{Start: origin + "/", Examples: example("/p/15", "origin", "Farm 15")}
		newShop(t).gives(req, 24, `{"origin":"Farm 24"}`)
	})
	t.Run("above rows", func(t *testing.T) {
		req := learn.Request{Start: origin + "/", Examples: example("/c/black", "name", "Tea 14", "price", "$44.50")}
		newShop(t).gives(req, 24, `{"name":"Tea 7","price":"$37.50"}`)
	})
	t.Run("with a few items on the start page", func(t *testing.T) {
		s := newShop(t)
		s.pages["/"] = strings.Replace(s.pages["/"], "<main>", `<main><p class="new"><a href="/p/3">Tea 3</a><a href="/p/4">Tea 4</a><a href="/p/5">Tea 5</a></p>`, 1)
		s.gives(learn.Request{Start: origin + "/", Examples: example("/p/3", "origin", "Farm 3")}, 24, `{"origin":"Farm 24"}`)
	})
}

func TestAStartPageThatIsTheItem(t *testing.T) {
	newShop(t).gives(learn.Request{Start: origin + "/p/5", Examples: example("", "origin", "Farm 5")}, 1, `{"origin":"Farm 5"}`)
}

func TestTheBoxesOfALayoutAreNoRows(t *testing.T) {
	box := `<div class="box"><h3>%s</h3><div>%s</div></div>`
	s := &site{T: t, pages: map[string]string{"/": fmt.Sprintf(box+box+box,
		"Offer", `<p>Only today</p><b class="price">$12,000</b><p>Engine</p><i>2.0 L</i>`, "Help", "<p>Call us", "News", "<p>None")}}
	if result := s.learn(learn.Request{Examples: example("/", "price", "$12,000", "engine", "2.0 L")}); len(result.Items) != 1 {
		t.Errorf("got %v", result.Items)
	}
}

func TestWithoutExamples(t *testing.T) {
	newShop(t).gives(learn.Request{Start: origin + "/c/green"}, 12,
		`{"batch":"B-12","image":"https://site.example/i/12.jpg","origin":"Farm 12","price":42.5,"title":"Tea 12","weight":"112 g"}`)
}

func TestAJSONAPI(t *testing.T) {
	s := &site{T: t, pages: map[string]string{
		"/api":        `{"results":[{"id":1,"title":"A"},{"id":2,"title":"B"},{"id":3,"title":"C"}],"next":"/api?page=2"}`,
		"/api?page=2": `{"results":[{"id":4,"title":"D"},{"id":5,"title":"E"}],"next":null}`,
	}}
	result := s.gives(learn.Request{Start: origin + "/api", Examples: example("", "id", "2", "name", "B")}, 5, `{"id":5,"name":"E"}`)
	if !strings.Contains(result.Spider, "key: [id]") {
		t.Error("the id is not the key")
	}
}

func TestAValueThatIsNotOnThePage(t *testing.T) {
	s := newShop(t)
	result := s.learn(learn.Request{Examples: example("/p/5", "name", "Tea 5", "origin", "Frm 5")})
	want := learn.Failure{Field: "origin", URL: origin + "/p/5", Value: "Frm 5", Reason: "it is not on the page", Nearest: "Farm 5"}
	if !slices.Equal(result.Failures, []learn.Failure{want}) || !strings.Contains(result.Spider, "name: h1") || strings.Contains(result.Spider, "origin") {
		t.Errorf("failures: %+v", result.Failures)
	}
}

func TestParseValue(t *testing.T) {
	for _, c := range []struct {
		field, text string
		want        any
	}{
		{"price", " 19.99", json.Number("19.99")}, {"price", "１９.５", json.Number("19.5")}, {"price", "1.137E+03", json.Number("1137")},
		{"price", "$19.99", "$19.99"}, {"n", "007", "007"}, {"n", "9780316125581", "9780316125581"}, {"zip_code", "99503", "99503"}, {"sold", "TRUE", true},
		{"n", "1 193", json.Number("1193")}, {"n", "1\u202f193,5", json.Number("1193.5")}, {"n", "64,46", json.Number("64.46")}, {"n", "0,125", json.Number("0.125")},
		{"n", "1.193,25", json.Number("1193.25")}, {"n", "1,193.25", json.Number("1193.25")}, {"n", "1,193,000", json.Number("1193000")}, {"n", "1'193", json.Number("1193")},
		{"n", "1,193", "1,193"}, {"n", "12 34", "12 34"}, {"n", "1,2,3", "1,2,3"}, {"mobile", "612 345 678", "612 345 678"},
	} {
		if got := learn.ParseValue(c.field, c.text); got != c.want {
			t.Errorf("%s=%s gives %#v", c.field, c.text, got)
		}
	}
}

func TestThePageLimitHolds(t *testing.T) {
	s := newShop(t)
	s.gives(learn.Request{Start: origin + "/", Examples: example("/p/15", "origin", "Farm 15"), MaxPages: 7}, 24, `{"origin":"Farm 24"}`)
	if s.fetched > 7 {
		t.Errorf("fetched %d pages", s.fetched)
	}
}

func TestADoubtNamesThePageThatSettlesIt(t *testing.T) {
	s := &site{T: t, pages: map[string]string{
		"/a": `<p class="list">$5</p><p class="sale">$5</p>`,
		"/b": `<p class="list">$7</p><p class="sale">$7</p>`,
		"/c": `<p class="list">$9</p><p class="sale">$6</p>`,
	}}
	req := learn.Request{Examples: example("/a", "cost", "$5"), URLs: []string{origin + "/b", origin + "/c"}}
	if doubt := s.learn(req).Fields[0].Doubt; doubt == nil || doubt.URL != origin+"/c" {
		t.Fatalf("the doubt is %+v", doubt)
	}
	req.Examples = append(req.Examples, example("/c", "cost", "$6")...)
	if f := s.learn(req).Fields[0]; f.Doubt != nil || f.Rule != "p.sale" {
		t.Errorf("with that example the field is %+v", f)
	}
}

func TestANameThatRepeatsIsNoKey(t *testing.T) {
	s := &site{T: t, pages: map[string]string{"/": `<ul><li><b>Ann</b> <i>Oslo</i><li><b>Bo</b> <i>Rome</i><li><b>Ann</b> <i>Bern</i></ul>`}}
	result := s.gives(learn.Request{Start: origin + "/", Examples: example("", "name", "Bo", "city", "Rome")}, 3, `{"city":"Bern","name":"Ann"}`)
	if strings.Contains(result.Spider, "key:") {
		t.Error("the spider has a key")
	}
}

package repairjob_test

import (
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

type product struct {
	ID, Price, Was, Stock, Page int
	Name, Maker, Note, Path     string
	Tags                        []string
}

// A design has the templates of a shop's pages. A list gets Rows, Page, Pages and Next.
type design struct {
	list, detail string
	folder       string // of the detail pages; /p/ if empty
	parameter    string // of the list's page number; page if empty
}

// A shop serves the same products in any design.
type shop struct {
	*httptest.Server
	mu       sync.Mutex
	design   design
	products []product
	password string // if set, pages need a login
	requests int
}

const perPage = 8

func newProduct(id int) product {
	kinds := []string{"Green tea", "乌龙茶", "Sencha", "Assam", "ほうじ茶", "Rooibos", "Pu-erh"}
	makers := []string{"Hill & Sons", "云南茶厂", "Kyoto Leaf", "Blue Garden", "Old Harbour"}
	return product{
		ID: id, Name: fmt.Sprintf("%s No. %d", kinds[id%7], 100+id*13), Price: 20 + id*7%83, Stock: 300 + id*37%411, Maker: makers[id%5],
		Note: fmt.Sprintf("Picked in the %s valley and packed by %s.", kinds[id%6], strings.Repeat("hand ", 1+id%11)+makers[id%4]),
		Tags: []string{"loose", "organic", "gift", "spring", "smoked"}[id%3 : id%3+2+id%2],
	}
}

func newShop(t *testing.T, d design) *shop {
	s := &shop{design: d}
	for id := 1; id <= 22; id++ {
		s.products = append(s.products, newProduct(id))
	}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *shop) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

// moveOn changes a fifth of the values, removes a product and adds three at the top.
func (s *shop) moveOn() {
	for i := range s.products {
		switch p := &s.products[i]; i % 5 {
		case 1:
			p.Price += 3
		case 2:
			p.Stock -= 17
		case 3:
			p.Maker = "New Moon Farm"
		}
	}
	s.products = slices.Concat([]product{newProduct(31), newProduct(32), newProduct(33)}, slices.Delete(s.products, 4, 5))
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	folder, parameter := s.design.folder, s.design.parameter
	if folder == "" {
		folder = "/p/"
	}
	if parameter == "" {
		parameter = "page"
	}
	products := slices.Clone(s.products)
	for i := range products {
		products[i].Path = folder + strconv.Itoa(products[i].ID)
	}
	_, noSession := r.Cookie("session")
	detail := slices.IndexFunc(products, func(p product) bool { return p.Path == r.URL.Path })
	page, _ := strconv.Atoi(r.FormValue(parameter))
	page = max(page, 1)
	switch {
	case r.URL.Path == "/login" && r.PostFormValue("password") == s.password:
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "yes"})
	case r.URL.Path == "/login":
		render(w, `<form method=post><input type=password name=password></form>`, nil)
	case s.password != "" && noSession != nil:
		http.Redirect(w, r, "/login", http.StatusFound)
	case detail >= 0:
		products[detail].Page = page
		render(w, s.design.detail, products[detail])
	case r.URL.Path == "/" && (page-1)*perPage < len(products) && (r.URL.RawQuery == "" || r.URL.Query().Has(parameter)):
		data := map[string]any{"Rows": products[(page-1)*perPage : min(page*perPage, len(products))], "Page": page, "Pages": []int{1, 2, 3}, "Top": products[:3]}
		if page*perPage < len(products) {
			data["Next"] = fmt.Sprintf("/?%s=%d", parameter, page+1)
		}
		if s.design.list[0] == '$' { // JSON, in which the rest of the template names the list
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(map[string]any{s.design.list[1:]: data})
			return
		}
		render(w, s.design.list, data)
	default:
		http.NotFound(w, r)
	}
}

func render(w http.ResponseWriter, text string, data any) {
	const frame = `<!doctype html><title>Tea shop</title><nav><a href="/about">About</a> <a href="/makers/all">Makers</a></nav><main>%s</main><footer>Open since 1999</footer>`
	if err := template.Must(template.New("").Parse(fmt.Sprintf(frame, text))).Execute(w, data); err != nil {
		panic(err)
	}
}

const (
	oldList = `<ul class=products>{{range .Rows}}<li class=product><a class=name href="{{.Path}}">{{.Name}}</a>
		<span class=price>${{.Price}}.50</span> <i>{{.Maker}}</i></li>{{end}}</ul>{{with .Next}}<a class=next href="{{.}}">Next</a>{{end}}`
	groupedList = `{{range .Rows}}<h2>{{.Maker}}</h2><ul class=products><li><a class=name href="{{.Path}}">{{.Name}}</a>
		<span class=price>${{.Price}}.50</span></ul>{{end}}{{with .Next}}<a class=next href="{{.}}">Next</a>{{end}}`
	oldDetail = `<h1 class=title>{{.Name}}</h1><p class=price>${{.Price}}.50</p>
		<table id=facts><tr><th>Maker<td>{{.Maker}}<tr><th>Stock<td>{{.Stock}} packs<tr><th>Code<td>SKU-{{.ID}}77</table>
		<div class=note><p>{{.Note}}</p><p>Keep <b>dry</b>.</p></div><ul class=tags>{{range .Tags}}<li>{{.}}{{end}}</ul>`

	newList = `<section class=grid><article class="card promo"><h3><a href="/offers/today">Today's offer</a></h3></article>
		{{range .Rows}}<article class=card><a href="{{.Path}}"><img src="/i/{{.ID}}.png"></a><div class=card-body><p class=by>{{.Maker}}</p>
		<h3><a href="{{.Path}}">{{.Name}}</a></h3><div><b class=amount>${{.Price}}.50</b></div></div></article>{{end}}</section>
		<aside><h3>Popular</h3>{{range .Top}}<h3><a href="{{.Path}}">{{.Name}}</a></h3>{{end}}</aside>
		<div class=pager><b>{{.Page}}</b>{{with .Next}}<a href="{{.}}">下一页</a>{{end}}</div>`
	newDetail = `<article><dl class=specs><dt>Code<dd>SKU-{{.ID}}77<dt>Stock<dd>{{.Stock}} packs<dt>Maker<dd>{{.Maker}}</dl>
		<header><h2 class=heading>{{.Name}}</h2><div class=buy><b class=amount>${{.Price}}.50</b></div></header>
		<section class=story><p>{{.Note}}</p><p>Keep <b>dry</b>.</p></section><p class=labels>{{range .Tags}}<span>{{.}}</span> {{end}}</p></article>`
)

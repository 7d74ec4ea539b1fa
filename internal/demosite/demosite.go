// Package demosite is a made-up directory of shops, for the demo and the
// examples: a list of cities, each city's list in pages, and a page for each shop.
// Unlinked from those, it has the same shops in a JSON API, behind a login, on a
// page that a script fills, and as files.
package demosite

import (
	_ "embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strconv"
)

const perPage = 4

// Spider is the YAML spider that crawls the site. Its var "site" is the site's URL.
//
//go:embed shops.yaml
var Spider string

type city struct {
	Slug, Name string
	Shops      []*shop
}

type shop struct {
	ID                          int
	Name, Trade, Address, Price string
	Rating                      float64
}

func invent() (cities []city, shops []*shop) {
	trades := []string{"Bakery", "Books", "Noodles", "Bicycles", "Tea House", "Flowers", "Records"}
	owners := []string{"Heron", "Lantern", "Copper", "Willow", "青竹", "Juniper", "さくら", "Harbour", "Magpie", "Saffron", "Otter"}
	for i, c := range []city{{Slug: "alderport", Name: "Alderport"}, {Slug: "yunxi", Name: "云溪"}, {Slug: "hoshino", Name: "星野"}, {Slug: "marrowby", Name: "Marrowby"}} {
		for range 6 + 2*i {
			n := len(shops) + 1
			trade := trades[n%len(trades)]
			s := &shop{
				ID: n, Name: owners[n%len(owners)] + " " + trade, Trade: trade,
				Address: fmt.Sprintf("%d %s Street", 3+n*7%90, owners[n*3%len(owners)]),
				Price:   fmt.Sprintf("¥1,%03d.00", n*137%1000), Rating: float64(30+n*13%21) / 10,
			}
			c.Shops, shops = append(c.Shops, s), append(shops, s)
		}
		cities = append(cities, c)
	}
	return cities, shops
}

var pages = template.Must(template.New("").Parse(`
{{- define "head"}}<!doctype html><meta charset="utf-8"><title>{{.}}</title>
<nav><a href="/">All cities</a></nav><h1>{{.}}</h1>{{end}}

{{- define "cities"}}{{template "head" "Cities"}}
<ul class="cities">{{range .}}<li><a href="/city/{{.Slug}}">{{.Name}}</a>{{end}}</ul>{{end}}

{{- define "city"}}{{template "head" .Title}}
<ul class="shops">{{range .Shops}}<li><a href="/shop/{{.ID}}">{{.Name}}</a>{{end}}</ul>
{{if .Next}}<a rel="next" href="?page={{.Next}}">More shops</a>{{end}}{{end}}

{{- define "shop"}}{{template "head" .Name}}
<p class="trade">{{.Trade}}</p>
<dl><dt>Address</dt><dd>{{.Address}}</dd>
<dt>Usual bill</dt><dd class="price">{{.Price}}</dd>
<dt>Rating</dt><dd class="rating">{{.Rating}}</dd></dl>{{end}}

{{- define "app"}}{{template "head" "Top shops"}}
<ol id="top"></ol>
<script>
fetch("/api/shops").then(answer => answer.json()).then(page => {
  for (const shop of page.shops) document.getElementById("top").appendChild(document.createElement("li")).textContent = shop.name
})
</script>{{end}}

{{- define "login"}}{{template "head" "Log in"}}
<form method="post" action="/login"><input type="hidden" name="token" value="{{.}}">
<label>Name <input name="user"></label> <label>Password <input type="password" name="password"></label>
<button>Log in</button></form>{{end}}

{{- define "members"}}{{template "head" "Discounts for members"}}
<table class="discounts">{{range .}}<tr><td>{{.Name}}<td>{{.ID}}%{{end}}</table>{{end}}

{{- define "files"}}{{template "head" "Price lists"}}
<ul class="files">{{range .}}<li><a href="/files/{{.ID}}.csv">{{.Name}}</a>{{end}}</ul>{{end}}`))

func render(w http.ResponseWriter, name string, data any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = pages.ExecuteTemplate(w, name, data) // only a client that has gone can fail it
}

// Handler serves the site: 4 cities with 36 shops.
func Handler() http.Handler {
	cities, shops := invent()
	mux := http.NewServeMux()
	serveAPI(mux, shops)
	serveMembers(mux, shops)
	serveFiles(mux, shops)
	servePeople(mux)
	serveScrolling(mux)
	serveSignedAPI(mux, shops)
	serveStories(mux, shops[:3])
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { render(w, "cities", cities) })
	mux.HandleFunc("GET /city/{slug}", func(w http.ResponseWriter, r *http.Request) {
		i := slices.IndexFunc(cities, func(c city) bool { return c.Slug == r.PathValue("slug") })
		page, _ := strconv.Atoi(r.FormValue("page"))
		if page = max(page, 1); i < 0 || page > (len(cities[i].Shops)+perPage-1)/perPage {
			http.NotFound(w, r)
			return
		}
		rest, next := cities[i].Shops[(page-1)*perPage:], 0
		if len(rest) > perPage {
			rest, next = rest[:perPage], page+1
		}
		render(w, "city", map[string]any{"Title": "Shops in " + cities[i].Name, "Shops": rest, "Next": next})
	})
	mux.HandleFunc("GET /shop/{id}", func(w http.ResponseWriter, r *http.Request) {
		if id, _ := strconv.Atoi(r.PathValue("id")); id >= 1 && id <= len(shops) {
			render(w, "shop", shops[id-1])
		} else {
			http.NotFound(w, r)
		}
	})
	return mux
}

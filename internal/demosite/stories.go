package demosite

import (
	"html/template"
	"net/http"
	"strconv"
)

const storyPages = 3

var storyTemplates = template.Must(template.New("").Parse(`
{{- define "stories"}}<!doctype html><meta charset="utf-8"><title>Stories</title>
<ul class="stories">{{range .}}<li><a href="/story/{{.ID}}">A day at {{.Name}}</a> <a href="/story/{{.ID}}?page=3">last page</a>{{end}}</ul>{{end}}

{{- define "story"}}<!doctype html><meta charset="utf-8"><title>A day at {{.Shop.Name}}</title>
<h1>A day at {{.Shop.Name}}</h1><a class="shop" href="/shop/{{.Shop.ID}}">About the shop</a>
<div class="text"><h2>{{.Time}}</h2><p>{{.Text}}</p><img src="/photos/{{.Shop.ID}}-{{.Page}}.jpg"></div>
{{if .Next}}<a rel="next" href="?page={{.Next}}">Next page</a>{{end}}{{end}}`))

// serveStories serves a story of three pages about each of the shops.
func serveStories(mux *http.ServeMux, shops []*shop) {
	times := [storyPages]string{"Morning", "Noon", "Evening"}
	texts := [storyPages]string{"The door opens at eight.", "The queue reaches the corner.", "The lights go out."}
	show := func(w http.ResponseWriter, name string, data any) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = storyTemplates.ExecuteTemplate(w, name, data) // only a client that has gone can fail it
	}
	mux.HandleFunc("GET /stories", func(w http.ResponseWriter, _ *http.Request) { show(w, "stories", shops) })
	mux.HandleFunc("GET /story/{id}", func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		page, _ := strconv.Atoi(r.FormValue("page"))
		page = max(page, 1)
		if id < 1 || id > len(shops) || page > storyPages {
			http.NotFound(w, r)
			return
		}
		data := map[string]any{"Shop": shops[id-1], "Page": page, "Time": times[page-1], "Text": texts[page-1]}
		if page < storyPages {
			data["Next"] = page + 1
		}
		show(w, "story", data)
	})
}

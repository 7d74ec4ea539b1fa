package demosite

import (
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strconv"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/transform"
)

// A person is a made-up member of a Chinese profile site.
type person struct {
	ID, Age, Height                                int
	Name, City, Sex, Income, Visits, Seen, Hobbies string
}

// The rows of a profile come in two orders and two kinds of markup, as on a site that has grown over years.
var peoplePages = template.Must(template.New("").Parse(`
{{- define "head"}}<!doctype html><meta charset="gbk"><title>{{.}}</title><meta property="og:title" content="{{.}}">{{end}}

{{- define "cities"}}{{template "head" "城市列表"}}
<ul class="cities">{{range $i, $name := .}}<li><a href="/people/city/{{$i}}">{{$name}}</a>{{end}}</ul>{{end}}

{{- define "city"}}{{template "head" "会员列表"}}
<ul class="people">{{range .People}}<li><a href="/people/{{.ID}}">{{.Name}}</a>{{end}}</ul>
{{if .Next}}<a href="?page={{.Next}}">下一页</a>{{end}}{{end}}

{{- define "person"}}{{template "head" .Name}}<h1>{{.Name}}</h1>
{{if eq .Sex "女"}}<p>性　别：{{.Sex}}　年　龄：{{.Age}}岁　月收入：{{.Income}}</p>
<p><b>最近登录：</b>{{.Seen}} <b>人气：</b>{{.Visits}}</p>
{{else}}<table><tr><th>月收入<td>{{.Income}}<th>人气<td>{{.Visits}}
<tr><th>年龄<td>{{.Age}}岁<th>性别<td>{{.Sex}}<tr><th>最近登录<td colspan="3">{{.Seen}}</table>
{{end}}<p class="tags">{{.Hobbies}}</p>
<dl class="specs"><dt>身高<dd>{{.Height}}cm<dt>居住地<dd>{{.City}}</dl>
<table class="posts"><tr><th>年份<th>标题
<tr><td rowspan="2">2025<td>春天的茶<tr><td>雨后的山<tr><td>2019<td>初来乍到</table>
<script>window.S = {id: {{.ID}}, verified: !0, badge: undefined};</script>{{end}}`))

func renderGBK(w http.ResponseWriter, name string, data any) {
	w.Header().Set("Content-Type", "text/html")
	encoder := transform.NewWriter(w, simplifiedchinese.GBK.NewEncoder())
	defer encoder.Close()
	_ = peoplePages.ExecuteTemplate(encoder, name, data) // only a client that has gone can fail it
}

// servePeople serves a profile site in GBK: 2 cities with 6 people each.
func servePeople(mux *http.ServeMux) {
	const perCity = 6
	cities := []string{"云溪", "青石"}
	var people []person
	for i := range perCity * len(cities) {
		pick := func(choices ...string) string { return choices[i%len(choices)] }
		people = append(people, person{
			ID: i + 1, Age: 24 + i, Height: 160 + 2*i, City: cities[i/perCity], Sex: pick("女", "男"),
			Name:    pick("林", "周", "许") + pick("小满", "青禾", "晚舟", "知秋"),
			Income:  pick("1.5-2万", "3000-5000元", "8千-1.2万"),
			Visits:  fmt.Sprintf("%d万2千", i+1),
			Seen:    pick("3小时前", "昨天 12:30", "刚刚", "12月5日"),
			Hobbies: pick("喝茶、爬山", "读书、骑车、摄影"),
		})
	}
	mux.HandleFunc("GET /people/{$}", func(w http.ResponseWriter, _ *http.Request) { renderGBK(w, "cities", cities) })
	mux.HandleFunc("GET /people/city/{index}", func(w http.ResponseWriter, r *http.Request) {
		city, err := strconv.Atoi(r.PathValue("index"))
		if err != nil || city < 0 || city >= len(cities) {
			http.NotFound(w, r)
			return
		}
		listed := people[city*perCity:][:perCity]
		if r.FormValue("page") == "2" {
			renderGBK(w, "city", map[string]any{"People": listed[perPage:]})
		} else {
			renderGBK(w, "city", map[string]any{"People": listed[:perPage], "Next": 2})
		}
	})
	mux.HandleFunc("GET /people/{id}", func(w http.ResponseWriter, r *http.Request) {
		if i := slices.IndexFunc(people, func(p person) bool { return strconv.Itoa(p.ID) == r.PathValue("id") }); i >= 0 {
			renderGBK(w, "person", people[i])
		} else {
			http.NotFound(w, r)
		}
	})
}

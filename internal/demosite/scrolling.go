package demosite

import (
	"fmt"
	"net/http"
)

// scrollingPage searches the shops, and loads ten more whenever its end comes into view.
const scrollingPage = `<!doctype html><meta charset="utf-8"><title>Find a shop</title>
<style>li {height: 120px}</style>
<input id="q" placeholder="Name or trade, then Enter">
<ol id="found"></ol><div id="end" style="height: 1px"></div>
<script>
const [q, found, end] = ["q", "found", "end"].map(id => document.getElementById(id))
let cursor = ""
const observer = new IntersectionObserver(async ([entry]) => {
  if (!entry.isIntersecting) return
  observer.unobserve(end)
  const page = await (await fetch("/api/shops?" + new URLSearchParams({cursor}))).json()
  for (const shop of page.shops.filter(shop => shop.name.toLowerCase().includes(q.value.toLowerCase()))) {
    const row = found.appendChild(document.createElement("li"))
    row.append(Object.assign(document.createElement("b"), {textContent: shop.name}), " ")
    row.append(Object.assign(document.createElement("span"), {textContent: shop.price, className: "price"}))
  }
  cursor = page.next
  if (cursor) observer.observe(end)
})
q.onkeydown = event => {
  if (event.key != "Enter") return
  cursor = ""
  found.replaceChildren()
  observer.observe(end)
}
</script>`

func serveScrolling(mux *http.ServeMux) {
	mux.HandleFunc("GET /find", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(w, scrollingPage)
	})
}

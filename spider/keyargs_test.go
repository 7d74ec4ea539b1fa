package spider_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/store/sqlite"
)

func TestKeyArgsMakeRequestsDistinct(t *testing.T) {
	var products strings.Builder
	for i := range 60 {
		fmt.Fprintf(&products, `<a href="/seller/%d">p%d</a>`, i%3, i)
	}
	routes := testsite.Routes{
		"/products": testsite.Body(asHTML, products.String()),
		"/menu":     testsite.Body(asHTML, `<a href=/list>tea</a><a href=/list>rice</a>`),
		"/list":     testsite.Body(asHTML, `<a class=next href=/list2>2</a><a class=d href=/seller/0>x</a>`),
		"/list2":    testsite.Body(asHTML, `<a class=next href=/list>1</a><a class=d href=/seller/1>y</a>`),
		"/cards":    testsite.Body(asHTML, `<a href=/seller/0><img></a><a href=/seller/0>x</a><a href=/seller/1>y</a><a href=/seller/1><img></a>`),
	}
	for i := range 3 {
		routes[fmt.Sprint("/seller/", i)] = testsite.Body(asHTML, "<h1>seller</h1>")
	}
	const (
		byName = "\n  d: {items: [{type: t, key: [name], fields: {name: {arg: name}}}]}"
		links  = "\nparsers:\n  l: {follow: [{css: a, parser: d, args: {name: {}}}]}"
	)
	for name, c := range map[string]struct {
		spider       string
		items, pages int64
	}{
		"an arg":         {"start: SITE/products" + links + byName, 60, 61},
		"in a value":     {"start: SITE/products" + links + "\n  d: {items: [{type: t, key: [id], fields: {id: {value: 'p-${name}'}}}]}", 60, 61},
		"not in the key": {"start: SITE/products" + links + "\n  d: {items: [{type: t, key: [u], fields: {u: {page: url}, name: {arg: name}}}]}", 3, 4},
		"image links":    {"start: SITE/cards" + links + byName, 2, 3},
		"starts":         {"start: [{url: SITE/seller/0, args: {name: a}}, {url: SITE/seller/0, args: {name: b}}]\nparsers:" + byName, 2, 2},
		"through a list": {`start: SITE/menu
parsers:
  m: {follow: [{css: a, parser: l, args: {kind: {}}}]}
  l: {follow: [a.next, {css: a.d, parser: d, args: {kind: {arg: kind}, name: {}}}]}
  d: {items: [{type: t, key: [kind, name], fields: {kind: {arg: kind}, name: {arg: name}}}]}`, 4, 9},
		"a counter in a loop": {`start: {url: SITE/list, args: {n: 1}}
limits: {max_pages: 50}
parsers:
  l: {items: [{type: t, key: [n], fields: {n: {arg: n}}}], follow: [{css: a.next, args: {n: {arg: n, add: 1}}}]}`, 2, 2},
		"a trail in a loop": {`start: {url: SITE/list, args: {trail: top}}
limits: {max_pages: 50}
parsers:
  l: {items: [{type: t, key: [trail], fields: {trail: {arg: trail}}}], follow: [{css: a.next, parser: m, args: {up: {arg: trail}}}]}
  m: {follow: [{css: a.next, parser: l, args: {trail: {value: '${up}/x'}}}]}`, 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			_, status, err := crawl(t, c.spider, testsite.Serve(t, routes).URL, engine.Config{})
			if err != nil || status.Counts.Items != c.items || status.Counts.Done != c.pages || status.Collisions > 0 {
				t.Errorf("want %d items from %d pages, got %+v, %d collisions, error %v", c.items, c.pages, status.Counts, status.Collisions, err)
			}
		})
	}
}

// Other key args would give the run's finished pages new keys, and fetch them again.
func TestARunKeepsTheKeyArgsThatItBeganWith(t *testing.T) {
	site := testsite.Serve(t, testsite.Body(asHTML, `<a href=/d>a</a><a href=/d>b</a>`))
	text := "start: " + site.URL + `
parsers:
  l: {follow: [{css: a, parser: d, args: {name: {}}}]}
  d: {items: [{type: t, key: [name], fields: {name: {arg: name}}}]}`
	store, err := sqlite.Open(filepath.Join(t.TempDir(), "trawl.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	without := load(t, text).Spider
	without.KeyArgs = nil
	if err := engine.Create(t.Context(), without, store); err != nil {
		t.Fatal(err)
	}
	for run, want := range []int{1, 2} {
		items, _, err := crawl(t, text, site.URL, engine.Config{Store: store})
		if err != nil || len(items) != want {
			t.Errorf("run %d gave %d items, want %d; error %v", run+1, len(items), want, err)
		}
	}
}

//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// sharedKeysSpider returns a spider for a page whose 50 items share 5 keys.
func sharedKeysSpider(t *testing.T, rule string) (site *testsite.Site, spider string) {
	var page strings.Builder
	for n := range 50 {
		fmt.Fprintf(&page, "<li><b>key %d</b><i>%d</i></li>", n%5, n)
	}
	site = testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		testsite.Body("text/html", page.String())(w, r)
	}))
	return site, "name: shop\nstart: " + site.URL + "/\nparsers: {list: {items: [{type: product, each: li, key: name, " + rule +
		"fields: {name: b, n: {css: i, as: int}}}]}}\n"
}

func TestDroppedItemsCanBeListed(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) *shell{
		"sqlite": newShell,
		"redis":  func(t *testing.T) *shell { return newCluster(t, testserver.Redis(t).URL()+"?partitions=3").shell },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := open(t)
			site, spider := sharedKeysSpider(t, "")
			sh.write("shop.yaml", spider)
			crawl := sh.run(3, "crawl", "shop.yaml", "--delay", "0")
			crawl.says("45 items", "trawl items shop --dropped", "on_conflict: first")
			kept := map[string]bool{}
			for _, item := range decodeLines[trawl.Item](t, crawl.stdout.String()) {
				kept[item.ID] = true
			}

			listed := sh.run(0, "items", "shop", "--dropped").stdout.String()
			numbers, ids := map[int]bool{}, map[string]bool{}
			for _, item := range decodeLines[trawl.Item](t, listed) {
				var data struct {
					N       int
					KeptID  string `json:"_kept_id"`
					KeptURL string `json:"_kept_url"`
				}
				err := json.Unmarshal(item.Data, &data)
				if err != nil || data.N < 5 || !kept[data.KeptID] || kept[item.ID] || data.KeptURL != site.URL+"/" || item.Type != "product_dropped" {
					t.Fatalf("%+v: %s, %v", item, item.Data, err)
				}
				numbers[data.N], ids[item.ID] = true, true
			}
			if len(numbers) != 45 || len(ids) != 45 {
				t.Errorf("%d items with %d IDs", len(numbers), len(ids))
			}
			sh.run(0, "items", "shop", "--dropped", "-o", "dropped.csv").says("45 items")
			sh.run(2, "items", "shop", "--dropped", "--changes").says("cannot be combined")
			server := sh.serve()
			if got := sh.run(0, "items", "shop", "--dropped", "--server", server.URL).stdout.String(); got != listed {
				t.Errorf("the server lists\n%s", got)
			}
		})
	}
}

func TestExpectedRepeatsAreNotDropped(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	_, spider := sharedKeysSpider(t, "on_conflict: first, ")
	sh.write("shop.yaml", spider)
	for night := range 2 { // on the second, a memo stands in for the parser
		items := decodeLines[trawl.Item](t, sh.run(0, "crawl", "shop.yaml", "--delay", "0", "--incremental").stdout.String())
		status := sh.status("shop")
		if len(items) != 5 || items[0].KeepFirst || status.Collisions != 0 || status.Unchanged != int64(night) {
			t.Errorf("night %d: %d items, %+v", night, len(items), status)
		}
	}
	sh.write("last.yaml", strings.Replace(spider, "first", "last", 1))
	sh.run(2, "check", "last.yaml").prints(`unknown value for on_conflict "last"`)
	sh.write("keyless.yaml", strings.Replace(spider, "key: name, ", "", 1))
	sh.run(2, "check", "keyless.yaml").prints(`item "product" has no "key"`)
}

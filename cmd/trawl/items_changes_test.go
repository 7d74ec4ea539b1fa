//go:build unix

package main

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestItemsShowsARemovalAfterAFailure(t *testing.T) {
	t.Parallel()
	const removed = `removed {"title":"c","price":3}`
	type night struct{ c, want string } // the state of book c, and the changes
	for name, nights := range map[string][]night{
		"one failure":             {{"failing", ""}, {"gone", removed}, {"gone", ""}},
		"more failures than runs": {{"failing", ""}, {"failing", ""}, {"failing", ""}, {"gone", removed}, {"gone", ""}},
		"back again":              {{"failing", ""}, {"there", `added {"title":"c","price":3}`}},
		"two runs not published":  {{"down", ""}, {"down", ""}, {"gone", removed}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t)
			shop := &bookshop{prices: map[string]int{"a": 1, "b": 2, "c": 3}, priceClass: "price"}
			var failing, down atomic.Bool
			shop.Site = testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if failing.Load() && r.URL.Path == "/c" || down.Load() && r.URL.Path != "/robots.txt" {
					w.WriteHeader(http.StatusInternalServerError)
					return
				}
				shop.ServeHTTP(w, r)
			}))
			sh.write("books.yaml", strings.Replace(shop.spider("p.price", ""), "incremental: true\n", "", 1))
			crawl := []string{"crawl", "books.yaml", "--retries", "0"}
			sh.run(0, crawl...)
			for i, night := range nights {
				exit := 0
				failing.Store(night.c == "failing")
				down.Store(night.c == "down")
				switch night.c {
				case "down":
					exit = 1
				case "failing":
					exit = 3
				case "gone":
					shop.change(func() { delete(shop.prices, "c") })
				}
				sh.run(exit, crawl...)
				if got := changesIn(t, sh.run(0, "items", "books", "--changes").stdout.String()); got != night.want {
					t.Errorf("run %d: got %q, want %q", i+2, got, night.want)
				}
			}
		})
	}
}

func TestItemsShowsAServersChanges(t *testing.T) {
	t.Parallel()
	sh, shop := newShell(t), newBookshop(t)
	sh.write("books.yaml", shop.spider("p.price", ""))
	server := sh.serve().URL
	sh.run(0, "crawl", "books.yaml")
	sh.run(2, "items", "books", "--changes", "--server", server).says("no earlier published run")
	shop.change(func() { shop.prices = map[string]int{"a": 1, "b": 20, "d": 4} })
	sh.run(0, "crawl", "books.yaml").says("1 added, 1 changed, 1 removed since run 1")
	local, remote := sh.run(0, "items", "books", "--changes").stdout.String(), sh.run(0, "items", "books", "--changes", "--server", server).stdout.String()
	if remote != local || strings.Count(remote, "\n") != 3 {
		t.Errorf("from the server:\n%sfrom the store:\n%s", remote, local)
	}
}

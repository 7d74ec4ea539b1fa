//go:build unix

package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testing/testsite"
)

// detailSpider has items that keep their key on a block page.
const detailSpider = `start: %s/list/1
limits: {delay: 0s, retries: 0}
parsers:
  list:
    follow: [{css: "a[rel=next]"}, {css: li a, parser: product}]
  product:
    items: {type: product, key: [name], fields: {name: {page: url, regex: 'p\d+$'}, price: {css: .price, as: int}}}
`

// withAndWithoutChanges runs a test on a shop whose database deletes removed items.
func withAndWithoutChanges(t *testing.T, spider string, test func(s shop)) {
	t.Parallel()
	for _, changes := range []bool{false, true} {
		t.Run(fmt.Sprint("changes=", changes), func(t *testing.T) {
			onBothStores(t, func(t *testing.T, store string) {
				s := newShop(t, "")
				s.env = []string{"TRAWL_STORE=" + store}
				s.write("shop.yaml", fmt.Sprintf(spider+"output: 'shop.db?removals=delete'\nchanges: %t\n", s.url, changes))
				s.night(0, nil)
				test(s)
			})
		})
	}
}

func withFault(path string, fault http.Handler) func(*shopState) {
	return func(s *shopState) { s.Faults[path] = fault }
}

func withoutFaults(s *shopState) { clear(s.Faults) }

func TestAListThatEndsEarlyDeletesNothingForOneRun(t *testing.T) {
	for name, spider := range map[string]string{"lists": shopSpider, "details": detailSpider} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutChanges(t, spider, func(s shop) {
				for _, fault := range []http.Handler{testsite.BlockPage(), testsite.Status(404)} {
					s.night(3, withFault("/list/10", fault)).says(s.url+"/list/10 should have items", "0 removed", "20 items absent")
					s.equal("the rows", s.rows("shop.db"), s.truth())
					s.night(0, withoutFaults).says("0 removed")
				}
				s.night(3, withFault("/list/10", testsite.BlockPage()))
				s.night(3, withFault("/list/9", testsite.BlockPage()), "--max-drop", "20%")
				s.equal("the rows after two such runs", s.rows("shop.db"), s.truth())
				s.night(3, withFault("/list/8", testsite.BlockPage()), "--max-drop", "20%")
				s.equal("the rows after three", s.rows("shop.db"), s.truth()[:160])
				s.night(0, withoutFaults)
				s.night(3, func(s *shopState) { s.Remove(181, 199); s.Faults["/list/10"] = testsite.BlockPage() })
				s.equal("the rows after the first run", len(s.rows("shop.db")), 200)
				s.night(0, nil)
				s.equal("the rows after the second run", s.rows("shop.db"), s.truth()[:180])
			})
		})
	}
}

func TestAListThatAlwaysEndsInAMissingPageMayShrink(t *testing.T) {
	const nextNumber = `follow: {url: "/list/${n}", args: {n: {page: url, regex: '\d+$', as: int, add: 1}}}`
	spider := strings.Replace(shopSpider, `follow: "a[rel=next]"`, nextNumber, 1)
	withAndWithoutChanges(t, spider, func(s shop) {
		s.night(0, func(s *shopState) { s.Remove(181, 200) }).says("20 removed")
		s.equal("the rows", s.rows("shop.db"), s.truth())
	})
}

func TestAnEmptyItemReplacesNoRowForOneRun(t *testing.T) {
	withAndWithoutChanges(t, detailSpider, func(s shop) {
		block := withFault("/product/p0007", testsite.BlockPage())
		s.night(3, func(s *shopState) { block(s); s.Prices["p0008"] = 99 }).says(s.url+"/product/p0007 should have items", "2 changed")
		s.equal("the rows", s.rows("shop.db"), s.truth())
		s.night(0, func(s *shopState) { clear(s.Faults); s.Prices["p0007"] = 70 })
		s.equal("the rows of a good night", s.rows("shop.db"), s.truth())

		s.night(3, block)
		s.night(0, nil)
		s.equal("empty in two runs", slices.Contains(s.rows("shop.db"), "p0007=null"), true)
	})
}

func TestANoticeOnSeveralPagesReplacesNoRowForOneRun(t *testing.T) {
	spider := strings.Replace(detailSpider, "price: {", "title: h1, price: {", 1)
	withAndWithoutChanges(t, spider, func(s shop) {
		s.night(0, func(s *shopState) {
			s.Faults["/product/p0007"] = testsite.Body("text/html", "<h1>Green tea</h1><p class=price>7")
			s.Faults["/product/p0009"] = testsite.Body("text/html", "<h1>Teapot</h1><p class=price>9")
		})
		s.night(3, func(s *shopState) {
			s.Faults["/product/p0007"] = testsite.Body("text/html", "<h1>Down for maintenance</h1>")
			s.Faults["/product/p0009"] = s.Faults["/product/p0007"]
		}).says(s.url + "/product/p0007 should have items")
		s.equal("the rows", s.rows("shop.db"), s.truth())
		s.night(0, nil)
		s.equal("a notice in two runs", slices.Contains(s.rows("shop.db"), "p0009=null"), true)
	})
}

func TestPagesThatShareANewStatusAreNoNotice(t *testing.T) {
	t.Parallel()
	s := newShop(t, "")
	s.write("shop.yaml", fmt.Sprintf(strings.Replace(detailSpider, "price: {", "stock: i, price: {", 1), s.url)+"output: shop.db\n")
	setStock := func(state *shopState, n int, html string) {
		state.Faults["/product/"+testsite.ProductName(n)] = testsite.Body("text/html", html)
	}
	s.night(0, func(state *shopState) {
		for n := 1; n <= 4; n++ {
			setStock(state, n, fmt.Sprintf("<i>%d left</i><p class=price>%d", 1+n%2, n))
		}
	})
	s.night(0, func(state *shopState) {
		setStock(state, 1, "<i>Sold out</i>")
		setStock(state, 2, "<i>Sold out</i>")
	})
	s.equal("the rows", s.rows("shop.db")[:3], []string{"p0001=null", "p0002=null", "p0003=3"})
}

func TestAnEmptyItemReplacesNothingInACorpus(t *testing.T) {
	t.Parallel()
	s := newShop(t, "")
	s.write("shop.yaml", fmt.Sprintf(detailSpider, s.url)+"accumulate: true\noutput: shop.jsonl\n")
	s.night(0, nil)
	s.night(3, withFault("/product/p0007", testsite.BlockPage()))
	s.equal("the corpus", s.lines("shop.jsonl"), s.truth())
}

func TestARetryThatGetsABlockPageDeletesNothing(t *testing.T) {
	withAndWithoutChanges(t, shopSpider, func(s shop) {
		s.night(3, withFault("/list/10", testsite.Status(403)))
		s.site.Change(withFault("/list/10", testsite.BlockPage()))
		s.run(3, "retry", "shop", "shop.yaml").says(s.url + "/list/10 should have items")
		s.equal("the rows", s.rows("shop.db"), s.truth())
	})
}

func TestANarrowerScopeDeletesMostRowsOnlyInItsSecondRun(t *testing.T) {
	withAndWithoutChanges(t, shopSpider, func(s shop) {
		s.night(0, nil, "--exclude", "/list/2$").says("180 items absent")
		s.equal("the rows", s.rows("shop.db"), s.truth())
		s.night(0, nil, "--exclude", "/list/2$")
		s.equal("the rows", s.rows("shop.db"), s.truth()[:20])
	})
}

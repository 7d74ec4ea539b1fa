package testsite

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Catalog is a shop that a test changes between runs. /list/1 is the first of a chain of
// list pages. Each row there has a product's name and price, and links to /product/NAME.
type Catalog struct {
	mu sync.Mutex
	CatalogState
}

// CatalogState is what a Catalog serves.
type CatalogState struct {
	Prices     map[string]int // by name
	PerPage    int
	PriceClass string
	// Faults answer in place of the pages at their paths.
	Faults map[string]http.Handler
}

// BlockPage answers 200 with a page that has none of a site's content.
func BlockPage() http.Handler {
	return Body("text/html", "<title>Access denied</title><p>Please try again later.")
}

// ProductName returns the name of a Catalog's product with a number.
func ProductName(n int) string { return fmt.Sprintf("p%04d", n) }

// NewCatalog returns a shop with products numbered from 1, each priced at its number.
func NewCatalog(products, perPage int) *Catalog {
	c := &Catalog{CatalogState: CatalogState{Prices: map[string]int{}, PerPage: perPage, PriceClass: "price", Faults: map[string]http.Handler{}}}
	for n := 1; n <= products; n++ {
		c.Prices[ProductName(n)] = n
	}
	return c
}

// Change calls change while no request is being answered.
func (c *Catalog) Change(change func(*CatalogState)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.CatalogState)
}

// Remove takes the products from first to last off the site.
func (s *CatalogState) Remove(first, last int) {
	for n := first; n <= last; n++ {
		delete(s.Prices, ProductName(n))
	}
}

func (c *Catalog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.handler(r.URL.Path).ServeHTTP(w, r)
}

func (c *Catalog) handler(path string) http.Handler {
	c.mu.Lock()
	defer c.mu.Unlock()
	if fault := c.Faults[path]; fault != nil {
		return fault
	}
	name := strings.TrimPrefix(path, "/product/")
	if price, ok := c.Prices[name]; ok {
		return Body("text/html", fmt.Sprintf("<title>%s</title><h1>%[1]s</h1><p class=%s>%d</p>", name, c.PriceClass, price))
	}
	pages := slices.Collect(slices.Chunk(slices.Sorted(maps.Keys(c.Prices)), c.PerPage))
	number, err := strconv.Atoi(strings.TrimPrefix(path, "/list/"))
	if err != nil || number < 1 || number > len(pages) {
		return http.NotFoundHandler()
	}
	body := fmt.Sprintf("<title>Page %d</title><ul>", number)
	for _, name := range pages[number-1] {
		body += fmt.Sprintf("<li><a href=/product/%s>%[1]s</a> <b class=%s>%d</b>", name, c.PriceClass, c.Prices[name])
	}
	if number < len(pages) {
		body += fmt.Sprintf("</ul><a rel=next href=/list/%d>Next</a>", number+1)
	}
	return Body("text/html", body)
}

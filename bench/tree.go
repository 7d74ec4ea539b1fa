//go:build unix

package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
)

// tree is a generated site of small pages. Each links to its ten children, to its
// parent, to the ten pages of a menu and to two pages anywhere, which no cache of
// recent links can foresee.
type tree struct{ pages int }

func (tree) path(page int) string {
	if page == 0 {
		return "/index.html"
	}
	return "/page/" + strconv.Itoa(page) + ".html"
}

// number undoes path.
func (t tree) number(path string) (page int, ok bool) {
	page, _ = strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(path, "/page/"), ".html"))
	return page, page >= 0 && page < t.pages && t.path(page) == path
}

func (tree) title(page int) string { return "Page " + strconv.Itoa(page) }

func (t tree) page(path string) []byte {
	page, ok := t.number(path)
	if !ok {
		return nil
	}
	anywhere := rand.New(rand.NewPCG(uint64(page), 0))
	links := []int{(page - 1) / 10, anywhere.IntN(t.pages), anywhere.IntN(t.pages)}
	for i := 1; i <= 10; i++ {
		links = append(links, i, 10*page+i)
	}
	text := fmt.Appendf(make([]byte, 0, 2048), "<!doctype html><html><head><title>%s</title></head><body><ul>", t.title(page))
	for _, to := range links {
		if to < t.pages {
			text = append(append(append(text, `<li><a href="`...), t.path(to)...), `">A page</a></li>`...)
		}
	}
	return append(text, "</ul></body></html>"...)
}

// check requires at least some number of pages in a crawler's output, each once and with
// its title. It takes a byte of memory for each page. It does not decode the lines as
// JSON, which would take a minute for ten million; the URLs and titles need no escapes.
func (t tree) check(path string, least int, sites ...string) error {
	found := map[string][]bool{}
	for _, site := range sites {
		found[strings.TrimPrefix(site, "http://")] = make([]bool, t.pages)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var n int
	lines := bufio.NewScanner(bufio.NewReaderSize(file, 1<<20))
	for lines.Scan() {
		line := lines.Text()
		host, path, _ := strings.Cut(stringAfter(line, `"url":"http://`), "/")
		pages := found[host]
		page, ok := t.number("/" + path)
		if !ok || pages == nil || pages[page] || stringAfter(line, `"title":"`) != t.title(page) {
			return fmt.Errorf("this item is wrong, or comes twice: %s", line)
		}
		pages[page] = true
		n++
	}
	if err := lines.Err(); err != nil {
		return err
	}
	if n < least {
		return fmt.Errorf("there are %d pages, not %d", n, least)
	}
	return nil
}

// stringAfter returns the text from a prefix to the next quote.
func stringAfter(line, prefix string) string {
	_, rest, _ := strings.Cut(line, prefix)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

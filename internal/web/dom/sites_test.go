package dom

import (
	"bytes"
	"flag"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/web/weburl"
)

var everyPage = flag.Bool("all", false, "read every page of the real sites, not every twentieth")

// The Japanese reference shares the Chinese one's folder.
var sites = []string{testserver.PostgresManual, testserver.JDKManual, testserver.PythonManual, testserver.ChineseReference}

// pagesOf yields the paths and the texts of a site's pages.
func pagesOf(t testing.TB, start string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		var pages int
		err := filepath.WalkDir(filepath.Dir(testserver.Find(t, start))+"/", func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".html" {
				return err
			}
			if pages++; pages%20 != 1 && !*everyPage {
				return nil
			}
			page, err := os.ReadFile(path)
			if err == nil && !yield(path, page) {
				return fs.SkipAll
			}
			return err
		})
		if err != nil || pages == 0 {
			t.Errorf("%s: %d pages, %v", start, pages, err)
		}
	}
}

// The fuzz target holds the scanner against the tokenizer. This holds it against
// the whole parser.
func TestScanAgreesWithTheTreeOnRealSites(t *testing.T) {
	for _, start := range sites {
		for path, page := range pagesOf(t, start) {
			title, links := outlineByTree(t, string(page))
			got := Scan(page)
			if got.Title != title || !slices.Equal(slices.Sorted(slices.Values(got.Links)), links) {
				t.Errorf("%s: the scanner has %q and %d links, the tree %q and %d", path, got.Title, len(got.Links), title, len(links))
			}
		}
	}
}

func outlineByTree(t *testing.T, page string) (title string, links []string) {
	root, err := html.ParseWithOptions(strings.NewReader(page), html.ParseOptionEnableScripting(false))
	if err != nil {
		t.Fatal(err)
	}
	for n := range root.Descendants() {
		if n.Type == html.ElementNode && n.Data == "title" && n.Namespace == "" && title == "" && n.FirstChild != nil {
			title = collapse(n.FirstChild.Data, isHTMLSpace)
		}
		for _, a := range n.Attr {
			switch n.Data + " " + a.Key {
			case "a href", "area href", "frame src", "iframe src":
				link, _, _ := strings.Cut(a.Val, "#")
				if weburl.Route(a.Val) != "" {
					link = a.Val
				}
				links = append(links, link)
			case "meta http-equiv":
				if content, _ := (Node{n: n}).Attr("content"); strings.EqualFold(a.Val, "refresh") {
					links = append(links, content[strings.LastIndexAny(content, ";=")+1:])
				}
			}
		}
	}
	slices.Sort(links)
	return title, slices.Compact(links)
}

// TestRealSitesAreBuiltAsHTMLParseDoes reads every twentieth page, or with -all
// every page, and says how many the builder leaves to html.Parse.
func TestRealSitesAreBuiltAsHTMLParseDoes(t *testing.T) {
	for _, start := range sites {
		pages, declined := 0, map[string]int{}
		for path, page := range pagesOf(t, start) {
			pages++
			declined[checkBuilt(t, path, page)]++
		}
		built := declined[""]
		delete(declined, "")
		if t.Logf("%s: %d of %d pages are left to html.Parse: %v", filepath.Dir(start), pages-built, pages, declined); built*10 < pages*9 {
			t.Error("that is over a tenth")
		}
	}
}

func BenchmarkTree(b *testing.B) {
	var pages [][]byte
	var size int64
	for _, page := range pagesOf(b, testserver.JDKManual) {
		pages, size = append(pages, page), size+int64(len(page))
	}
	for _, way := range []struct {
		name string
		read func([]byte)
	}{
		{"html.Parse", func(page []byte) { _, _ = html.Parse(bytes.NewReader(page)) }},
		{"kept", func(page []byte) { _, _ = Parse(page) }},
		{"released", func(page []byte) { root, _ := Parse(page); root.Release() }},
		{"borrowed", func(page []byte) { root, _ := Parser{Borrow: true}.Parse(page); root.Release() }},
		{"linked", func(page []byte) { root, _ := Parse(page); root.Unwrap(); root.Release() }},
		{"scan", func(page []byte) { Scan(page) }},
	} {
		b.Run(way.name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				for _, page := range pages {
					way.read(page)
				}
			}
		})
	}
}

package content

import (
	"bytes"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/andybalholm/cascadia"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	gmhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// A manual's main text is what its generator's template puts between the bars.
// Nothing here shares code with the extractor, and another parser reads the
// Markdown back, so text that it would not show counts as lost.
type manual struct {
	name, start, suffix string
	main, bars          string // CSS selectors
	// Unless TEST_EVERY_PAGE is set, the sample is one page that has every
	// structure, and one in each step of the others.
	rich string
	step int
}

const docBookBars = "div.navheader, div.navfooter"

var manuals = []manual{
	{"Python", testserver.PythonManual, ".html", "div.body", "div.related, div.sphinxsidebar, div.mobile-nav, div.footer", "library/struct.html", 60},
	{"Chinese", testserver.ChineseReference, ".zh-cn.html", "body", docBookBars, "ch03.zh-cn.html", 16},
	{"Japanese", testserver.JapaneseReference, ".ja.html", "body", docBookBars, "ch03.ja.html", 16},
}

func (m manual) pages(t testing.TB) (paths []string) {
	err := filepath.WalkDir(filepath.Dir(testserver.Find(t, m.start)), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, m.suffix) {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil || len(paths) < 10 {
		t.Fatalf("%d pages: %v", len(paths), err)
	}
	if os.Getenv("TEST_EVERY_PAGE") != "" {
		return paths
	}
	sample := []string{filepath.Join(filepath.Dir(m.start), m.rich)}
	for chunk := range slices.Chunk(paths, m.step) {
		sample = append(sample, chunk[len(chunk)-1])
	}
	return sample
}

// A share is how much of something was found again.
type share struct{ found, of int }

func (s *share) add(other share) { s.found, s.of = s.found+other.found, s.of+other.of }

func (s share) percent() float64 { return 100 * float64(s.found) / float64(s.of) }

// common counts the wanted that are among the got, each of which serves once.
func common[T comparable](wanted, got []T) share {
	left := make(map[T]int, len(got))
	for _, v := range got {
		left[v]++
	}
	s := share{of: len(wanted)}
	for _, v := range wanted {
		if left[v]--; left[v] >= 0 {
			s.found++
		}
	}
	return s
}

// structures are what must come back as the same kind of element, with the same content.
var structures = []struct {
	name, css string
	content   func(*html.Node) string
}{
	{"headings", "h1, h2, h3, h4, h5, h6", func(n *html.Node) string { return n.Data + letters(n) }},
	{"list items", "li", letters},
	{"table cells", "table:has(thead) td", letters},
	{"code blocks", "pre", func(n *html.Node) string { return strings.TrimRight(strings.TrimLeft(textOf(n), "\n"), " \t\n") }},
	{"links", "a[href]", func(n *html.Node) string { return htmltree.Attr(n, "href") }},
}

func TestRealManuals(t *testing.T) {
	for _, m := range manuals {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			var text share
			kept, worst, pages := make([]share, len(structures)), 100.0, m.pages(t)
			for _, path := range pages {
				source, address := readPage(t, path)
				want, bars := m.split(t, source, address)
				got := readBack(t, source, address)

				page := common(runs(want), runs(got))
				if text.add(page); page.percent() < 95 {
					t.Errorf("%s: %.1f%% of the main text is kept", path, page.percent())
				}
				worst = min(worst, page.percent())
				if leaked := leaks(bars, want, got); len(leaked) > 0 {
					t.Errorf("%s: from the navigation: %q", path, leaked)
				}
				for i, s := range structures {
					kept[i].add(common(each(want, s.css, s.content), each(got, s.css, s.content)))
				}
			}
			t.Logf("%d pages: %.2f%% of the main text, and %.1f%% on the worst page", len(pages), text.percent(), worst)
			if text.percent() < 99.5 {
				t.Error("too little is kept")
			}
			for i, s := range structures {
				if t.Logf("%s: %d of %d (%.2f%%)", s.name, kept[i].found, kept[i].of, kept[i].percent()); kept[i].of == 0 || kept[i].percent() < 95 {
					t.Errorf("too few %s are intact", s.name)
				}
			}
		})
	}
}

// Most sites mark their parts less well than a manual does.
func TestRealManualsWithoutHints(t *testing.T) {
	hints := regexp.MustCompile(` (class|id|role|rel|accesskey|aria-label)="[^"]*"`)
	unnamed := strings.NewReplacer("<nav", "<div", "</nav", "</div", "<aside", "<div", "</aside", "</div", "<section", "<div", "</section", "</div")
	for _, m := range manuals {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			var text, clean share
			m.step *= 10
			for _, path := range m.pages(t) {
				source, address := readPage(t, path)
				want, bars := m.split(t, source, address)
				got := readBack(t, []byte(unnamed.Replace(hints.ReplaceAllString(string(source), ""))), address)
				text.add(common(runs(want), runs(got)))
				if clean.of++; len(leaks(bars, want, got)) == 0 {
					clean.found++
				}
			}
			if t.Logf("%.2f%% of the main text; %d of %d pages have nothing from the navigation", text.percent(), clean.found, clean.of); text.percent() < 95 {
				t.Error("too little is kept")
			}
		})
	}
}

func TestTheMeasureSeesNavigation(t *testing.T) {
	for _, m := range manuals {
		source, address := readPage(t, filepath.Join(filepath.Dir(testserver.Find(t, m.start)), m.rich))
		want, bars := m.split(t, source, address)
		whole := parseTree(t, source, address)
		if len(leaks(bars, want, whole)) == 0 || common(runs(want), runs(bars)).percent() > 50 {
			t.Errorf("%s: the whole page, or its bars alone, would pass", m.name)
		}
	}
}

func readPage(t testing.TB, path string) (source []byte, address *url.URL) {
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return source, &url.URL{Scheme: "http", Host: "site.test", Path: filepath.ToSlash(path)}
}

// parseTree makes links absolute, if it is given an address, and spells them one way.
func parseTree(t *testing.T, source []byte, address *url.URL) *html.Node {
	root, err := html.Parse(bytes.NewReader(source))
	if err != nil {
		t.Fatal(err)
	}
	for n := range root.Descendants() {
		for i, a := range n.Attr {
			if a.Key != "href" && a.Key != "src" {
				continue
			}
			if to, err := url.Parse(a.Val); err == nil {
				if address != nil {
					to = address.ResolveReference(to)
				}
				if to.Host != "" && to.Path == "" {
					to.Path = "/"
				}
				n.Attr[i].Val, _ = url.PathUnescape(to.String())
			}
		}
	}
	return root
}

// split returns a page's main text and its bars.
func (m manual) split(t *testing.T, source []byte, address *url.URL) (main, bars *html.Node) {
	root, bars := parseTree(t, source, address), &html.Node{Type: html.DocumentNode}
	// A reader sees none of these, and a heading's own link only under the pointer.
	for _, n := range cascadia.QueryAll(root, selector("script, noscript, style, a.headerlink")) {
		n.Parent.RemoveChild(n)
	}
	for _, n := range cascadia.QueryAll(root, selector(m.bars)) {
		n.Parent.RemoveChild(n)
		bars.AppendChild(n)
	}
	if main = cascadia.Query(root, selector(m.main)); main == nil || bars.FirstChild == nil {
		t.Fatalf("%s does not have the manual's template", address.Path)
	}
	return main, bars
}

// readBack converts a page, and returns the Markdown as a reader of it has it.
func readBack(t *testing.T, source []byte, address *url.URL) *html.Node {
	text, err := mainContent(string(source), address.String())
	if err != nil {
		t.Fatalf("%s: %v", address.Path, err)
	}
	var out bytes.Buffer
	reader := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough), goldmark.WithRendererOptions(gmhtml.WithUnsafe()))
	if err := reader.Convert([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return parseTree(t, out.Bytes(), nil)
}

// leaks returns the bars' words, links and images of which got has more than the main text.
func leaks(bars, main, got *html.Node) (leaked []string) {
	parts := func(root *html.Node) []string {
		return slices.Concat(each(root, "a[href]", func(n *html.Node) string { return htmltree.Attr(n, "href") }),
			each(root, "img", func(n *html.Node) string { return htmltree.Attr(n, "src") }))
	}
	spare := map[string]int{}
	for _, part := range parts(got) {
		spare[part]++
	}
	for _, part := range parts(main) {
		spare[part]--
	}
	for _, part := range parts(bars) {
		if spare[part] > 0 {
			leaked = append(leaked, part)
		}
	}
	inMain, inGot := letters(main), letters(got)
	for n := range bars.Descendants() {
		// A shorter label also turns up where a table's cell is repeated in each row.
		if label := letters(n); n.Type == html.TextNode && len(label) >= 8 && strings.Count(inGot, label) > strings.Count(inMain, label) {
			leaked = append(leaked, label)
		}
	}
	return leaked
}

func selector(css string) cascadia.Selector { return cascadia.MustCompile(css) }

func each(root *html.Node, css string, content func(*html.Node) string) (all []string) {
	for _, n := range cascadia.QueryAll(root, selector(css)) {
		if c := content(n); c != "" {
			all = append(all, c)
		}
	}
	return all
}

func textOf(n *html.Node) string {
	if n.Type == html.TextNode {
		return n.Data
	}
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return text.String()
}

// letters is the text without white space, which Chinese and Japanese do not put between words.
func letters(n *html.Node) string {
	return strings.Join(strings.FieldsFunc(textOf(n), unicode.IsSpace), "")
}

// runs returns every run of eight characters, so that text counts as kept only if it is in order.
func runs(n *html.Node) (all [][8]rune) {
	for text := []rune(letters(n)); len(text) >= 8; text = text[1:] {
		all = append(all, [8]rune(text))
	}
	return all
}

// BenchmarkRead converts a sample of each manual.
func BenchmarkRead(b *testing.B) {
	for _, m := range manuals {
		b.Run(m.name, func(b *testing.B) {
			var sources [][]byte
			for _, path := range m.pages(b) {
				source, _ := readPage(b, path)
				sources = append(sources, source)
			}
			b.SetBytes(int64(len(slices.Concat(sources...))))
			for b.Loop() {
				for _, source := range sources {
					if _, err := Read(nil, source, pageURL, Options{}); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}

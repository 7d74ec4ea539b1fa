package inert

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// maxStyleSize is how much CSS a page may have, with its imports expanded.
const maxStyleSize = 8 << 20

// importRule has the URL of an @import, and then its media.
var importRule = regexp.MustCompile(`@import\s*(?:url\(\s*)?["']?([^"'\s);]+)["']?\s*\)?([^;]*);`)

// style is a style element's text, or a link element's URL.
type style struct{ text, url, media string }

func (c *converter) noteStyle(n *html.Node) {
	found := style{media: htmltree.Attr(n, "media")}
	rel := strings.Fields(strings.ToLower(htmltree.Attr(n, "rel")))
	switch {
	case n.Data == "style" && n.FirstChild != nil:
		found.text = n.FirstChild.Data
	case n.Data == "link" && slices.Contains(rel, "stylesheet") && !slices.Contains(rel, "alternate"):
		found.url = resolve(c.response, htmltree.Attr(n, "href"))
	}
	if (found.text != "" || found.url != "") && found.media != "print" {
		c.page.styles = append(c.page.styles, found)
	}
}

// SheetURLs returns the style sheets that the page links to.
func (p *Page) SheetURLs() (urls []string) {
	for _, s := range p.styles {
		if s.url != "" {
			urls = append(urls, s.url)
		}
	}
	return urls
}

// AddSheets sets the page's Styles, from its own style elements and the sheets that it links to.
func (p *Page) AddSheets(sheets *Sheets) {
	e := expansion{sheets: sheets, used: map[string]bool{}}
	for _, s := range p.styles {
		e.add(s)
	}
	p.Styles = append(p.Styles, e.texts...)
}

// Sheets holds fetched style sheets by URL. The zero value is empty, and Add may be called
// concurrently.
type Sheets struct {
	mu    sync.Mutex
	byURL map[string]sheet
}

type sheet struct {
	text    string // without its @import rules
	imports []style
}

// Add keeps a style sheet, and returns the URLs of those that it imports.
func (s *Sheets) Add(response *trawl.Response) (urls []string) {
	text := response.Text()
	added := sheet{text: importRule.ReplaceAllString(text, "")}
	for _, rule := range importRule.FindAllStringSubmatch(text, -1) {
		if url := resolve(response, rule[1]); url != "" {
			urls = append(urls, url)
			added.imports = append(added.imports, style{url: url, media: strings.TrimSpace(rule[2])})
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byURL == nil {
		s.byURL = map[string]sheet{}
	}
	s.byURL[response.Request.URL] = added
	return urls
}

// expansion lists style sheets in the order of the cascade, each one once.
type expansion struct {
	sheets *Sheets
	used   map[string]bool
	texts  []string
	size   int
}

func (e *expansion) add(s style) {
	if s.url != "" && !e.used[s.url] {
		e.used[s.url] = true
		fetched := e.sheets.byURL[s.url]
		for _, imported := range fetched.imports {
			e.add(imported)
		}
		s.text = fetched.text
	}
	e.size += len(s.text)
	if s.text == "" || e.size > maxStyleSize {
		return
	}
	if s.media != "" {
		s.text = "@media " + s.media + " {\n" + s.text + "\n}"
	}
	e.texts = append(e.texts, s.text)
}

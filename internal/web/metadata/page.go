package metadata

import (
	"cmp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
	"github.com/trawl/trawl/internal/web/structured"
	"github.com/trawl/trawl/internal/web/weburl"
)

// How much of a page's declarations is enough to find those about the page itself.
const (
	maxItems   = 1000    // of JSON-LD, and properties in microdata
	maxScript  = 2 << 20 // bytes
	maxRepeats = 20      // of canonical links and of dates
)

// A page holds what one pass over the tree has collected.
type page struct {
	url        weburl.URL
	title      string
	lang       string
	base       string
	canonicals []string
	metas      map[string]string // the first content for each name, which is in lower case
	metaDates  []string          // the contents of those that name the date of publication
	citations  []string          // the authors of a scientific paper
	subject    subject           // from JSON-LD
	properties []*html.Node      // the elements that give an author or a date in microdata
	lines      []line

	preformatted []*html.Node // the <pre> elements that are not in another
}

// scanner makes a page.
type scanner struct {
	page
	jsonLD  []structured.Object
	pieces  []*html.Node // of all lines
	current line
	start   int // the index of the current line's first piece
}

// position is what the elements around a node say about it.
type position struct {
	heading  *html.Node
	inLink   bool
	inMargin bool
	inPre    bool
}

func scan(root *html.Node, address weburl.URL) *page {
	s := &scanner{page: page{url: address, metas: map[string]string{}}}
	s.children(root, position{})
	s.endLine()
	s.subject = findSubject(s.jsonLD)
	return &s.page
}

func (s *scanner) children(n *html.Node, at position) {
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		switch {
		case child.Type == html.ElementNode && child.Namespace == "":
			s.element(child, at)
		case child.Type == html.TextNode:
			s.addText(child, at)
		}
	}
}

func (s *scanner) element(n *html.Node, at position) {
	if property := htmltree.TrimmedAttr(n, "itemprop"); strings.Contains(property, "author") || strings.Contains(property, "date") {
		s.properties = append(s.properties, n)
	}
	switch n.DataAtom {
	case atom.Script:
		if structured.IsJSONLD(n) {
			s.addJSONLD(n)
		}
		return
	case atom.Style, atom.Template, atom.Select, atom.Textarea, atom.Iframe:
		return
	case atom.Title:
		s.title = cmp.Or(s.title, dom.Wrap(n).Text())
		return
	case atom.Html:
		s.lang = cmp.Or(htmltree.TrimmedAttr(n, "lang"), htmltree.TrimmedAttr(n, "xml:lang"))
	case atom.Base:
		s.base = cmp.Or(s.base, htmltree.TrimmedAttr(n, "href"))
	case atom.Link:
		if href := htmltree.TrimmedAttr(n, "href"); href != "" && strings.EqualFold(htmltree.TrimmedAttr(n, "rel"), "canonical") && len(s.canonicals) < maxRepeats {
			s.canonicals = append(s.canonicals, href)
		}
	case atom.Meta:
		s.addMeta(n)
	case atom.A:
		at.inLink = isLink(n)
	case atom.Pre:
		if !at.inPre {
			s.preformatted = append(s.preformatted, n)
		}
		at.inPre = true
	case atom.H1, atom.H2, atom.H3, atom.H4:
		at.heading = n
	case atom.Nav, atom.Dialog, atom.Figcaption:
		at.inMargin = true
	}
	// A heading is one line, whatever it holds.
	breaks := dom.SeparatesWords(n) && (at.heading == nil || at.heading == n)
	if breaks {
		s.endLine()
	}
	s.children(n, at)
	if breaks {
		s.endLine()
	}
}

func (s *scanner) addJSONLD(script *html.Node) {
	if room := maxItems - len(s.jsonLD); room > 0 && script.FirstChild != nil && len(script.FirstChild.Data) <= maxScript {
		items := structured.JSONLD(script)
		s.jsonLD = append(s.jsonLD, items[:min(len(items), room)]...)
	}
}

func isLink(a *html.Node) bool {
	href := htmltree.TrimmedAttr(a, "href")
	return href != "" && href[0] != '#'
}

func (s *scanner) addMeta(n *html.Node) {
	content := htmltree.TrimmedAttr(n, "content")
	if content == "" {
		return
	}
	for _, key := range [...]string{"name", "property", "http-equiv"} {
		name := strings.ToLower(htmltree.TrimmedAttr(n, key))
		if name == "citation_author" {
			s.citations = append(s.citations, content)
		}
		if name == "" || s.metas[name] != "" {
			continue
		}
		s.metas[name] = content
		if namesPublication(name) && len(s.metaDates) < maxRepeats {
			s.metaDates = append(s.metaDates, content)
		}
	}
}

func (s *scanner) addText(n *html.Node, at position) {
	size := len(strings.TrimSpace(n.Data))
	if size == 0 {
		return
	}
	s.pieces = append(s.pieces, n)
	s.current.size += size
	s.current.heading, s.current.inMargin = at.heading, at.inMargin
	if at.inLink {
		s.current.linked += size
	}
}

func (s *scanner) endLine() {
	if s.current.size == 0 {
		return
	}
	s.current.pieces = s.pieces[s.start:]
	s.lines = append(s.lines, s.current)
	s.current, s.start = line{}, len(s.pieces)
}

// meta returns the contents of those of the named <meta> elements that the page has.
func (p *page) meta(names ...string) (contents []string) {
	for _, name := range names {
		if content := p.metas[name]; content != "" {
			contents = append(contents, content)
		}
	}
	return contents
}

// paragraphs returns a sample of the page's running text, from a line on if there is any.
func (p *page) paragraphs(from int) string {
	const enough = 2500
	var text strings.Builder
	for _, minSize := range [...]int{paragraphSize, 1} {
		for i := range p.lines {
			l := &p.lines[(max(from, 0)+i)%len(p.lines)]
			if text.Len() < enough && l.size >= minSize && !l.isLink() && !l.isCode() {
				text.WriteString(l.text())
				text.WriteByte('\n')
			}
		}
		if text.Len() > 0 {
			break
		}
	}
	return text.String()
}

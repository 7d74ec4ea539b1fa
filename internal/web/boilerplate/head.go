package boilerplate

import (
	"cmp"
	"iter"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// head is what a page declares about itself.
type head struct {
	base                    string
	titles, description     string
	article, forum, product bool
	manual                  bool            // a tool for documentation made it
	keywords                map[uint32]bool // of the titles
}

// maxTitles bounds the text in which each block is searched for.
const maxTitles = 1000

func readHead(document *html.Node) (h head) {
	for n := range document.Descendants() {
		switch {
		case n.Type != html.ElementNode:
		case n.DataAtom == atom.Title && n.FirstChild != nil && n.Namespace == "":
			h.addTitle(n.FirstChild.Data)
		case n.DataAtom == atom.Meta:
			h.readMeta(htmltree.Attr(n, "property")+htmltree.Attr(n, "name"), htmltree.Attr(n, "content"))
		case n.DataAtom == atom.Base:
			h.base = cmp.Or(h.base, htmltree.Attr(n, "href"))
		case n.DataAtom == atom.Link: // Sphinx names no generator on its indexes
			h.manual = h.manual || strings.HasSuffix(htmltree.Attr(n, "href"), "genindex.html")
		case n.DataAtom == atom.Script && n.FirstChild != nil && htmltree.Attr(n, "type") == "application/ld+json":
			h.readTypes(n.FirstChild.Data, `"`)
		case len(n.Attr) > 0:
			h.readTypes(htmltree.Attr(n, "itemtype"), "")
		}
	}
	h.keywords = map[uint32]bool{}
	for word := range keywords(h.titles) {
		h.keywords[word] = true
	}
	return h
}

func (h *head) addTitle(title string) {
	if len(h.titles)+len(title) < maxTitles {
		h.titles += plaintext.Collapse(title) + "\n"
	}
}

var manualTool = regexp.MustCompile(`(?i)sphinx|docutils|docbook|javadoc|doxygen|rustdoc|mkdocs|docusaurus|asciidoc|antora|texi|makeinfo|pdoc|gtk-doc|vitepress`)

func (h *head) readMeta(name, content string) {
	switch strings.ToLower(name) {
	case "og:title":
		h.addTitle(content)
	case "description", "og:description":
		h.description = plaintext.Collapse(content)
	case "generator":
		h.manual = h.manual || manualTool.MatchString(content)
	case "og:type":
		h.article = h.article || content == "article"
		h.product = h.product || content == "product"
	}
}

// readTypes looks for schema.org's types, each followed by end.
func (h *head) readTypes(text, end string) {
	if text == "" {
		return
	}
	has := func(kind string) bool { return strings.Contains(text, kind+end) }
	h.article = h.article || has("Article") || has("BlogPosting")
	h.forum = h.forum || has("DiscussionForumPosting") || has("QAPage")
	h.product = h.product || has("Product")
}

// countKeywords returns how many words of a text are in the page's title.
func (h *head) countKeywords(text string) (n int32) {
	for word := range keywords(text) {
		if h.keywords[word] {
			n++
		}
	}
	return n
}

// keywords yields a hash of each long word's first letters, and of each pair of
// Chinese or Japanese characters.
func keywords(text string) iter.Seq[uint32] {
	const letters = 5
	return func(yield func(uint32) bool) {
		var word uint32
		var length int
		var last rune
		for _, r := range text {
			switch {
			case isCJK(r):
				word, length = uint32(last)<<16|uint32(r), 0
				if isCJK(last) {
					length = letters
				}
			case unicode.IsLetter(r) && !isCJK(last):
				word, length = word*31+uint32(unicode.ToLower(r)), length+1
			default:
				word, length = 0, 0
			}
			last = r
			if length == letters && !yield(word) {
				return
			}
		}
	}
}

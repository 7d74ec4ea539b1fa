package field

import (
	"encoding/json"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/internal/values"
	"github.com/trawl/trawl/internal/web/dom"
)

// A result is what a rule gives in one scope.
type result struct {
	value any
	node  *html.Node // of the first match; nil in JSON
	// others is the number of later matches that would give another value.
	others int
	// isSplit says that the match has several text nodes.
	isSplit bool
}

// A matcher tries the thousands of rules of a search, sharing the work of their selectors.
// It covers the usual cases of the spider's own evaluation, which has the last word on
// the rules that are returned.
type matcher struct {
	selectors map[source]dom.Selector
	matches   map[search][]dom.Node
	regexes   map[string]*regexp.Regexp
}

type source struct{ css, xpath, label string }

type search struct {
	source
	from *html.Node
}

func newMatcher() *matcher {
	return &matcher{map[source]dom.Selector{}, map[search][]dom.Node{}, map[string]*regexp.Regexp{}}
}

// find returns the matches of a rule's source.
func (m *matcher) find(p *page.Page, from *html.Node, r rule.Rule) []dom.Node {
	if r.In == nil {
		return m.search(p, search{source{r.CSS, r.XPath, r.Label}, from})
	}
	var found []dom.Node
	for _, outer := range m.find(p, from, *r.In) {
		found = append(found, m.search(p, search{source{r.CSS, r.XPath, r.Label}, outer.Unwrap()})...)
	}
	return found
}

func (m *matcher) search(p *page.Page, s search) []dom.Node {
	if s.source == (source{}) {
		return []dom.Node{dom.Wrap(s.from)}
	}
	found, known := m.matches[s]
	if known {
		return found
	}
	if s.label != "" {
		found = labelled(p, s.from, s.label)
	} else if text, rest, ok := selector.SplitAnchor(s.xpath); ok {
		found = m.anchored(p, text, rest)
	} else if compiled := m.compile(s.source); compiled != nil {
		found = p.Select(compiled, s.from)
	}
	m.matches[s] = found
	return found
}

// anchored evaluates an XPath only from the nodes that have a text, which is far quicker
// than from the root.
func (m *matcher) anchored(p *page.Page, text, xpath string) (found []dom.Node) {
	compiled := m.compile(source{xpath: xpath})
	for _, n := range p.Find(p.Root, text) {
		for ; compiled != nil && n != nil && p.Squeezed(n) == page.Squeeze(text); n = n.Parent {
			found = append(found, p.Select(compiled, n)...)
		}
	}
	return found
}

func labelled(p *page.Page, from *html.Node, label string) (found []dom.Node) {
	for _, pair := range p.Labelled(from, label) {
		found = append(found, pair.Value())
	}
	return found
}

// compile returns nil for a selector that is not valid, as an odd name on a page can make it.
func (m *matcher) compile(s source) dom.Selector {
	compiled, known := m.selectors[s]
	if known {
		return compiled
	}
	if s.css != "" {
		compiled, _ = dom.CSS(s.css)
	} else {
		compiled, _ = dom.XPath(s.xpath)
	}
	m.selectors[s] = compiled
	return compiled
}

// read evaluates a rule in a scope.
func (m *matcher) read(s page.Scope, r rule.Rule) (res result) {
	const maxCounted = 16
	if s.Node == nil {
		return res
	}
	var list []any
	for _, n := range m.find(s.Page, s.Node, r) {
		if res.node != nil && !r.All && len(s.Page.Squeezed(n.Unwrap())) > 10*maxContext {
			continue // too slow to count
		}
		found := m.convert(s.Page, n, r)
		switch {
		case len(found) == 0:
		case res.node == nil:
			res.node, res.value, res.isSplit = n.Unwrap(), found[0], hasSeveralTexts(n.Unwrap())
		case found[0] != res.value:
			res.others++
		}
		list = append(list, found...)
		if !r.All && len(list) > maxCounted {
			break
		}
	}
	if r.All {
		res.value, res.others = list, 0
	}
	if !page.Contains(s.Page.Root, res.node) { // a label's value may be a copy
		res.node = nil
	}
	return res
}

func hasSeveralTexts(n *html.Node) bool {
	var texts int
	for d := range n.Descendants() {
		if d.Type == html.TextNode && strings.TrimSpace(d.Data) != "" {
			texts++
		}
		if texts > 1 {
			return true
		}
	}
	return false
}

// convert applies a rule's attr, regex and type to one match. A match that the rule skips
// gives no values, and one that is not of the type gives nil.
func (m *matcher) convert(p *page.Page, n dom.Node, r rule.Rule) []any {
	isNumber := r.As == "int" || r.As == "float"
	var text string
	switch {
	case r.Attr != "":
		var ok bool
		if text, ok = n.Attr(r.Attr); !ok {
			return nil
		}
	case isNumber && r.Regex != "":
		text = textOf(p, n, "search", values.SearchText)
	case isNumber:
		text = textOf(p, n, "number", values.NumberText)
	case r.As == "url" && r.Regex == "":
		text = linkOf(n)
	default:
		text = textOf(p, n, "text", dom.Node.Text)
	}
	if r.Regex == "" {
		return []any{typed(p, text, r)}
	}
	limit := 1
	if r.All {
		limit = -1
	}
	var found []any
	for _, groups := range m.regex(r.Regex).FindAllStringSubmatch(text, limit) {
		found = append(found, typed(p, groups[min(1, len(groups)-1)], r))
	}
	return found
}

// textOf reads one kind of a node's text only once.
func textOf(p *page.Page, n dom.Node, kind string, read func(dom.Node) string) string {
	type key struct {
		node *html.Node
		kind string
	}
	return page.Memo(p, key{n.Unwrap(), kind}, func() string { return read(n) })
}

func (m *matcher) regex(source string) *regexp.Regexp {
	if m.regexes[source] == nil {
		m.regexes[source] = regexp.MustCompile(source) // its literal parts are quoted
	}
	return m.regexes[source]
}

func linkOf(n dom.Node) string {
	attr := func(name string) string { return page.Attr(n.Unwrap(), name) }
	if n.Unwrap().DataAtom == atom.Img || n.Unwrap().DataAtom == atom.Source {
		return dom.ImageSource(attr)
	}
	for _, name := range []string{"href", "src"} {
		if ref, ok := n.Attr(name); ok {
			return ref
		}
	}
	return n.Text()
}

// typed reads a text as a rule's type, or returns nil.
func typed(p *page.Page, text string, r rule.Rule) any {
	var locale values.Locale
	if r.Locale != "" {
		type key struct{ locale string }
		locale = page.Memo(p, key{r.Locale}, func() values.Locale {
			parsed, _ := values.ParseLocale(r.Locale) // see locales
			return parsed
		})
	}
	var value any
	var err error
	switch r.As {
	case "int":
		text, err = values.Int(text, locale)
		value = json.Number(text)
	case "float":
		text, err = values.Float(text, locale)
		value = json.Number(text)
	case "date":
		value, err = values.Date(text, locale)
	case "bool":
		value, err = values.Bool(text)
	case "url":
		return absolute(p, strings.TrimSpace(text))
	default:
		value = plaintext.Collapse(text)
	}
	if err != nil {
		return nil
	}
	return value
}

func absolute(p *page.Page, ref string) any {
	link, err := p.Resolve(ref)
	if err != nil || ref == "" {
		return nil
	}
	if _, fragment, _ := strings.Cut(ref, "#"); fragment != "" {
		link += "#" + fragment
	}
	return link
}

// Link returns the value of a link or an image with "as: url", or nil.
func Link(p *page.Page, n *html.Node) any {
	return absolute(p, strings.TrimSpace(linkOf(dom.Wrap(n))))
}

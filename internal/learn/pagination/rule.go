package pagination

import (
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Rule is the source of a follow rule. Either CSS or XPath is set. It can contain
// text from the page, but never "${".
type Rule struct {
	CSS   string
	XPath string
}

// Learn returns a rule that leads from each of a list's pages to the next one, and
// whether any of the pages has a next page. One page is enough. With more, the rule
// is the first in order of preference that is right on the most pages.
func Learn(pages ...Page) (Rule, bool) {
	return learn(pages, analyze)
}

func learn(pages []Page, analyze func(Page) *analysis) (Rule, bool) {
	var analyses []*analysis
	var rules []Rule
	for _, page := range pages {
		a := analyze(page)
		analyses = append(analyses, a)
		rules = append(rules, a.rules()...)
	}
	var best Rule
	top := 0
	for _, rule := range rules {
		selector, err := rule.compile()
		if err != nil {
			continue
		}
		total, leads := 0, false
		for _, a := range analyses {
			fit := a.fit(selector)
			_, hasNext := a.next()
			total += fit
			leads = leads || hasNext && fit > 0
		}
		if leads && total > top {
			best, top = rule, total
		}
	}
	return best, top > 0
}

func (r Rule) compile() (dom.Selector, error) {
	if r.XPath != "" {
		return dom.XPath(r.XPath)
	}
	return dom.CSS(r.CSS)
}

// fit is 3 if a selector leads to the next page and nowhere else, 2 if it also leads
// to other pages of the list, and otherwise 0.
func (a *analysis) fit(selector dom.Selector) int {
	next, hasNext := a.next()
	leads, exact := !hasNext, true
	for _, match := range selector.All(a.page.Root) {
		ref, ok := match.Attr("href")
		if !ok && match.Name() == "" {
			ref = match.Text()
		}
		url, err := a.base.Resolve(ref)
		switch {
		case err != nil || url.String() == a.page.URL.String():
		case url.String() == next.URL:
			leads = true
		case a.isPageOfList(url):
			exact = false
		default:
			return 0
		}
	}
	switch {
	case !leads:
		return 0
	case exact:
		return 3
	}
	return 2
}

func (a *analysis) isPageOfList(url weburl.URL) bool {
	for _, p := range a.pagers {
		if _, listed := p.numberOf(url); listed {
			return true
		}
	}
	step := compareURLs(a.page.URL, url)
	return step != unrelated && step != somePage
}

// rules returns the rules that may find the page's next link, the most stable first.
func (a *analysis) rules() (rules []Rule) {
	add := func(scopes []string, selectors ...string) {
		for _, scope := range scopes {
			for _, selector := range selectors {
				rules = append(rules, Rule{CSS: scope + selector})
			}
		}
	}
	for _, describe := range []func(link) []string{byRel, byName(isNextName), byLabel, byName(directionNames().MatchString)} {
		for _, l := range a.best {
			add(append([]string{""}, scopes(l.node.Parent)...), withAttr(l, describe(l))...)
		}
	}
	for _, l := range a.best {
		if l.attr == "href" && isPlain(l.text) {
			rules = append(rules, Rule{XPath: `//a[normalize-space()="` + l.text + `"]`})
		}
	}
	if p := a.numbered; p != nil {
		add(append(scopes(p.container), ""), a.onlyToPages(p, p.afterMarker())...)
		add(scopes(p.container), "a")
		add([]string{""}, byHref(*p.next)...)
	}
	for _, l := range a.best {
		add(append(scopes(l.node.Parent), ""), withAttr(l, append(classSelectors(l.node), byHref(l)...))...)
		add(scopes(l.node.Parent), withAttr(l, []string{l.node.Data + ":last-child", ":last-child > " + l.node.Data, l.node.Data})...)
	}
	return rules
}

// onlyToPages narrows selectors for a pager's links, if it also has one such as "Show all".
// On the last page, that follows the current number.
func (a *analysis) onlyToPages(p *pager, selectors []string) []string {
	isOther := func(l link) bool {
		return slices.Contains(ancestors(l.node, 4), p.container) && !a.isPageOfList(l.url)
	}
	filters := byHref(*p.next)
	if len(filters) == 0 || p.next.node.Data != "a" || !slices.ContainsFunc(a.links(), isOther) {
		return selectors
	}
	for i := range selectors {
		selectors[i] += strings.TrimPrefix(filters[0], "a")
	}
	return selectors
}

func withAttr(l link, selectors []string) []string {
	if l.attr != "href" {
		for i := range selectors {
			selectors[i] += "::attr(" + l.attr + ")"
		}
	}
	return selectors
}

func byRel(l link) []string {
	switch rel := htmltree.Attr(l.node, "rel"); {
	case rel == "next":
		return []string{l.node.Data + "[rel=next]"}
	case slices.Contains(strings.Fields(rel), "next"):
		return []string{l.node.Data + "[rel~=next]"}
	}
	return nil
}

// directionNames also matches names that the link to the previous page may share.
var directionNames = lazy.Regexp(`next|prev|more|right`)

func isNextName(name string) bool {
	return (nextNames().MatchString(name) || strings.Contains(name, "more")) && !strings.Contains(name, "prev")
}

// byName describes a link by the classes and ids whose words are accepted.
func byName(accept func(words string) bool) func(link) []string {
	return func(l link) (selectors []string) {
		tag := l.node.Data
		for _, element := range append(wrappers(l.node), icons(l.node)...) {
			for _, name := range nameSelectors(element) {
				switch {
				case !accept(splitWords(name)):
				case element == l.node:
					selectors = append(selectors, tag+name)
				case slices.Contains(wrappers(l.node), element):
					selectors = append(selectors, name+" "+tag)
				default:
					selectors = append(selectors, tag+":has("+name+")")
				}
			}
		}
		return selectors
	}
}

// byLabel describes a link by what it says. Numbers are left out, since "Next 20"
// can become "Next 7".
func byLabel(l link) (selectors []string) {
	tag := l.node.Data
	withoutNumber := func(label string) string { return strings.TrimSpace(digits().Split(label, 2)[0]) }
	text := withoutNumber(l.text)
	for _, part := range []string{strings.Trim(text, " <>«»‹›←→[]"), text} {
		if isPlain(part) {
			selectors = append(selectors, tag+`:contains("`+part+`")`)
		}
	}
	if words := strings.Fields(text); len(words) > 1 && isPlain(text) { // the page may have no-break spaces between them
		selectors = append(selectors, tag+`:contains("`+strings.Join(words, `"):contains("`)+`")`)
	}
	for _, element := range append([]*html.Node{l.node}, icons(l.node)...) {
		for _, name := range []string{"aria-label", "title", "alt", "src", "data-testid"} {
			value := htmltree.Attr(element, name)
			part := withoutNumber(value[strings.LastIndexByte(value, '/')+1:])
			if !isPlain(part) {
				continue
			}
			operator := "*="
			if part == value {
				operator = "="
			}
			test := "[" + name + operator + `"` + part + `"]`
			if element != l.node {
				test = ":has(" + element.Data + test + ")"
			}
			selectors = append(selectors, tag+test)
		}
	}
	return selectors
}

var beforeLastNumber = lazy.Regexp(`([A-Za-z_]+[=/_-]?)\d+\D*$`)

// byHref describes a link by what precedes the page number in its URL.
func byHref(l link) []string {
	match := beforeLastNumber().FindStringSubmatch(htmltree.Attr(l.node, l.attr))
	if match == nil {
		return nil
	}
	return []string{l.node.Data + "[" + l.attr + `*="` + match[1] + `"]`}
}

// afterMarker describes the link that follows the current page's number.
func (p *pager) afterMarker() (selectors []string) {
	if p.marker == nil {
		return nil
	}
	var markers []string
	if htmltree.Attr(p.marker, "aria-current") != "" {
		markers = append(markers, "[aria-current]")
	}
	for _, name := range nameSelectors(p.marker) {
		if currentNames().MatchString(splitWords(name)) {
			markers = append(markers, name)
		}
	}
	if p.marker.Data != "a" && p.marker.Data != "li" {
		markers = append(markers, p.marker.Data)
	}
	cell := p.next.node
	for cell.Parent != p.container && cell.Parent != nil {
		cell = cell.Parent
	}
	for _, combinator := range []string{" + ", " ~ "} {
		for _, marker := range markers {
			if cell == p.next.node {
				selectors = append(selectors, marker+combinator+"a")
				continue
			}
			rest := combinator + cell.Data + " a"
			selectors = append(selectors, marker+rest, cell.Data+":has("+marker+")"+rest)
		}
	}
	return selectors
}

// scopes returns selectors, each with a final space, for n and the elements around
// it. Those that are named as a pager is come first.
func scopes(n *html.Node) []string {
	var pagers, others []string
	for _, element := range ancestors(n, 5) {
		for _, name := range nameSelectors(element) {
			if paginationNames().MatchString(splitWords(name)) {
				pagers = append(pagers, name+" ")
			} else {
				others = append(others, name+" ")
			}
		}
	}
	return append(pagers, others[:min(len(others), 6)]...)
}

var (
	plainName     = lazy.Regexp(`^[A-Za-z][A-Za-z_-]*$`)
	generatedName = lazy.Regexp(`[a-z][A-Z][a-z]?[A-Z]|^(css|sc|jsx)-`)
)

// isStable reports whether a class or id needs no escape, and looks neither generated
// nor, with a digit, particular to one page.
func isStable(name string) bool {
	return plainName().MatchString(name) && !generatedName().MatchString(name)
}

// nameSelectors returns ".class" and "#id" for the element's stable names.
func nameSelectors(n *html.Node) (selectors []string) {
	for class := range strings.FieldsSeq(htmltree.Attr(n, "class")) {
		if isStable(class) && len(selectors) < 8 {
			selectors = append(selectors, "."+class)
		}
	}
	if id := htmltree.Attr(n, "id"); isStable(id) {
		selectors = append(selectors, "#"+id)
	}
	return selectors
}

func classSelectors(n *html.Node) []string {
	selectors := nameSelectors(n)
	for i := range selectors {
		selectors[i] = n.Data + selectors[i]
	}
	return selectors
}

// isPlain reports whether a short text can stand between double quotes in a selector.
func isPlain(text string) bool {
	return text != "" && len(text) <= 2*maxLabel && !strings.ContainsAny(text, "\"\\$\n\r\f")
}

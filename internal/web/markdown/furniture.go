package markdown

import (
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// barText is the most text outside links that a bar of links has: a label, or
// the titles of the pages around this one.
const barText = 200

// removeFurniture removes what a site puts around its content. declared says
// that the page itself names root as its main content.
func (s survey) removeFurniture(root *html.Node, declared bool) {
	whole := s[root]
	var walk func(n *html.Node, inContent bool)
	walk = func(n *html.Node, inContent bool) {
		var next *html.Node
		for c := n.FirstChild; c != nil; c = next {
			if next = c.NextSibling; c.Type != html.ElementNode || is(c, atom.Pre, atom.Code) {
				continue
			}
			if s.isFurniture(c, whole, inContent) {
				n.RemoveChild(c)
			} else {
				walk(c, inContent || is(c, atom.Article, atom.Section))
			}
		}
	}
	walk(root, declared)
}

func (s survey) isFurniture(n *html.Node, whole tally, inContent bool) bool {
	t := s[n]
	// A wrapper may be named for what it has beside the content, as in "with-sidebar".
	holdsPage := t.prose*2 > whole.prose && t.prose > barText || t.titles > 0 && t.titles == whole.titles && !t.mostlyLinks()
	switch {
	case is(n, atom.Html, atom.Body):
		return false
	case n.DataAtom == atom.Button:
		return headingLevel(n.Parent) == 0 && !has(n, "aria-expanded") || !inContent
	case n.DataAtom == atom.Noscript:
		return t.text() > 0 && !holdsPage
	case n.DataAtom == atom.A:
		return strings.HasPrefix(attr(n, "href"), "#") && namesOf(n, "class")&skipName != 0
	case n.DataAtom == atom.Nav, listed(n, "role", "navigation"):
		return !holdsPage && !isContents(n, t, whole, inContent)
	case holdsPage:
		return false
	case listed(n, "role", "banner", "contentinfo", "search", "menu", "menubar", "toolbar", "dialog", "alertdialog"), is(n, atom.Dialog, atom.Search):
		return true
	case is(n, atom.Header, atom.Footer, atom.Aside), listed(n, "role", "complementary"):
		if !inContent || t.links > 1 && t.mostlyLinks() && t.titles == 0 && namesOf(n, "class")&noteName == 0 {
			return true
		}
	case n.DataAtom == atom.Form:
		return t.prose <= barText && t.text()*2 < whole.text()
	case !is(n, atom.Div, atom.Section, atom.Ul, atom.Ol, atom.Table, atom.Td, atom.P):
		return false
	}
	if t.steps > 0 && t.links > 0 && t.links <= 8 && t.prose <= barText && t.passages == 0 && t.titles == 0 && t.text() < whole.text() && (n.DataAtom != atom.P || t.mostlyLinks()) {
		return true
	}
	names := namesOf(n, "class")
	// An id is often made from a heading, and then says what the text is about.
	if !startsWithHeading(n) || t.mostlyLinks() && !inContent {
		names |= namesOf(n, "id")
	}
	switch {
	case names&clutterName != 0:
		return true
	case names&menuName != 0:
		return (t.mostlyLinks() || t.links > 0 && t.prose <= barText) && !isContents(n, t, whole, inContent)
	case names&marginName != 0:
		return !inContent && (t.links > 0 || names&headerName == 0) && (n.DataAtom != atom.Td || t.mostlyLinks()) || t.links > 1 && t.mostlyLinks() && t.titles == 0
	}
	return false
}

// namesStep knows the labels of previous and next links and of breadcrumbs.
// A bare "next" is not one, since it may name a method.
func namesStep(text string) bool {
	if text = strings.TrimSpace(text); len(text) > 48 {
		return false
	}
	label, _, _ := strings.Cut(strings.ReplaceAll(text, "：", ":"), ":")
	switch strings.ToLower(strings.TrimFunc(label, func(r rune) bool { return !unicode.IsLetter(r) })) {
	case "previous page", "next page", "previous post", "next post", "previous article", "next article", "you are here",
		"上一篇", "下一篇", "上一页", "下一页", "上一頁", "下一頁", "上一章", "下一章", "当前位置", "當前位置", "您的位置",
		"前へ", "次へ", "前のページ", "次のページ", "前のページへ", "次のページへ", "前の記事", "次の記事", "現在位置":
		return true
	}
	return false
}

// isContents reports whether a block of links is a table of contents that
// belongs to the page: it says so within the content, or the page is little else.
func isContents(n *html.Node, t, whole tally, inContent bool) bool {
	named := listed(n, "role", "doc-toc") || (namesOf(n, "class")|namesOf(n, "id"))&contentsName != 0
	return named && inContent || (named || inContent) && t.text()*3 > whole.text()*2
}

func startsWithHeading(n *html.Node) bool {
	for c := range n.ChildNodes() {
		if c.FirstChild != nil {
			return headingLevel(c) > 0
		}
	}
	return false
}

// names is what the words in a class or an id suggest.
type names uint8

const (
	menuName names = 1 << iota
	marginName
	headerName
	clutterName
	contentsName
	noteName
	skipName
)

// namesOf reads the words of an attribute, as in "site-nav" or "siteNav".
func namesOf(n *html.Node, attribute string) (found names) {
	for name := range strings.FieldsSeq(attr(n, attribute)) {
		if state, _, _ := strings.Cut(name, "-"); state == "has" || state == "with" || state == "no" || state == "tag" || state == "category" {
			continue
		}
		start, lower := 0, false
		for i, r := range name + "-" {
			if letter := unicode.IsLetter(r); !letter || lower && unicode.IsUpper(r) {
				found |= meaning(strings.ToLower(name[start:i]))
				if start = i; !letter {
					start = min(i+len(string(r)), len(name))
				}
			}
			lower = unicode.IsLower(r)
		}
	}
	return found
}

func meaning(word string) names {
	switch word {
	case "menu", "menubar", "breadcrumb", "breadcrumbs", "crumbs", "pager", "pagination", "toolbar", "topbar", "share", "sharing", "social", "related":
		return menuName
	case "sidebar", "footer", "masthead", "copyright", "comments":
		return marginName
	case "header":
		return marginName | headerName
	case "ads", "advert", "advertisement", "adsbygoogle", "consent", "gdpr", "newsletter", "popup", "modal":
		return clutterName
	case "cookie", "cookies":
		return marginName
	case "toc", "contents":
		return contentsName
	case "footnote", "footnotes", "note", "citation":
		return noteName
	case "skip":
		return skipName
	}
	if strings.HasPrefix(word, "nav") || strings.HasSuffix(word, "nav") {
		return menuName
	}
	return 0
}

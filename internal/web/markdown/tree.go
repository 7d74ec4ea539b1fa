package markdown

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func attr(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func has(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func is(n *html.Node, tags ...atom.Atom) bool { return slices.Contains(tags, n.DataAtom) }

// listed reports whether an attribute that is a list, such as class, has one of the values.
func listed(n *html.Node, name string, values ...string) bool {
	for value := range strings.FieldsSeq(attr(n, name)) {
		if slices.Contains(values, value) {
			return true
		}
	}
	return false
}

// find returns the first element below n that matches, or nil.
func find(n *html.Node, match func(*html.Node) bool) *html.Node {
	for c := n.FirstChild; c != nil; c = c.NextSibling {
		if c.Type != html.ElementNode {
			continue
		}
		if match(c) {
			return c
		}
		if found := find(c, match); found != nil {
			return found
		}
	}
	return nil
}

// removeBelow removes the outermost elements below n that match.
func removeBelow(n *html.Node, match func(*html.Node) bool) {
	for c := n.FirstChild; c != nil; {
		next := c.NextSibling
		if c.Type == html.ElementNode && match(c) {
			n.RemoveChild(c)
		} else {
			removeBelow(c, match)
		}
		c = next
	}
}

func headingLevel(n *html.Node) int {
	if is(n, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6) {
		return int(n.Data[1] - '0')
	}
	return 0
}

func isBlock(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Caption, atom.Center, atom.Dd,
		atom.Details, atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form,
		atom.Header, atom.Hgroup, atom.Legend, atom.Li, atom.Main, atom.Menu, atom.Nav, atom.Ol, atom.P, atom.Pre,
		atom.Section, atom.Summary, atom.Table, atom.Tbody, atom.Td, atom.Tfoot, atom.Th, atom.Thead, atom.Tr, atom.Ul:
		return true
	}
	return headingLevel(n) > 0
}

// invisible reports whether an element is no part of the text that a reader sees.
func invisible(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Title, atom.Script, atom.Style, atom.Template, atom.Svg, atom.Canvas, atom.Iframe, atom.Noembed,
		atom.Noframes, atom.Audio, atom.Video, atom.Select, atom.Datalist, atom.Textarea, atom.Rt, atom.Rp:
		return true
	case atom.Html, atom.Body: // hidden only until a script has run
		return false
	case atom.Dialog:
		return !has(n, "open")
	case atom.A:
		return isPermalink(n)
	}
	if listed(n, "role", "tabpanel") {
		return false
	}
	if has(n, "hidden") && attr(n, "hidden") != "until-found" {
		return true
	}
	// Formulas come twice: as MathML, and drawn for the eye alone.
	if attr(n, "aria-hidden") == "true" && n.PrevSibling != nil && n.PrevSibling.FirstChild != nil && n.PrevSibling.FirstChild.DataAtom == atom.Math {
		return true
	}
	style := strings.ToLower(strings.ReplaceAll(attr(n, "style"), " ", ""))
	return strings.Contains(style, "display:none") || strings.Contains(style, "visibility:hidden")
}

// isPermalink knows the sign beside a heading that links to that heading.
func isPermalink(a *html.Node) bool {
	sign := a.FirstChild
	return sign != nil && sign == a.LastChild && sign.Type == html.TextNode && strings.Contains(attr(a, "href"), "#") &&
		slices.Contains([]string{"¶", "#", "§", "🔗", "\u200b"}, strings.TrimSpace(sign.Data))
}

// rawText returns the text in n with its white space and line breaks.
func rawText(n *html.Node) string {
	var text []byte
	var walk func(*html.Node)
	walk = func(n *html.Node) {
		switch {
		case n.Type == html.TextNode:
			text = append(text, n.Data...)
		case n.DataAtom == atom.Br:
			text = append(text, '\n')
		}
		for c := range n.ChildNodes() {
			walk(c)
			if isBlock(c) && len(text) > 0 && text[len(text)-1] != '\n' {
				text = append(text, '\n')
			}
		}
	}
	walk(n)
	return string(text)
}

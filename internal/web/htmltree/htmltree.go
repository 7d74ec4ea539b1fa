// Package htmltree has small helpers for reading and changing a tree of HTML nodes.
package htmltree

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Attr returns the value of an attribute, or "".
func Attr(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// TrimmedAttr is Attr without the white space around the value.
func TrimmedAttr(n *html.Node, name string) string { return strings.TrimSpace(Attr(n, name)) }

// Has reports whether an element has an attribute.
func Has(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

// Is reports whether a node is one of the elements.
func Is(n *html.Node, tags ...atom.Atom) bool { return slices.Contains(tags, n.DataAtom) }

// Lists reports whether an attribute that is a list, such as class, has one of the values.
func Lists(n *html.Node, name string, values ...string) bool {
	for value := range strings.FieldsSeq(Attr(n, name)) {
		if slices.Contains(values, value) {
			return true
		}
	}
	return false
}

// Find returns the first element below n that matches, or nil.
func Find(n *html.Node, match func(*html.Node) bool) *html.Node {
	for c := n.FirstChild; c != nil; c = c.NextSibling {
		if c.Type != html.ElementNode {
			continue
		}
		if match(c) {
			return c
		}
		if found := Find(c, match); found != nil {
			return found
		}
	}
	return nil
}

// RemoveBelow removes the outermost elements below n that match.
func RemoveBelow(n *html.Node, match func(*html.Node) bool) {
	for c := n.FirstChild; c != nil; {
		next := c.NextSibling
		if c.Type == html.ElementNode && match(c) {
			n.RemoveChild(c)
		} else {
			RemoveBelow(c, match)
		}
		c = next
	}
}

// HeadingLevel returns 1 for <h1> and so on, and 0 for a node that is no heading.
func HeadingLevel(n *html.Node) int {
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return int(n.Data[1] - '0')
	}
	return 0
}

// IsBlock reports whether an element starts and ends a paragraph of text.
func IsBlock(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Caption, atom.Center, atom.Dd,
		atom.Details, atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form,
		atom.Header, atom.Hgroup, atom.Legend, atom.Li, atom.Main, atom.Menu, atom.Nav, atom.Ol, atom.P, atom.Pre,
		atom.Section, atom.Summary, atom.Table, atom.Tbody, atom.Td, atom.Tfoot, atom.Th, atom.Thead, atom.Tr, atom.Ul,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return true
	}
	return false
}

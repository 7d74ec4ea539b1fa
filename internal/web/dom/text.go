package dom

import (
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// RawText returns the text in the node with its white space, leaving out the
// scripts, styles and comments below it. A <br> is a line break.
func (n Node) RawText() string {
	if n.tree != nil {
		return n.tree.rawText(n.id)
	}
	if only := n.n.FirstChild; only != nil && only.NextSibling == nil && only.Type == html.TextNode {
		return only.Data
	}
	var text strings.Builder
	appendText(&text, n.n)
	return text.String()
}

func appendText(text *strings.Builder, n *html.Node) {
	switch {
	case n.Type == html.TextNode, n.Type == html.CommentNode:
		text.WriteString(n.Data)
	case n.DataAtom == atom.Br:
		text.WriteByte('\n')
	}
	for child := range n.ChildNodes() {
		if child.Type != html.CommentNode && child.DataAtom != atom.Script && child.DataAtom != atom.Style {
			appendText(text, child)
		}
	}
}

// Text returns the text in the node but for scripts, styles and comments, trimmed and
// with white space collapsed. As in a browser's innerText, blocks, cells and <br>
// separate words, and inline elements do not.
func (n Node) Text() string {
	if n.tree != nil {
		text, _ := n.tree.appendText(make([]byte, 0, 512), n.id, true)
		return collapse(frozen(text), unicode.IsSpace)
	}
	if n.HasOnlyText() {
		return collapse(n.RawText(), unicode.IsSpace)
	}
	var text strings.Builder
	appendWords(&text, n.n)
	return collapse(text.String(), unicode.IsSpace)
}

func appendWords(text *strings.Builder, n *html.Node) {
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		switch {
		case child.Type == html.TextNode:
			text.WriteString(child.Data)
		case child.DataAtom == atom.Script, child.DataAtom == atom.Style:
		case SeparatesWords(child):
			text.WriteByte(' ')
			appendWords(text, child)
			text.WriteByte(' ')
		default:
			appendWords(text, child)
		}
	}
}

// SeparatesWords reports whether n is <br>, or an element that HTML's default styles
// display as a block, a list item or a part of a table.
func SeparatesWords(n *html.Node) bool { return separatesWords(n.DataAtom, n.Data, n.Namespace) }

func separatesWords(a atom.Atom, name, namespace string) bool {
	switch a {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Br, atom.Caption, atom.Center,
		atom.Dd, atom.Details, atom.Dialog, atom.Dir, atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption,
		atom.Figure, atom.Footer, atom.Form, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header,
		atom.Hgroup, atom.Hr, atom.Legend, atom.Li, atom.Listing, atom.Main, atom.Menu, atom.Nav, atom.Ol,
		atom.Optgroup, atom.Option, atom.P, atom.Plaintext, atom.Pre, atom.Search, atom.Section, atom.Summary,
		atom.Table, atom.Tbody, atom.Td, atom.Tfoot, atom.Th, atom.Thead, atom.Tr, atom.Ul, atom.Xmp:
		return namespace == ""
	case atom.Title: // a browser does not show it, but its text is kept
		return namespace != xmlNamespace
	}
	return namespace == "svg" && (name == "text" || name == "foreignObject")
}

// HasOnlyText reports whether the node has no children other than text.
func (n Node) HasOnlyText() bool {
	if n.tree != nil {
		return n.tree.hasOnlyText(n.id)
	}
	first := n.n.FirstChild
	return first == nil || first.NextSibling == nil && first.Type == html.TextNode
}

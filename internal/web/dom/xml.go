package dom

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/web/xmltoken"
)

const (
	// xmlNamespace marks the nodes of an XML tree.
	xmlNamespace = "xml"
	// maxXMLDepth is the depth that the HTML parser allows too.
	maxXMLDepth = 512
)

// IsXML reports whether a media type is XML other than XHTML.
func IsXML(mediaType string) bool {
	return !IsHTML(mediaType) && (strings.HasSuffix(mediaType, "/xml") || strings.HasSuffix(mediaType, "+xml"))
}

// ParseAs builds the tree of a response's UTF-8 text, as XML or else as HTML.
func (p Parser) ParseAs(mediaType string, text []byte) (Node, error) {
	if IsXML(mediaType) || !IsHTML(mediaType) && bytes.HasPrefix(bytes.TrimSpace(text), []byte("<?xml")) {
		return ParseXML(text)
	}
	return p.Parse(text)
}

// ParseXML builds the tree of an XML document in UTF-8. Names keep their case and
// their prefixes as written, and a default namespace needs none. The document need not
// be well-formed (see package xmltoken), but it must not end inside an element.
func ParseXML(text []byte) (Node, error) {
	if bytes.Count(text, []byte("<"))-bytes.Count(text, []byte("</")) > MaxElements {
		return Node{}, fmt.Errorf("reading XML: it has over %d elements", MaxElements)
	}
	tokens := xmltoken.NewReader(bytes.NewReader(text), len(text))
	tree := newXMLTree()
	for {
		token, err := tokens.Next()
		switch {
		case errors.Is(err, io.EOF) && tree.depth > 0:
			return Node{}, fmt.Errorf("reading XML: it ends inside <%s>", tree.open.Data)
		case errors.Is(err, io.EOF):
			return Node{n: tree.root}, nil
		case err != nil:
			return Node{}, fmt.Errorf("reading XML: %w", err)
		}
		switch token.Kind {
		case xmltoken.Text:
			tree.text = append(tree.text, token.Text...)
		case xmltoken.Start:
			tree.start(token)
		case xmltoken.End:
			tree.end(token.Name)
		case xmltoken.Declaration:
			if first := tree.root.FirstChild; !tree.declared && first != nil && isWarningMarkup(first.Data) {
				tree = newXMLTree()
			}
			tree.declared = true
		}
		if tree.depth > maxXMLDepth {
			return Node{}, fmt.Errorf("reading XML: its elements are nested over %d deep", maxXMLDepth)
		}
	}
}

// isWarningMarkup reports whether an element could start the HTML of a script's warning,
// which servers print before the document.
func isWarningMarkup(name string) bool {
	return slices.Contains([]string{"b", "div", "font", "p", "pre", "script", "span", "style", "table"}, name)
}

// xmlTree is a tree that is being built.
type xmlTree struct {
	root, open *html.Node
	depth      int
	text       []byte // text and CDATA sections in a row make one node
	declared   bool   // the XML declaration has been read
}

func newXMLTree() *xmlTree {
	root := &html.Node{Type: html.DocumentNode, Namespace: xmlNamespace}
	return &xmlTree{root: root, open: root}
}

func (t *xmlTree) flushText() {
	if len(t.text) > 0 && t.depth > 0 {
		t.open.AppendChild(textNode(string(t.text)).n)
	}
	t.text = t.text[:0]
}

func (t *xmlTree) start(token xmltoken.Token) {
	t.flushText()
	if t.depth == 0 && (token.Name == "br" || token.Name == "hr") {
		return // part of a warning, and never closed
	}
	element := &html.Node{Type: html.ElementNode, Namespace: xmlNamespace, Data: token.Name}
	for _, a := range token.Attrs {
		element.Attr = append(element.Attr, html.Attribute{Key: a.Name, Val: a.Value})
	}
	t.open.AppendChild(element)
	t.open = element
	t.depth++
}

// end also ends the elements that were left open inside the named one.
func (t *xmlTree) end(name string) {
	t.flushText()
	for open, depth := t.open, t.depth; depth > 0; open, depth = open.Parent, depth-1 {
		if open.Data == name {
			t.open, t.depth = open.Parent, depth-1
			return
		}
	}
}

func renderXML(markup *strings.Builder, n *html.Node) {
	switch n.Type {
	case html.TextNode:
		markup.WriteString(html.EscapeString(n.Data))
	case html.ElementNode:
		markup.WriteString("<" + n.Data)
		for _, a := range n.Attr {
			markup.WriteString(" " + a.Key + `="` + html.EscapeString(a.Val) + `"`)
		}
		markup.WriteString(">")
		defer markup.WriteString("</" + n.Data + ">")
	}
	for child := range n.ChildNodes() {
		renderXML(markup, child)
	}
}

// Package dom reads HTML. Scan finds a page's title and links without building
// a tree; Parse builds the tree that a browser would, for CSS and XPath, and
// ParseXML builds one of XML.
package dom

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/limits/work"
)

// Node is a document, an element, or a string that XPath selected.
type Node struct {
	// It is either n, or a node of a flat tree.
	n     *html.Node
	tree  *flatTree
	id    nodeID
	meter *work.Meter
}

// Metered returns the node as the start of a search that the meter can stop.
func (n Node) Metered(meter *work.Meter) Node {
	n.meter = meter
	return n
}

// Root returns the top of the node's tree.
func (n Node) Root() Node {
	if n.tree != nil {
		return Node{tree: n.tree}
	}
	root := n.n
	for root.Parent != nil {
		root = root.Parent
	}
	return Node{n: root}
}

// A Parser builds trees until its meter stops it.
type Parser struct {
	Meter *work.Meter
	// Borrow saves a copy of the page, whose text must then not change until the tree is released.
	Borrow bool
}

// meteredReader gives html.Parse a page in small parts, and ends it with an error once
// the meter says so.
type meteredReader struct {
	bytes.Reader
	meter *work.Meter
}

func (p Parser) reader(text []byte) *meteredReader {
	return &meteredReader{*bytes.NewReader(text), p.Meter}
}

func (r *meteredReader) Read(buf []byte) (int, error) {
	if err := r.meter.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(buf[:min(len(buf), 4096)])
}

// fastHTML is the switch for the builder.
var fastHTML = sync.OnceValue(func() bool { return os.Getenv("TRAWL_FAST_HTML") != "off" })

// Parse builds the tree of a page's UTF-8 text, and shares no memory with it. As in
// Scan, scripting is off. TRAWL_FAST_HTML=off leaves every page to html.Parse.
func Parse(text []byte) (Node, error) { return Parser{}.Parse(text) }

// Parse builds the tree of a page, as the function [Parse] does.
func (p Parser) Parse(text []byte) (Node, error) {
	if fastHTML() {
		if root, declined := build(text, p.Borrow); declined == "" {
			return root, nil
		}
	}
	if err := checkTree(text); err != nil {
		return Node{}, fmt.Errorf("reading HTML: %w", err)
	}
	root, err := html.ParseWithOptions(p.reader(text), html.ParseOptionEnableScripting(false))
	if err != nil {
		return Node{}, fmt.Errorf("reading HTML: %w", err)
	}
	return Node{n: root}, nil
}

// Release lets later trees reuse the memory of the document that Parse returned.
// None of its nodes may be used afterwards, but strings from them stay good. A tree
// that is not released is collected as usual.
func (n Node) Release() {
	if n.tree != nil {
		n.tree.release()
	}
}

// Unwrap returns the node as x/net/html has it. Once the tree has been changed
// through it, selectors must not be used.
func (n Node) Unwrap() *html.Node {
	if n.tree != nil {
		return n.tree.linkedNode(n.id)
	}
	return n.n
}

// ParseFragment builds a document of a piece of HTML, as a <template> holds it:
// nothing is put around it, and table rows need no table.
func (p Parser) ParseFragment(markup []byte) (Node, error) {
	if err := checkTree(markup); err != nil {
		return Node{}, fmt.Errorf("reading HTML: %w", err)
	}
	context := &html.Node{Type: html.ElementNode, Data: "template", DataAtom: atom.Template}
	nodes, err := html.ParseFragmentWithOptions(p.reader(markup), context, html.ParseOptionEnableScripting(false))
	if err != nil {
		return Node{}, fmt.Errorf("reading HTML: %w", err)
	}
	root := &html.Node{Type: html.DocumentNode}
	for _, n := range nodes {
		root.AppendChild(n)
	}
	return Node{n: root}, nil
}

func textNode(s string) Node { return Node{n: &html.Node{Type: html.TextNode, Data: s}} }

// attrNode is the value of an attribute, as a text node.
func attrNode(name, value string) Node {
	return Node{n: &html.Node{Type: html.TextNode, Data: value, Attr: []html.Attribute{{Val: name}}}}
}

// AttrName returns the name of the attribute that a selector gave, or "" if the node is none.
func (n Node) AttrName() string {
	if n.tree != nil || n.n.Type != html.TextNode || n.n.Attr == nil {
		return ""
	}
	return n.n.Attr[0].Val
}

// Name returns an element's name, or "" if the node is no element.
func (n Node) Name() string {
	switch {
	case n.tree != nil && n.id != 0:
		name, _ := n.tree.name(&n.tree.nodes[n.id])
		return name
	case n.tree == nil && n.n.Type == html.ElementNode:
		return n.n.Data
	}
	return ""
}

// IsDocument reports whether the node is the root of its tree.
func (n Node) IsDocument() bool {
	if n.tree != nil {
		return n.id == 0
	}
	return n.n.Type == html.DocumentNode
}

// IsXML reports whether the node is an element or the root of an XML document.
func (n Node) IsXML() bool { return n.tree == nil && n.n.Namespace == xmlNamespace }

// Attr returns the value of an attribute, and whether the node has it.
func (n Node) Attr(name string) (string, bool) {
	value, ok := n.PeekAttr(name)
	if n.tree != nil && n.tree.borrowed {
		value = strings.Clone(value)
	}
	return value, ok
}

// PeekAttr is Attr for a value that is not used after the tree is released.
func (n Node) PeekAttr(name string) (string, bool) {
	if n.tree != nil {
		return n.tree.attr(n.id, name)
	}
	for _, a := range n.n.Attr {
		if len(a.Key) == len(name) && (a.Key == name || strings.EqualFold(a.Key, name)) {
			return a.Val, true
		}
	}
	return "", false
}

// HTML returns the node's markup, its own tags included.
func (n Node) HTML() string {
	var markup strings.Builder
	if n.IsXML() {
		renderXML(&markup, n.n)
		return markup.String()
	}
	_ = html.Render(&markup, n.Unwrap()) // a parsed tree renders, and a Builder takes any write
	return markup.String()
}

// Wrap is the reverse of Unwrap.
func Wrap(n *html.Node) Node { return Node{n: n} }

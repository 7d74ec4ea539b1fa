package dom

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/antchfx/xpath"
	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/limits/work"
)

// XPath compiles an XPath 1.0 expression. An attribute, string, number or
// boolean that it selects becomes a text node; an empty string is no match.
func XPath(source string) (Selector, error) {
	if err := checkXPath(source); err != nil {
		return nil, fmt.Errorf("XPath %q: %w", source, err)
	}
	// A compiled expression holds the state of its evaluation.
	compiled := &sync.Pool{New: func() any { return xpath.MustCompile(source) }}
	// The library gives a union part by part, and a reverse axis nearest first.
	unordered := strings.Contains(source, "|") || strings.Contains(source, "ancestor") || strings.Contains(source, "preceding")
	return func(from Node, yield func(Node) bool) {
		expr := compiled.Get().(*xpath.Expr)
		found := evaluate(expr, from, unordered)
		compiled.Put(expr)
		slices.Values(found)(yield)
	}, nil
}

func checkXPath(source string) (err error) {
	defer func() {
		if p := recover(); p != nil { // the library's way to refuse a function's argument
			err = fmt.Errorf("%v", p)
		}
	}()
	if strings.TrimSpace(source) == "" {
		return errors.New("it is empty")
	}
	expr, err := xpath.Compile(source)
	if err != nil {
		return err
	}
	// The library stops at the first token that it cannot use. In parentheses it
	// has to reach the last one.
	if _, err := xpath.Compile("(" + source + ")"); err != nil || closesTooMuch(source) {
		return errors.New("something follows the end of the expression")
	}
	evaluate(expr, Node{n: &html.Node{Type: html.DocumentNode}}, false)
	return nil
}

func closesTooMuch(source string) bool {
	var depth int
	var quote rune
	for _, r := range source {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
		case r == '"' || r == '\'':
			quote = r
		case r == '(':
			depth++
		case r == ')':
			if depth--; depth < 0 {
				return true
			}
		}
	}
	return false
}

func evaluate(expr *xpath.Expr, from Node, unordered bool) (found []Node) {
	var text string
	switch value := expr.Evaluate(&cursor{place{node: from.Unwrap()}, from.meter}).(type) {
	case *xpath.NodeIterator:
		var places []place
		seen := map[place]bool{}
		for value.MoveNext() {
			if at := value.Current().(*cursor).place; !seen[at] {
				seen[at], places = true, append(places, at)
			}
		}
		if unordered && len(places) > 1 {
			places = inDocumentOrder(places[0], seen)
		}
		for _, at := range places {
			if at.attr > 0 {
				attr := cursor{place: at}
				found = append(found, attrNode(attr.LocalName(), attr.Value()))
			} else {
				found = append(found, Node{n: at.node})
			}
		}
		return found
	case float64:
		text = strconv.FormatFloat(value, 'f', -1, 64)
	default:
		text = fmt.Sprint(value)
	}
	if text == "" {
		return nil
	}
	return []Node{textNode(text)}
}

func inDocumentOrder(first place, wanted map[place]bool) (places []place) {
	root := place{node: Node{n: first.node}.Root().n}
	if wanted[root] {
		places = append(places, root)
	}
	for n := range root.node.Descendants() {
		for attr := range len(n.Attr) + 1 {
			if at := (place{n, attr}); wanted[at] {
				places = append(places, at)
			}
		}
		if len(places) == len(wanted) {
			break
		}
	}
	return places
}

// cursor is an xpath.NodeNavigator over a tree of HTML or XML.
type cursor struct {
	place
	meter *work.Meter
}

// A place is a node or one of its attributes.
type place struct {
	node *html.Node
	attr int // 0 on the node itself, else its attribute's position from 1
}

func (c *cursor) NodeType() xpath.NodeType {
	switch {
	case c.attr > 0:
		return xpath.AttributeNode
	case c.node.Type == html.ElementNode:
		return xpath.ElementNode
	case c.node.Type == html.TextNode:
		return xpath.TextNode
	case c.node.Type == html.DocumentNode:
		return xpath.RootNode
	}
	return xpath.CommentNode
}

func (c *cursor) name() (prefix, local string) {
	local = Node{n: c.node}.Name()
	if c.attr > 0 {
		a := c.node.Attr[c.attr-1]
		prefix, local = a.Namespace, a.Key
	}
	if before, after, ok := strings.Cut(local, ":"); ok {
		return before, after
	}
	return prefix, local
}

func (c *cursor) Prefix() string {
	prefix, _ := c.name()
	return prefix
}

func (c *cursor) LocalName() string {
	_, local := c.name()
	return local
}

func (c *cursor) Value() string {
	c.meter.Check()
	if c.attr > 0 {
		return c.node.Attr[c.attr-1].Val
	}
	return Node{n: c.node}.RawText()
}

func (c *cursor) Copy() xpath.NodeNavigator { return new(*c) }

func (c *cursor) MoveTo(other xpath.NodeNavigator) bool {
	*c = *other.(*cursor)
	return true
}

func (c *cursor) MoveToRoot() {
	for c.attr = 0; c.node.Parent != nil; {
		c.node = c.node.Parent
	}
}

func (c *cursor) MoveToParent() bool {
	if c.attr > 0 {
		c.attr = 0
		return true
	}
	return c.move(c.node.Parent)
}

func (c *cursor) MoveToNextAttribute() bool {
	if c.attr >= len(c.node.Attr) {
		return false
	}
	c.attr++
	return true
}

func (c *cursor) MoveToChild() bool    { return c.move(c.node.FirstChild) }
func (c *cursor) MoveToNext() bool     { return c.move(c.node.NextSibling) }
func (c *cursor) MoveToPrevious() bool { return c.move(c.node.PrevSibling) }

func (c *cursor) MoveToFirst() bool {
	return c.node.PrevSibling != nil && c.move(c.node.Parent.FirstChild)
}

func (c *cursor) move(to *html.Node) bool {
	c.meter.Check()
	if c.attr > 0 || to == nil {
		return false
	}
	c.node = to
	return true
}

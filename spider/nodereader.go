package spider

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/values"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

// nodeReader reads nodes as plain values, with their vars filled in.
type nodeReader struct{ *templateReader }

// list returns the entries of a list. A single value is a list of one.
func list(n *node) []*node {
	switch {
	case n == nil:
		return nil
	case n.Kind == yamltree.List:
		return n.Items
	}
	return []*node{n}
}

// text returns a scalar with its vars filled in.
func (c *nodeReader) text(n *node) string {
	var text strings.Builder
	for _, p := range c.template(n, scope{}) {
		text.WriteString(p.text)
	}
	return text.String()
}

func (c *nodeReader) texts(n *node) (all []string) {
	for _, entry := range list(n) {
		all = append(all, c.text(entry))
	}
	return all
}

// read gives a scalar to parse, and reports whether that made a value of it.
func read[T any](c *nodeReader, n *node, parse func(string) (T, error)) (value T, ok bool) {
	before := len(c.problems)
	text := c.text(n)
	if n == nil || len(c.problems) > before {
		return value, false
	}
	value, err := parse(text)
	if err != nil {
		c.fail(n, "%v", err)
	}
	return value, err == nil
}

// optional is read for a setting whose zero is a value of its own.
func optional[T any](c *nodeReader, n *node, parse func(string) (T, error)) *T {
	if value, ok := read(c, n, parse); ok {
		return &value
	}
	return nil
}

func (c *nodeReader) flag(n *node) bool {
	set, _ := read(c, n, func(text string) (bool, error) {
		set, err := values.Bool(text)
		if err != nil {
			err = fmt.Errorf("expected true or false, not %q", clip(text))
		}
		return set, err
	})
	return set
}

func (c *nodeReader) choice(n *node, what string, choices []string) string {
	chosen, _ := read(c, n, func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("unknown %s %q%s", what, clip(text), suggest(text, choices))
		}
		return text, nil
	})
	return chosen
}

func (c *nodeReader) regex(n *node) *regexp.Regexp {
	re, _ := read(c, n, func(source string) (*regexp.Regexp, error) {
		re, err := regexp.Compile(source)
		if err != nil && slices.ContainsFunc([]string{"(?=", "(?!", "(?<=", "(?<!"}, func(s string) bool { return strings.Contains(source, s) }) {
			err = fmt.Errorf("%w; there is no look-ahead or look-behind: put what you want in a group", err)
		}
		return re, err
	})
	return re
}

// constant returns the JSON value that a node spells.
func (c *nodeReader) constant(n *node) any {
	switch n.Kind {
	case yamltree.Null:
		return nil
	case yamltree.Bool:
		return c.flag(n)
	case yamltree.List:
		all := []any{}
		for _, item := range n.Items {
			all = append(all, c.constant(item))
		}
		return all
	case yamltree.Map:
		all := map[string]any{}
		for _, p := range n.Pairs {
			all[p.Key.Text] = c.constant(p.Value)
		}
		return all
	}
	if n.Kind == yamltree.Number && json.Valid([]byte(n.Text)) { // 007 stays as it is written
		return json.Number(n.Text)
	}
	return c.text(n)
}

// parserNamed returns the parser that a node names, or nil.
func (c *nodeReader) parserNamed(n *node) *parser {
	names := make([]string, len(c.parsers.all))
	for i, p := range c.parsers.all {
		names[i] = p.name
	}
	if i := slices.Index(names, c.choice(n, "parser", names)); i >= 0 {
		return c.parsers.all[i]
	}
	return nil
}

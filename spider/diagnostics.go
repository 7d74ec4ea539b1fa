package spider

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/trawl/trawl/spider/internal/yamltree"
)

// diagnostics collects the mistakes in a spider's file, and checks the shape of its nodes.
type diagnostics struct {
	file     []byte
	problems []yamltree.Problem
}

func (d *diagnostics) fail(at *node, format string, args ...any) {
	d.problems = append(d.problems, yamltree.Problem{Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)})
}

// failIn notes a mistake at an offset in an expression, which is somewhere in a node's text.
func (d *diagnostics) failIn(n *node, source string, offset int, message string) {
	before, _, _ := strings.Cut(n.Text, exprPrefix+source)
	if before == n.Text { // white space stands between them
		before, _, _ = strings.Cut(n.Text, source)
	} else {
		before += exprPrefix
	}
	line, column := yamltree.Locate(d.file, n, utf8.RuneCountInString(before)+offset)
	d.fail(&node{Line: line, Column: column}, "%s", message)
}

// placeIn returns the place of a character in a scalar. After a var, which changes the
// text's length, it returns the scalar's own.
func (d *diagnostics) placeIn(n *node, offset int) *node {
	text := []rune(n.Text)
	if offset > len(text) || strings.Contains(string(text[:offset]), "${") {
		return n
	}
	line, column := yamltree.Locate(d.file, n, offset)
	return &node{Line: line, Column: column}
}

func (d *diagnostics) mismatch(n *node, want string) {
	switch n.Kind {
	case yamltree.Null:
		d.fail(n, "expected %s, but there is nothing; put a value that begins with # in quotes", want)
	case yamltree.List:
		d.fail(n, "expected %s, not a list; put a value that begins with [ in quotes", want)
	case yamltree.Map:
		d.fail(n, "expected %s, not a map", want)
	default:
		d.fail(n, "expected %s, not %q", want, clip(n.Text))
	}
}

// pairs returns the entries of a map whose keys are the user's.
func (d *diagnostics) pairs(n *node) []yamltree.Pair {
	if n == nil {
		return nil
	}
	if n.Kind == yamltree.List {
		d.fail(n, `expected a map of names and values, not a list; leave out the "- "`)
	} else if n.Kind != yamltree.Map {
		d.mismatch(n, "a map of names and values")
	}
	return n.Pairs
}

// object reports whether a node is a map, and notes the keys that it may not have.
func (d *diagnostics) object(n *node, where, keys string) bool {
	known := strings.Fields(keys)
	for _, p := range d.pairs(n) {
		switch key := p.Key.Text; {
		case slices.Contains(known, key), len(d.problems) > maxMistakes:
		case p.Value.Kind == yamltree.Null && n.Line == p.Key.Line:
			d.fail(p.Key, "unknown key %q in %s; inside { }, put a space after a colon, and a value that holds a comma in quotes", clip(key), where)
		case keys == spiderKeys && slices.Contains(strings.Fields(limitKeys), key):
			d.fail(p.Key, "unknown key %q in %s; it belongs under limits", key, where)
		default:
			d.fail(p.Key, "unknown key %q in %s%s", clip(key), where, suggest(key, known))
		}
	}
	return n != nil && n.Kind == yamltree.Map
}

// need returns the value of a key that must be there, unless a misspelling of it
// has been noted already.
func (d *diagnostics) need(n *node, key, where string) *node {
	value := n.Get(key)
	if value == nil && !slices.ContainsFunc(n.Pairs, func(p yamltree.Pair) bool { return strings.Contains(suggest(p.Key.Text, []string{key}), "?") }) {
		d.fail(n, "%s needs the key %q", where, key)
	}
	return value
}

func (d *diagnostics) scalar(n *node) bool {
	if n != nil && (n.Kind == yamltree.Null || n.Kind >= yamltree.List) {
		d.mismatch(n, "text")
		return false
	}
	return n != nil
}

// clip shortens text for a message.
func clip(text string) string {
	var count int
	for i := range text {
		if count++; count > 80 {
			return text[:i] + "…"
		}
	}
	return text
}

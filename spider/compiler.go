package spider

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding"

	"github.com/trawl/trawl/internal/values"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

type node = yamltree.Node

// compiler turns a tree into a Definition. It notes each mistake and goes on with
// a zero value, so that one reading finds them all. Its methods take a nil node
// for a key that is not there.
type compiler struct {
	Options
	file     []byte
	root     *node
	problems []yamltree.Problem

	vars       map[string]*variable
	expanded   int  // bytes that vars have added
	references int  // that have been read
	inOutput   bool // the outputs are being read
	inLinked   bool // a way with from or next is being read
	inLogin    bool
	vault      *vault
	locale     values.Locale
	zone       *time.Location
	charset    string
	encoding   encoding.Encoding // of charset, or nil
	blocks     conditions

	cookiesFile string

	parsers []*parser
	current *parser // the one being read
	argUses []argUse
	meters  map[string]*meter // by counter

	above      []*field // the fields that an expression may read here
	fieldReads int      // how often expressions have read one
}

func newCompiler(opts Options) *compiler {
	if opts.Getenv == nil {
		opts.Getenv = os.LookupEnv
	}
	return &compiler{Options: opts, vars: map[string]*variable{}, vault: &vault{getenv: opts.Getenv}, meters: map[string]*meter{}}
}

func (c *compiler) fail(at *node, format string, args ...any) {
	c.problems = append(c.problems, yamltree.Problem{Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)})
}

// local reports whether a node is there and may use this machine.
func (c *compiler) local(n *node, what string) bool {
	if n != nil && c.Confined {
		c.fail(n, "%s is not allowed here: this spider has no access to files, the environment or a shell", what)
	}
	return n != nil && !c.Confined
}

func (c *compiler) mismatch(n *node, want string) {
	switch n.Kind {
	case yamltree.Null:
		c.fail(n, "expected %s, but there is nothing; put a value that begins with # in quotes", want)
	case yamltree.List:
		c.fail(n, "expected %s, not a list; put a value that begins with [ in quotes", want)
	case yamltree.Map:
		c.fail(n, "expected %s, not a map", want)
	default:
		c.fail(n, "expected %s, not %q", want, clip(n.Text))
	}
}

// pairs returns the entries of a map whose keys are the user's.
func (c *compiler) pairs(n *node) []yamltree.Pair {
	if n == nil {
		return nil
	}
	if n.Kind == yamltree.List {
		c.fail(n, `expected a map of names and values, not a list; leave out the "- "`)
	} else if n.Kind != yamltree.Map {
		c.mismatch(n, "a map of names and values")
	}
	return n.Pairs
}

// object reports whether a node is a map, and notes the keys that it may not have.
func (c *compiler) object(n *node, where, keys string) bool {
	known := strings.Fields(keys)
	for _, p := range c.pairs(n) {
		switch key := p.Key.Text; {
		case slices.Contains(known, key), len(c.problems) > maxMistakes:
		case p.Value.Kind == yamltree.Null && n.Line == p.Key.Line:
			c.fail(p.Key, "unknown key %q in %s; inside { }, put a space after a colon, and a value that holds a comma in quotes", clip(key), where)
		case keys == spiderKeys && slices.Contains(strings.Fields(limitKeys), key):
			c.fail(p.Key, "unknown key %q in %s; it belongs under limits", key, where)
		default:
			c.fail(p.Key, "unknown key %q in %s%s", clip(key), where, suggest(key, known))
		}
	}
	return n != nil && n.Kind == yamltree.Map
}

// need returns the value of a key that must be there, unless a misspelling of it
// has been noted already.
func (c *compiler) need(n *node, key, where string) *node {
	value := n.Get(key)
	if value == nil && !slices.ContainsFunc(n.Pairs, func(p yamltree.Pair) bool { return strings.Contains(suggest(p.Key.Text, []string{key}), "?") }) {
		c.fail(n, "%s needs the key %q", where, key)
	}
	return value
}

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

func (c *compiler) scalar(n *node) bool {
	if n != nil && (n.Kind == yamltree.Null || n.Kind >= yamltree.List) {
		c.mismatch(n, "text")
		return false
	}
	return n != nil
}

// text returns a scalar with its vars filled in.
func (c *compiler) text(n *node) string {
	var text strings.Builder
	for _, p := range c.template(n, scope{}) {
		text.WriteString(p.text)
	}
	return text.String()
}

func (c *compiler) texts(n *node) (all []string) {
	for _, entry := range list(n) {
		all = append(all, c.text(entry))
	}
	return all
}

// read gives a scalar to parse, and reports whether that made a value of it.
func read[T any](c *compiler, n *node, parse func(string) (T, error)) (value T, ok bool) {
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
func optional[T any](c *compiler, n *node, parse func(string) (T, error)) *T {
	if value, ok := read(c, n, parse); ok {
		return &value
	}
	return nil
}

func (c *compiler) flag(n *node) bool {
	set, _ := read(c, n, func(text string) (bool, error) {
		set, err := values.Bool(text)
		if err != nil {
			err = fmt.Errorf("expected true or false, not %q", clip(text))
		}
		return set, err
	})
	return set
}

func (c *compiler) choice(n *node, what string, choices []string) string {
	chosen, _ := read(c, n, func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("unknown %s %q%s", what, clip(text), suggest(text, choices))
		}
		return text, nil
	})
	return chosen
}

func (c *compiler) regex(n *node) *regexp.Regexp {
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
func (c *compiler) constant(n *node) any {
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

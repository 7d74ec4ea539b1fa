// Package yamltree reads a YAML file that a person wrote into a plain tree, in
// which each value knows its place, aliases and merges are resolved, and the size
// is bounded. Its errors name the cause in that person's terms.
package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v4"
)

const (
	// MaxSize is the size of the largest file.
	MaxSize = 1 << 20
	// What aliases may expand to.
	maxNodes = 100_000
	maxText  = 4 * MaxSize
	maxDepth = 64
)

// Kind is what a node holds.
type Kind int

// The kinds of node.
const (
	Null Kind = iota
	String
	Number
	Bool
	List
	Map
)

// Node is a value with its place in the file.
type Node struct {
	Kind         Kind
	Text         string // of a scalar, as written
	Items        []*Node
	Pairs        []Pair // in the order written
	Line, Column int
}

// Pair is an entry of a map. Its key is a scalar.
type Pair struct{ Key, Value *Node }

// Get returns the value of a key, or nil. The node may be nil or no map.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	if i := slices.IndexFunc(n.Pairs, func(p Pair) bool { return p.Key.Text == key }); i >= 0 {
		return n.Pairs[i].Value
	}
	return nil
}

// Problem is a mistake at a place in the file.
type Problem struct {
	Line, Column int
	Message      string
}

// Parse reads one document of text that [Decode] gave. The tree is nil if the
// problems leave none.
func Parse(text []byte) (*Node, []Problem) {
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithUniqueKeys(false))
	if err != nil {
		return nil, []Problem{{1, 1, err.Error()}}
	}
	var b builder
	var root *Node
	for {
		var doc yaml.Node
		switch err := loader.Load(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, []Problem{{1, 1, "the file is empty"}}
		case errors.Is(err, io.EOF):
			return root, b.problems
		case err != nil:
			return nil, []Problem{explain(text, err)}
		}
		switch n := b.build(&doc, 0); {
		case b.tooBig != nil:
			return nil, []Problem{*b.tooBig}
		case n.Kind == Null:
		case root != nil:
			b.problem(&doc, "a second YAML document begins here; a file holds one")
		default:
			root = n
		}
	}
}

type builder struct {
	nodes, text int
	problems    []Problem
	tooBig      *Problem
}

func (b *builder) problem(at *yaml.Node, format string, args ...any) {
	b.problems = append(b.problems, Problem{at.Line, at.Column, fmt.Sprintf(format, args...)})
}

func (b *builder) build(from *yaml.Node, depth int) *Node {
	n := &Node{Line: from.Line, Column: from.Column}
	b.nodes, b.text = b.nodes+1, b.text+len(from.Value)
	switch {
	case b.tooBig != nil:
	case depth > maxDepth:
		b.tooBig = &Problem{n.Line, n.Column, fmt.Sprintf("values are nested over %d deep, or an alias holds itself", maxDepth)}
	case b.nodes > maxNodes || b.text > maxText:
		b.tooBig = &Problem{n.Line, n.Column, fmt.Sprintf("with its aliases expanded the file is too large: over %d values or %d MiB", maxNodes, maxText>>20)}
	case from.Kind == yaml.DocumentNode && len(from.Content) > 0:
		return b.build(from.Content[0], depth)
	case from.Kind == yaml.AliasNode:
		return b.build(from.Alias, depth+1)
	case from.Kind == yaml.SequenceNode:
		n.Kind = List
		for _, item := range from.Content {
			n.Items = append(n.Items, b.build(item, depth+1))
		}
	case from.Kind == yaml.MappingNode:
		n.Kind, n.Pairs = Map, b.pairs(from, depth+1)
	case from.Kind == yaml.ScalarNode:
		n.Kind, n.Text = b.kindOf(from), from.Value
	}
	return n
}

func (b *builder) kindOf(scalar *yaml.Node) Kind {
	switch tag := scalar.ShortTag(); tag {
	case "!!null":
		return Null
	case "!!int", "!!float":
		return Number
	case "!!bool":
		return Bool
	case "!!str", "!!timestamp", "!!merge":
	default:
		b.problem(scalar, "the tag %s means nothing here; put a value that begins with ! in quotes", tag)
	}
	return String
}

func (b *builder) pairs(from *yaml.Node, depth int) (pairs []Pair) {
	var merged []Pair
	lines := map[string]int{}
	for pair := range slices.Chunk(from.Content, 2) {
		key, value := b.build(pair[0], depth), b.build(pair[1], depth)
		switch first, twice := lines[key.Text]; {
		case pair[0].ShortTag() == "!!merge":
			for _, m := range append(value.Items, value) {
				if merged = append(merged, m.Pairs...); m.Kind < List {
					b.problem(pair[1], "<< takes a map, or a list of maps")
				}
			}
		case key.Kind >= List:
			b.problem(pair[0], "a key must be text; put a value that begins with { or [ in quotes")
		case twice:
			b.problem(pair[0], "the key %q is given twice; the first is on line %d", key.Text, first)
		default:
			lines[key.Text], pairs = key.Line, append(pairs, Pair{key, value})
		}
	}
	var inherited []Pair
	for _, pair := range merged {
		if _, overridden := lines[pair.Key.Text]; !overridden {
			lines[pair.Key.Text], inherited = pair.Key.Line, append(inherited, pair)
		}
	}
	return append(inherited, pairs...)
}

// Marshal writes the tree as YAML that Parse reads as the same tree.
func (n *Node) Marshal() ([]byte, error) { return yaml.Dump(n.yaml()) }

func (n *Node) yaml() *yaml.Node {
	out := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	switch n.Kind {
	case Null:
		out.Value = "null"
	case String:
		out.Tag, out.Style = "!!str", yaml.DoubleQuotedStyle
	case List:
		out.Kind = yaml.SequenceNode
		for _, item := range n.Items {
			out.Content = append(out.Content, item.yaml())
		}
	case Map:
		out.Kind = yaml.MappingNode
		for _, pair := range n.Pairs {
			out.Content = append(out.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: pair.Key.Text}, pair.Value.yaml())
		}
	}
	return out
}

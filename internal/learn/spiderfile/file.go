// Package spiderfile reads the rules in a spider's YAML, and replaces single rules
// without changing the rest of the file: its comments, layout, line ends and encoding.
package spiderfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// File is the text of a spider. It never changes: an edit returns a new File.
type File struct {
	source
	root     *yaml.Node
	encoding encoding.Encoding
}

// Parse reads a file that package spider accepts.
func Parse(content []byte) (*File, error) {
	enc := unicode.UTF8
	switch {
	case bytes.HasPrefix(content, []byte("\xef\xbb\xbf")):
		enc = unicode.UTF8BOM
	case bytes.HasPrefix(content, []byte("\xff\xfe")):
		enc = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(content, []byte("\xfe\xff")):
		enc = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	text, err := enc.NewDecoder().Bytes(content)
	if err != nil {
		return nil, err
	}
	return parse(string(text), enc)
}

func parse(text string, enc encoding.Encoding) (*File, error) {
	loader, err := yaml.NewLoader(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	for {
		var doc yaml.Node
		if err := loader.Load(&doc); err != nil {
			return nil, err
		}
		if len(doc.Content) > 0 && doc.Content[0].ShortTag() != "!!null" {
			return &File{newSource(text), doc.Content[0], enc}, nil
		}
	}
}

// Text returns the file in UTF-8, without a BOM.
func (f *File) Text() string { return f.text }

// Bytes returns the file in its own encoding.
func (f *File) Bytes() []byte {
	content, _ := f.encoding.NewEncoder().Bytes([]byte(f.text)) // Unicode has every character
	return content
}

// A Path leads to a value. Each step is a key, or the index of a list's member.
// As in a spider, a single value stands for a list of one.
type Path []any

// To returns a longer path.
func (p Path) To(steps ...any) Path { return slices.Concat(p, Path(steps)) }

// A Node is a value, with aliases and merges resolved. The zero Node is a missing value.
type Node struct {
	written *yaml.Node // which may be an alias
}

// At returns the value at a path.
func (f *File) At(path Path) Node { return Node{f.root}.At(path...) }

// At returns a value inside n.
func (n Node) At(steps ...any) Node {
	for _, step := range steps {
		switch step := step.(type) {
		case string:
			n = n.get(step)
		case int:
			members := n.Members()
			if step >= len(members) {
				return Node{}
			}
			n = members[step]
		}
	}
	return n
}

func (n Node) value() *yaml.Node {
	switch {
	case n.written == nil:
		return &yaml.Node{}
	case n.written.Kind == yaml.AliasNode:
		return n.written.Alias
	}
	return n.written
}

// Exists reports whether there is a value other than null.
func (n Node) Exists() bool { return n.written != nil && n.value().ShortTag() != "!!null" }

// IsScalar reports whether the value is neither a list nor a map.
func (n Node) IsScalar() bool { return n.value().Kind == yaml.ScalarNode }

// Text returns the text of a scalar.
func (n Node) Text() string { return n.value().Value }

// Line returns where the value is written, from 1.
func (n Node) Line() int {
	if n.written == nil {
		return 0
	}
	return n.written.Line
}

// Members returns the members of a list, or else the value itself.
func (n Node) Members() (members []Node) {
	if !n.Exists() {
		return nil
	}
	if n.value().Kind != yaml.SequenceNode {
		return []Node{n}
	}
	for _, member := range n.value().Content {
		members = append(members, Node{member})
	}
	return members
}

// Keys returns the keys of a map, in the order in which a spider reads them.
func (n Node) Keys() (keys []string) {
	for _, p := range n.pairs() {
		keys = append(keys, p.key.Value)
	}
	return keys
}

type pair struct{ key, value *yaml.Node }

// ownPairs returns the entries of a map as they are written, with any "<<".
func ownPairs(n *yaml.Node) (pairs []pair) {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	for entry := range slices.Chunk(n.Content, 2) {
		pairs = append(pairs, pair{entry[0], entry[1]})
	}
	return pairs
}

func hasKey(key string) func(pair) bool {
	return func(p pair) bool { return p.key.Value == key }
}

func (n Node) pairs() []pair {
	var inherited []pair
	own := ownPairs(n.value())
	for _, p := range own {
		if p.key.ShortTag() != "!!merge" {
			continue
		}
		for _, merged := range (Node{p.value}).Members() {
			for _, q := range merged.pairs() {
				if !slices.ContainsFunc(own, hasKey(q.key.Value)) && !slices.ContainsFunc(inherited, hasKey(q.key.Value)) {
					inherited = append(inherited, q)
				}
			}
		}
	}
	return append(inherited, slices.DeleteFunc(own, hasKey("<<"))...)
}

func (n Node) get(key string) Node {
	pairs := n.pairs()
	if i := slices.IndexFunc(pairs, hasKey(key)); i >= 0 {
		return Node{pairs[i].value}
	}
	return Node{}
}

// ErrShared reports a rule that cannot be changed alone, because it is in a list that
// an alias or a merge shares with other rules.
var ErrShared = errors.New("the rule is shared through an alias, so it cannot be changed alone")

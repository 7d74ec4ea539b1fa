package spiderfile

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/trawl/trawl/internal/learn/rule"
)

// An Entry is a key of a rule. Its value is YAML on one line.
type Entry struct{ Key, Value string }

// A Way is one alternative of a field or an "each", or a follow rule.
type Way []Entry

// Ways are a list of alternatives, of which the first that matches is used.
type Ways []Way

// Ways reads a value as a rule or a list of them. A bare selector gets its key.
func (n Node) Ways() (ways Ways) {
	for _, member := range n.Members() {
		way := Way{}
		if member.IsScalar() {
			way = Way{{keyOfSelector(member.Text()), member.String()}}
		}
		for _, p := range member.pairs() {
			way = append(way, Entry{p.key.Value, Node{p.value}.String()})
		}
		ways = append(ways, way)
	}
	return ways
}

func keyOfSelector(selector string) string {
	has := func(prefix string) bool { return strings.HasPrefix(selector, prefix) }
	switch {
	case has("$") && !has("${"):
		return "json"
	case has("/"), has("./"), has("../"), has("("), has("@"):
		return "xpath"
	}
	return "css"
}

var safeWithoutQuotes = regexp.MustCompile(`^[\w.$+-]([\w.>+ -]*\w)?$`)

// String returns the value as one line of YAML, without comments or aliases.
func (n Node) String() string {
	var parts []string
	switch value := n.value(); {
	case !n.Exists():
		return "null"
	case value.Kind == yaml.SequenceNode:
		for _, member := range value.Content {
			parts = append(parts, Node{member}.String())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case value.Kind == yaml.MappingNode:
		for _, p := range n.pairs() {
			parts = append(parts, rule.Key(p.key.Value)+": "+Node{p.value}.String())
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case value.Style == 0 && safeWithoutQuotes.MatchString(value.Value):
		return value.Value
	}
	return rule.Key(n.Text()) // which, unlike rule.Quote, leaves variables as they are
}

// Value parses one line of YAML. It returns a missing value if that is not valid.
func Value(text string) Node {
	f, err := parse(text, nil)
	if err != nil {
		return Node{}
	}
	return Node{f.root}
}

// WayOf converts a learned rule.
func WayOf(r rule.Rule) Way {
	way := Way{}
	for _, entry := range r.Entries() {
		key, value, _ := strings.Cut(entry, ": ")
		way = append(way, Entry{key, value})
	}
	return way
}

// Get returns the value of a key.
func (w Way) Get(key string) Node {
	if i := w.index(key); i >= 0 {
		return Value(w[i].Value)
	}
	return Node{}
}

func (w Way) index(key string) int {
	return slices.IndexFunc(w, func(e Entry) bool { return e.Key == key })
}

// Has reports whether the way has any of the keys.
func (w Way) Has(keys ...string) bool { return len(w.Only(keys...)) > 0 }

// Only returns the entries with some keys.
func (w Way) Only(keys ...string) Way {
	return slices.DeleteFunc(slices.Clone(w), func(e Entry) bool { return !slices.Contains(keys, e.Key) })
}

// Without returns the entries with other keys.
func (w Way) Without(keys ...string) Way {
	return slices.DeleteFunc(slices.Clone(w), func(e Entry) bool { return slices.Contains(keys, e.Key) })
}

// With returns the way with other entries added, or in place of its own.
func (w Way) With(entries ...Entry) Way {
	w = slices.Clone(w)
	for _, e := range entries {
		if i := w.index(e.Key); i >= 0 {
			w[i] = e
		} else {
			w = append(w, e)
		}
	}
	return w
}

// String returns the way as one line of YAML, in its shortest form.
func (w Way) String() string {
	if len(w) == 1 && Value(w[0].Value).IsScalar() && keyOfSelector(Value(w[0].Value).Text()) == w[0].Key {
		return w[0].Value
	}
	parts := make([]string, len(w))
	for i, e := range w {
		parts[i] = rule.Key(e.Key) + ": " + e.Value
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// String returns the alternatives as one line of YAML.
func (ways Ways) String() string {
	if len(ways) == 1 {
		return ways[0].String()
	}
	parts := make([]string, len(ways))
	for i, way := range ways {
		parts[i] = way.String()
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// Has reports whether any alternative has any of the keys.
func (ways Ways) Has(keys ...string) bool {
	return slices.ContainsFunc(ways, func(w Way) bool { return w.Has(keys...) })
}

// Equal reports whether two rules are the same but for their quotes and the order of keys.
func (ways Ways) Equal(other Ways) bool {
	return slices.EqualFunc(ways, other, func(a, b Way) bool {
		differs := func(e Entry) bool { return !b.Has(e.Key) || !a.Get(e.Key).equal(b.Get(e.Key)) }
		return len(a) == len(b) && !slices.ContainsFunc(a, differs)
	})
}

func (n Node) equal(other Node) bool {
	a, b := n.value(), other.value()
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, func(x, y *yaml.Node) bool {
		return Node{x}.equal(Node{y})
	})
}

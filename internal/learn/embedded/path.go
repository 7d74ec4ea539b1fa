package embedded

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Path leads to a JSON value. Each step is a member's name, an index, a filter or a Wildcard.
type Path []any

// Wildcard is the step to every member of a list.
type Wildcard struct{}

var simpleName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// String returns the path as JSONPath.
func (p Path) String() string {
	var text strings.Builder
	text.WriteByte('$')
	for _, step := range p {
		switch step := step.(type) {
		case int:
			text.WriteString("[" + strconv.Itoa(step) + "]")
		case Wildcard:
			text.WriteString("[*]")
		case filter:
			text.WriteString("[?@" + member(step.name) + "==" + quote(step.value) + "]")
		case string:
			text.WriteString(member(step))
		}
	}
	return text.String()
}

func member(name string) string {
	if simpleName.MatchString(name) {
		return "." + name
	}
	return "[" + quote(name) + "]"
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // any string can be written
	return string(quoted)
}

// Variants returns the path, and others that lead to the same value in root without relying
// on its position in a list. With all, they lead to the values at each position of the last list.
func (p Path) Variants(root any, all bool) []Path {
	p = slices.Clone(p)
	for i := len(p) - 1; all && i >= 0; i-- {
		if _, isIndex := p[i].(int); isIndex {
			p[i], all = Wildcard{}, false
		}
	}
	filtered := slices.Clone(p)
	for i, step := range p {
		switch step := step.(type) {
		case string:
			root = root.(map[string]any)[step]
		case int:
			root = root.([]any)[step]
			if f, ok := filterFor(root); ok && (i+1 == len(p) || p[i+1] != f.name) {
				filtered[i] = f
			}
		default:
			return []Path{p, filtered}
		}
	}
	return []Path{p, filtered}
}

// A filter is the step to the objects in a list that have a member with a value.
type filter struct{ name, value string }

// filterFor returns the member that says what kind of thing an object is.
func filterFor(value any) (filter, bool) {
	object, _ := value.(map[string]any)
	names := []string{"@type", "label", "key", "type"}
	if _, isProperty := object["value"]; isProperty {
		names = slices.Insert(names, 0, "name")
	}
	for _, name := range names {
		if text, ok := object[name].(string); ok {
			return filter{name, text}, true
		}
	}
	return filter{}, false
}

// Name returns the path's last name, or "".
func (p Path) Name() string {
	for _, step := range slices.Backward(p) {
		if name, ok := step.(string); ok {
			return name
		}
	}
	return ""
}

// Cost is higher for a long path, and for one with indexes or ids.
func (p Path) Cost() (cost float64) {
	for _, step := range p {
		cost += 0.05
		switch step := step.(type) {
		case int:
			cost += 0.3 + 0.8*float64(min(step, 2))
		case string:
			if strings.ContainsAny(step, "0123456789") {
				cost++
			}
		}
	}
	return cost
}

// A Leaf is a string, a number or a boolean in a JSON value.
type Leaf struct {
	Path  Path
	Value any
}

// Leaves returns the first 50,000 leaves of a value.
func Leaves(value any) (all []Leaf) {
	const maxLeaves = 50_000
	Walk(value, func(path Path, value any) bool {
		switch value.(type) {
		case string, json.Number, bool:
			all = append(all, Leaf{slices.Clone(path), value})
		}
		return len(all) < maxLeaves
	})
	return all
}

// Walk visits a value and all that is in it, until visit returns false. The path is valid only during the call.
func Walk(value any, visit func(Path, any) bool) { walk(nil, value, visit) }

func walk(path Path, value any, visit func(Path, any) bool) bool {
	if !visit(path, value) {
		return false
	}
	switch value := value.(type) {
	case []any:
		for i, member := range value {
			if !walk(append(path, i), member, visit) {
				return false
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if !walk(append(path, name), value[name], visit) {
				return false
			}
		}
	}
	return true
}

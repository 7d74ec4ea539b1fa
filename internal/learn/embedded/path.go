package embedded

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Path leads to a JSON value. Each step is a member's name, an index, or a Wildcard.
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
		case string:
			if simpleName.MatchString(step) {
				text.WriteString("." + step)
				continue
			}
			quoted, _ := json.Marshal(step) // any string can be written
			text.WriteString("[" + string(quoted) + "]")
		}
	}
	return text.String()
}

// Wildcard returns the path with its last index replaced, so that it leads to a list of values.
func (p Path) Wildcard() Path {
	p = slices.Clone(p)
	for i, step := range slices.Backward(p) {
		if _, isIndex := step.(int); isIndex {
			p[i] = Wildcard{}
			break
		}
	}
	return p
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

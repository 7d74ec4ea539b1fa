package field

import (
	"encoding/json"
	"fmt"
	"html"
	"math/big"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/page"
)

// Equal reports whether a value that was read is the wanted one. White space does not
// count, numbers are compared by value, and a wanted text may have HTML's entities.
func Equal(want, got any) bool {
	switch want := want.(type) {
	case nil:
		return IsEmpty(got)
	case string:
		got, ok := got.(string)
		return ok && (page.Squeeze(want) == page.Squeeze(got) || strings.Contains(want, "&") && page.Squeeze(html.UnescapeString(want)) == page.Squeeze(got))
	case json.Number:
		got, ok := got.(json.Number)
		return ok && sameNumber(string(want), string(got))
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(want, got, Equal)
	case map[string]any:
		got, ok := got.(map[string]any)
		for name, member := range want {
			ok = ok && Equal(member, got[name])
		}
		return ok && len(want) == len(got)
	}
	return want == got
}

// Reproduces is [Equal] for an example's value. Its list may be in any order, since a user
// cannot always see the order of the markup.
func Reproduces(want, got any) bool {
	members, isList := want.([]any)
	rest, _ := got.([]any)
	if !isList || len(members) != len(rest) {
		return Equal(want, got)
	}
	rest = slices.Clone(rest)
	for _, member := range members {
		i := slices.IndexFunc(rest, func(other any) bool { return Equal(member, other) })
		if i < 0 {
			return false
		}
		rest = slices.Delete(rest, i, i+1)
	}
	return true
}

func sameNumber(a, b string) bool {
	const precision = 256
	x, _, errA := big.ParseFloat(a, 10, precision, big.ToNearestEven)
	y, _, errB := big.ParseFloat(b, 10, precision, big.ToNearestEven)
	return errA == nil && errB == nil && x.Cmp(y) == 0
}

// IsEmpty reports whether a value is null, or is a text or a list with nothing in it.
func IsEmpty(value any) bool {
	list, isList := value.([]any)
	return value == nil || value == "" || isList && len(list) == 0
}

// Display returns a value as text.
func Display(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []any:
		members := make([]string, len(value))
		for i, member := range value {
			members[i] = Display(member)
		}
		return strings.Join(members, ", ")
	case map[string]any:
		text, _ := json.Marshal(value) // it was decoded from JSON
		return string(text)
	}
	return fmt.Sprint(value)
}

package spider

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// largeJSONSize is the size above which JSON is decoded a part at a time. Decoded, it
// takes up to 45 times the memory of its text.
const largeJSONSize = 1 << 20

// largeJSON is a valid array or object that is kept as text. It is only ever a match:
// [limiter.complete] makes a field's value of it.
type largeJSON struct {
	text    string
	members any // []any or map[string]any, of jsonText and *largeJSON; nil until needed
}

// jsonText is a valid member of a largeJSON. It is decoded for each use, and not kept.
type jsonText string

// decodeLazily is decodeStrictly, but gives a *largeJSON for a large array or object.
func decodeLazily(text string) (any, error) {
	if !isLargeJSON(text) {
		return decodeStrictly(text)
	}
	if data := []byte(text); !json.Valid(data) {
		return nil, json.Unmarshal(data, new(json.RawMessage)) // it says what is wrong
	}
	return &largeJSON{text: text}, nil
}

func isLargeJSON(text string) bool {
	return len(text) > largeJSONSize && (text[0] == '[' || text[0] == '{')
}

// opened returns a value whose members can be listed. Each must go through memberValue.
func opened(value any) any {
	large, ok := value.(*largeJSON)
	if !ok {
		return value
	}
	if large.members == nil {
		large.members = splitJSON(large)
	}
	return large.members
}

// memberValue returns the value of a member of what opened gave.
func memberValue(member any) any {
	if text, ok := member.(jsonText); ok {
		value, _ := decodeStrictly(string(text)) // it is valid
		return value
	}
	return member
}

// elementsOf returns the elements of a value and their number, if it is an array. Each
// must go through memberValue. It makes no list of a large array's.
func elementsOf(value any) (elements iter.Seq[any], length int, isArray bool) {
	large, ok := value.(*largeJSON)
	if !ok || large.text[0] != '[' {
		list, ok := value.([]any)
		return slices.Values(list), len(list), ok
	}
	for range partsOf(large.text) {
		length++
	}
	return func(yield func(any) bool) {
		for part := range partsOf(large.text) {
			if !yield(lazyMember(part)) {
				return
			}
		}
	}, length, true
}

// eachElement yields the elements of an array but for nulls. It reports false once yield has.
func eachElement(elements iter.Seq[any], yield func(match) bool) bool {
	for element := range elements {
		if value := memberValue(element); value != nil && !yield(match{value: value}) {
			return false
		}
	}
	return true
}

// splitJSON lists the members of a large array or object.
func splitJSON(large *largeJSON) any {
	if elements, length, ok := elementsOf(large); ok {
		return slices.AppendSeq(make([]any, 0, length), elements)
	}
	object := map[string]any{}
	var name jsonText
	for part := range partsOf(large.text) {
		if name == "" {
			name = jsonText(part)
			continue
		}
		object[memberValue(name).(string)] = lazyMember(part)
		name = ""
	}
	return object
}

// partsOf yields the elements of a valid array, or the names and values of an object in turn.
func partsOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for start := 1; ; {
			end := endOfMember(text, start)
			part := strings.TrimSpace(text[start:end])
			if part == "" || !yield(part) || text[end] == ']' || text[end] == '}' {
				return
			}
			start = end + 1
		}
	}
}

func lazyMember(text string) any {
	if isLargeJSON(text) {
		return &largeJSON{text: text}
	}
	return jsonText(text)
}

// endOfMember returns the index of the sign that ends the name or value at i.
func endOfMember(text string, i int) int {
	var depth int
	var inString bool
	for ; ; i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case inString:
		case c == '[', c == '{':
			depth++
		case depth == 0 && (c == ',' || c == ':' || c == ']' || c == '}'):
			return i
		case c == ']', c == '}':
			depth--
		}
	}
}

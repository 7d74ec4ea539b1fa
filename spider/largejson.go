package spider

import (
	"encoding/json"
	"strings"
)

// largeJSONSize is the size above which JSON is decoded a part at a time. Decoded, it
// takes up to 45 times the memory of its text.
const largeJSONSize = 1 << 20

// largeJSON is a valid array or object that is kept as text. It is only ever a match:
// [page.complete] makes a field's value of it.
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

// decode reads JSON text from the page.
func (p *page) decode(text string) (any, error) {
	if err := p.limits.CheckJSONValues(text); err != nil {
		p.enforce(err)
		return nil, err
	}
	return decodeJSON(text)
}

// complete returns a value with all of it decoded.
func (p *page) complete(value any) any {
	large, ok := value.(*largeJSON)
	if !ok {
		return value
	}
	p.enforce(p.limits.CheckJSONObjects(large.text))
	value, _ = decodeStrictly(large.text) // it is valid
	return value
}

// opened returns a value whose members can be listed. Each must go through memberValue.
func opened(value any) any {
	large, ok := value.(*largeJSON)
	if !ok {
		return value
	}
	if large.members == nil {
		large.members = splitJSON(large.text)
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

// eachElement yields the elements of an array but for nulls. It reports false once yield has.
func eachElement(elements []any, yield func(match) bool) bool {
	for _, element := range elements {
		if value := memberValue(element); value != nil && !yield(match{value: value}) {
			return false
		}
	}
	return true
}

// splitJSON lists the members of a valid array or object.
func splitJSON(text string) any {
	elements, object := []any{}, map[string]any{}
	var name string
	for start := 1; start < len(text); {
		end := endOfMember(text, start)
		part := strings.TrimSpace(text[start:end])
		switch {
		case part == "": // the inside of an empty array or object
		case text[end] == ':':
			name = memberValue(jsonText(part)).(string)
		case text[0] == '[':
			elements = append(elements, lazyMember(part))
		default:
			object[name] = lazyMember(part)
		}
		if text[end] == ']' || text[end] == '}' {
			break
		}
		start = end + 1
	}
	if text[0] == '[' {
		return elements
	}
	return object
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

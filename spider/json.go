package spider

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"github.com/trawl/trawl/internal/lib/compact"
)

// A value that a field gives is one of JSON's: nil, bool, string, json.Number,
// []any or map[string]any. A record is an object that keeps its fields in order.
type record []entry

type entry struct {
	name  string
	value any
}

func (r record) MarshalJSON() ([]byte, error) { return appendJSON(nil, r), nil }

func appendJSON(out []byte, value any) []byte {
	if r, ok := value.(record); ok {
		out = append(out, '{')
		for i, e := range r {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(compact.AppendString(out, e.name), ':'), e.value)
		}
		return append(out, '}')
	}
	if list, ok := value.([]any); ok && list != nil {
		out = append(out, '[')
		for i, element := range list {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, element)
		}
		return append(out, ']')
	}
	if text, ok := value.(string); ok {
		return compact.AppendString(out, text)
	}
	if value == nil {
		return append(out, "null"...)
	}
	return compact.AppendValue(out, value) // every value was read as JSON or made as such
}

// textOf returns a string as it is, and any other value as JSON.
func textOf(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	return string(appendJSON(nil, value))
}

var scriptGuards = regexp.MustCompile(`^(?://|/\*)?\s*(?:<!\[CDATA\[|<!--)\s*(?:\*/)?|\s*(?://|/\*)?\s*(?:\]\]>|-->)\s*(?:\*/)?$`)

// decodeJSON reads JSON with its numbers as they are written. As scripts have it,
// it may stand in a comment or a CDATA section, end in a semicolon and have raw
// line breaks in its strings.
func decodeJSON(text string) (value any, err error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "<") || strings.HasPrefix(text, "/") {
		text = scriptGuards.ReplaceAllString(text, "")
	}
	text = strings.TrimSuffix(text, ";")
	if value, err = decodeLazily(text); err != nil && strings.ContainsAny(text, "\n\r\t") {
		return decodeLazily(strings.NewReplacer("\n", " ", "\r", " ", "\t", " ").Replace(text))
	}
	return value, err
}

func decodeStrictly(text string) (value any, err error) {
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&value); errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	} else if err != nil {
		return nil, err
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows its end")
	}
	return value, nil
}

// jsonPath is a compiled query.
type jsonPath struct {
	path *jsonpath.Path
	// singular says that it names one value. unordered says that it may walk an
	// object, whose members the library gives in an order of chance.
	singular, unordered bool
	// readsRoot says that a filter in it may refer to "$".
	readsRoot bool
	member    *string // the name, if the path is only $.NAME
}

func parseJSONPath(source string) (*jsonPath, error) {
	path, err := jsonpath.Parse(source)
	if err != nil && !strings.HasPrefix(source, "$") {
		return nil, fmt.Errorf("a JSONPath begins with $, as in $.%s", strings.TrimPrefix(clip(source), "."))
	} else if err != nil {
		return nil, fmt.Errorf("JSONPath %q: %s; write a name with punctuation in it as $['a-b']", clip(source), strings.TrimPrefix(err.Error(), "jsonpath: "))
	}
	compiled := &jsonPath{
		path: path, singular: path.Query().Singular() != nil,
		unordered: strings.ContainsAny(source, "*?") || strings.Contains(source, ".."), readsRoot: strings.Count(source, "$") > 1,
	}
	if segments := path.Query().Segments(); compiled.singular && len(segments) == 1 {
		if name, ok := segments[0].Selectors()[0].(spec.Name); ok {
			compiled.member = new(string(name))
		}
	}
	return compiled, nil
}

// Package examples reads the examples that "trawl learn" is given, from a file or from flags.
package examples

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/cmd/trawl/internal/startlist"
	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/web/charset"
)

// maxSize is the size of the largest file of examples.
const maxSize = 8 << 20

// comment matches a line that is a comment, or a fence of Markdown.
var comment = regexp.MustCompile("(?m)^[ \t]*(#|//|```).*$")

// Read reads JSON Lines, a JSON list or a table. Each example's URL is as it was written.
func Read(r io.Reader) (all []learn.Example, err error) {
	text, err := io.ReadAll(io.LimitReader(charset.NewReader(r), maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("it is over %d MiB; a few examples are enough", maxSize>>20)
	}
	uncommented := comment.ReplaceAll(text, nil)
	switch trimmed := bytes.TrimSpace(uncommented); {
	case len(trimmed) == 0:
	case trimmed[0] == '{', trimmed[0] == '[':
		all, err = readJSON(uncommented)
	default:
		all, err = readTable(text)
	}
	if err == nil && len(all) == 0 {
		err = errors.New("it has no examples")
	}
	return all, err
}

// readTable gives a column a type only if all its cells have that type. An empty cell says nothing.
func readTable(text []byte) (all []learn.Example, err error) {
	var rows []startlist.Row
	isText := map[string]bool{}
	for row, err := range startlist.Rows(bytes.NewReader(text)) {
		if err != nil {
			return nil, err
		}
		if row.URL == "" {
			return nil, fmt.Errorf("line %d: its URL cell is empty", row.Line)
		}
		rows = append(rows, row)
		for i, cell := range row.Cells {
			_, plain := learn.ParseValue(row.Names[i], cell).(string)
			isText[row.Names[i]] = isText[row.Names[i]] || plain && cell != ""
		}
	}
	for _, row := range rows {
		e := learn.Example{URL: row.URL}
		for i, name := range row.Names {
			switch cell := row.Cells[i]; {
			case cell == "":
			case isText[name]:
				e.Values = append(e.Values, learn.Value{Field: name, Value: cell})
			default:
				e.Values = append(e.Values, learn.Value{Field: name, Value: learn.ParseValue(name, cell)})
			}
		}
		all = append(all, e)
	}
	return all, nil
}

func readJSON(text []byte) (all []learn.Example, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n")
		line := 1 + bytes.Count(text[:len(text)-len(rest)], []byte("\n"))
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, fmt.Errorf("line %d: not valid JSON: %w", line, err)
		}
		var objects []json.RawMessage
		if json.Unmarshal(value, &objects) != nil {
			objects = []json.RawMessage{value}
		}
		for _, object := range objects {
			e, err := exampleOf(object)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
			all = append(all, e)
		}
	}
}

// exampleOf reads an object with a "url" and fields, or an item as a crawl writes it.
func exampleOf(object json.RawMessage) (e learn.Example, err error) {
	members, err := membersOf(object)
	if err != nil {
		return e, err
	}
	if i := slices.IndexFunc(members, func(v learn.Value) bool { return strings.EqualFold(strings.TrimSpace(v.Field), "url") }); i >= 0 {
		url, isText := members[i].Value.(string)
		if !isText {
			return e, errors.New(`its "url" must be a text`)
		}
		e.URL, members = strings.TrimSpace(url), slices.Delete(members, i, i+1)
	}
	var item struct{ Data json.RawMessage }
	if json.Unmarshal(object, &item) == nil && bytes.HasPrefix(item.Data, []byte("{")) {
		members, err = membersOf(item.Data)
	}
	e.Values = members
	return e, err
}

// membersOf returns the members of a valid JSON value, in order.
func membersOf(object json.RawMessage) (members []learn.Value, err error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, errors.New(`an example must be an object, such as {"url": "https://shop.example/1", "name": "Green tea"}`)
	}
	for decoder.More() {
		name, _ := decoder.Token()
		v := learn.Value{Field: fmt.Sprint(name)}
		if err := decoder.Decode(&v.Value); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(members, func(other learn.Value) bool { return other.Field == v.Field }) {
			return nil, fmt.Errorf("the field %q is given twice", v.Field)
		}
		members = append(members, v)
	}
	return members, nil
}

// FromFlags reads flags of the form FIELD=TEXT and FIELD:=JSON. A field that is given again begins the next example.
func FromFlags(flags []string) (all []learn.Example, err error) {
	for _, flag := range flags {
		name, text, ok := strings.Cut(flag, "=")
		name, isJSON := strings.CutSuffix(strings.TrimSpace(name), ":")
		if !ok || name == "" || strings.TrimSpace(text) == "" {
			return nil, fmt.Errorf("--example %q: write it as FIELD=VALUE", flag)
		}
		v := learn.Value{Field: name, Value: learn.ParseValue(name, text)}
		if isJSON {
			if v.Value, err = learn.DecodeValue([]byte(text)); err != nil {
				return nil, fmt.Errorf("the value of --example %s:= is not JSON: %w", name, err)
			}
		}
		if all == nil || slices.ContainsFunc(all[len(all)-1].Values, func(other learn.Value) bool { return other.Field == name }) {
			all = append(all, learn.Example{})
		}
		last := &all[len(all)-1]
		last.Values = append(last.Values, v)
	}
	return all, nil
}

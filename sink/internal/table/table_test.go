package table

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestNumbersAreNeverRounded(t *testing.T) {
	for literal, want := range map[string]Kind{
		"0": Int, "-9007199254740992": Int, "9007199254740993": Long, "9223372036854775807": Long, "9223372036854775808": Decimal,
		"1.50": Float, "-0.0": Float, "1E5": Float, "0.30000000000000004": Float, "5e-324": Float,
		"0.30000000000000005": Decimal, "1e400": Decimal, "1e-400": Decimal,
		"1e1000": Text, strings.Repeat("9", 1001): Text,
	} {
		if got := numberKind(literal); got != want {
			t.Errorf("%.30s is of kind %d, want %d", literal, got, want)
		}
	}
}

// A column's kind must not depend on the order of its values.
func TestJoinIsAssociative(t *testing.T) {
	for a := range Text + 1 {
		for b := range Text + 1 {
			for c := range Text + 1 {
				if Join(Join(a, b), c) != Join(a, Join(c, b)) {
					t.Errorf("%d, %d and %d join to two kinds", a, b, c)
				}
			}
		}
	}
}

func FuzzFieldsAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` { "a" : 1 , "b":[ "]", {"c":"}"} ] } `, `{"a\"":"\\","\u4e2d":"\ud83d\ude00","":null}`,
		`{"a":true,"a":-1.5e3}`, `[]`, `null`, `{"a":NaN}`, `{"a":1`, "{\"a\":\"\xff\"}", "\u00a0{}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, object []byte) {
		var members map[string]json.RawMessage
		valid := json.Unmarshal(object, &members) == nil && members != nil && utf8.Valid(object)
		fields, err := Fields(nil, object)
		if valid != (err == nil) {
			t.Fatalf("valid is %v, but the error is %v", valid, err)
		} else if !valid {
			return
		}
		got, want := map[string]string{}, map[string]string{}
		for _, field := range fields {
			got[field.Name] = field.Text
		}
		for name, raw := range members {
			var text string
			if json.Unmarshal(raw, &text) != nil {
				text = string(raw)
			}
			want[name] = text
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestFieldsBeyondTheLastColumnShareOne(t *testing.T) {
	fields, err := Fields(nil, []byte(`{"b":1,"c":"x","a":2,"extra_fields":[3]}`))
	if err != nil {
		t.Fatal(err)
	}
	layout := NewLayout(Rules{MaxFields: 2}, "a")
	layout.Add(fields)
	want := []Value{{Int, "2"}, {Int, "1"}, {JSON, `{"c":"x","extra_fields":[3]}`}}
	if got := layout.Row(nil, fields); !reflect.DeepEqual(got, want) || layout.Columns[2].Name != Overflow {
		t.Errorf("the row is %v in %v", got, layout.Columns)
	}
}

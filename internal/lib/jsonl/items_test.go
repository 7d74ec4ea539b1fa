package jsonl

import (
	"testing"

	"github.com/trawl/trawl"
)

func TestItemsAreWrittenAsTheLibraryWould(t *testing.T) {
	for _, data := range []string{`{}`, `{"data":null,"a":"<` + "\u0085\u2028" + `>"}`, "{ \"a\":\n1 }"} {
		item := trawl.Item{Type: `"data":null`, URL: "\u009b" + `\"data":null`, Job: `x"data`, Data: []byte(data), Change: "changed", ChangedFields: []string{"\u0080"}}
		got, err := AppendItems([]byte("before\n"), []trawl.Item{item, item})
		if want, _ := Append([]byte("before\n"), item, item); err != nil || string(got) != string(want) {
			t.Errorf("%v\n got %s\nwant %s", err, got, want)
		}
	}
}

package jsonl

import (
	"testing"
	"time"

	"github.com/trawl/trawl"
)

func TestItemsAreWrittenAsTheLibraryWould(t *testing.T) {
	for _, data := range []string{`{}`, `{"data":null,"a":"<` + "\u0085\u2028" + `>"}`, "{ \"a\":\n1 }"} {
		item := trawl.Item{Type: `"data":null`, URL: "\u009b" + `\"data":null`, Job: `x"data`, Data: []byte(data), Change: "changed", ChangedFields: []string{"\u0080"}}
		usual := trawl.Item{Type: item.Type, ID: "0f", URL: item.URL, Job: "茶 <a>", FetchedAt: time.Unix(1e9, 5e8).In(time.FixedZone("", 3600)), Data: item.Data}
		got, err := AppendItems([]byte("before\n"), []trawl.Item{item, usual})
		if want, _ := Append([]byte("before\n"), item, usual); err != nil || string(got) != string(want) {
			t.Errorf("%v\n got %s\nwant %s", err, got, want)
		}
	}
}

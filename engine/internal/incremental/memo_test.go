package incremental

import (
	"encoding/json"
	"testing"
)

func TestWhichMemosOfTheFirstReleaseAreUsed(t *testing.T) {
	for output, want := range map[string]bool{
		`{"items":[{"type":"a","data":{"title":"T"}}]}`: true,
		`{"requests":[{"url":"http://h.test/"}]}`:       true,
		`{}`: false,
		`{"items":[{"type":"a","data":{"title":null}}]}`:                                     false,
		`{"items":[{"type":"a","data":{"title":"default"}}],"counters":{"empty:a.title":1}}`: false,
		`{"items":[{"type":"file","data":{"path":"a.pdf","sha256":"00","size":1}}]}`:         false,
	} {
		var m memo
		if err := json.Unmarshal([]byte(`{"output":`+output+`}`), &m); err != nil || m.usable() != want {
			t.Errorf("%s: want %v (%v)", output, want, err)
		}
	}
}

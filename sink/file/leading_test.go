package file_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/sink/file"
)

func TestALargeFileStartsWithEachKindOfValue(t *testing.T) {
	const count = 300
	late := map[int]string{
		200: `"author":"Ann","date":"2026-01-02","tags":[]`,
		210: `"author":null,"date":"2026-01","tags":[]`,
		220: `"author":null,"date":"2026-01-02","tags":[{"score":1}]`,
		230: `"author":null,"date":"2026-01-02","tags":[{"score":1},{"score":1.5}]`,
		240: `"author":"Bo","date":"2026-01-03T10:00:00+08:00","tags":[{"score":2}]`, // nothing new
	}
	var items []trawl.Item
	for i := range count {
		fields, ok := late[i]
		if !ok {
			fields = `"author":null,"date":"2026-01-02","tags":[]`
		}
		items = append(items, trawl.Item{Type: "page", ID: fmt.Sprint(i), Data: fmt.Appendf(nil, `{%s,"text":"%s"}`, fields, strings.Repeat("x", 10_000))})
	}
	for name, config := range map[string]file.Config{"a.jsonl": {}, "{type}.jsonl.zst": {Split: 500_000}} {
		var ids []string
		for _, path := range publish(t, config, filepath.Join(t.TempDir(), name), items) {
			for _, item := range readJSON(t, path) {
				ids = append(ids, item.ID)
			}
		}
		if want := []string{"0", "200", "210", "220", "230", "1", "2"}; !slices.Equal(ids[:len(want)], want) {
			t.Errorf("%s starts with %v, want %v", name, ids[:len(want)], want)
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) != count || len(distinct) != count {
			t.Errorf("%s has %d items, %d of them distinct", name, len(ids), len(distinct))
		}
	}
}

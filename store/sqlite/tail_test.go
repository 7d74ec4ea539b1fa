package sqlite

import (
	"reflect"
	"testing"

	"github.com/trawl/trawl/internal/frontier"
)

func TestATailGivesEachItemOnceAndStaysBounded(t *testing.T) {
	var kept tail
	items := []frontier.Item{{URL: "11"}, {URL: "12"}, {URL: "13"}, {URL: "14"}}
	kept.add(items[:1], 11)
	kept.add(items[1:], 14)
	for _, step := range []struct {
		after int64
		want  []frontier.Item
	}{{9, nil}, {14, nil}, {11, items[1:3]}, {11, nil}, {13, items[3:]}} {
		if got := kept.take(step.after, 2); !reflect.DeepEqual(got, step.want) {
			t.Errorf("after %d: got %v, want %v", step.after, got, step.want)
		}
	}
	if kept.bytes != 0 {
		t.Errorf("%d bytes are counted for no item", kept.bytes)
	}
	kept.add([]frontier.Item{{Data: make([]byte, maxTailBytes)}}, 15)
	kept.add(items[:1], 16)
	if kept.take(14, 2) != nil || len(kept.take(15, 2)) != 1 {
		t.Error("it must drop what is over its bound, and go on after that")
	}
}

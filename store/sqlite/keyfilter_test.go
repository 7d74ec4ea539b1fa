package sqlite

import (
	"strconv"
	"testing"

	"github.com/trawl/trawl/internal/frontier"
)

func TestAKeyFilterPassesEveryKnownKeyAndFewOthers(t *testing.T) {
	const keys = 300_000 // more than the first part takes
	var filter keyFilter
	for i := range keys {
		filter.add(frontier.NewKey("known", strconv.Itoa(i)))
	}
	var passed int
	for i := range keys {
		if !filter.mayHave(frontier.NewKey("known", strconv.Itoa(i))) {
			t.Fatalf("key %d is lost", i)
		}
		if filter.mayHave(frontier.NewKey("new", strconv.Itoa(i))) {
			passed++
		}
	}
	if len(filter.parts) != 2 || passed > keys/200 {
		t.Errorf("%d parts pass %d of %d new keys", len(filter.parts), passed, keys)
	}
}

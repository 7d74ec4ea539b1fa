package plural_test

import (
	"testing"

	"github.com/trawl/trawl/internal/lib/plural"
)

func TestOf(t *testing.T) {
	for n, want := range map[int]string{0: "0 pages", 1: "1 page", 1200: "1,200 pages"} {
		if got := plural.Of(n, "page"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

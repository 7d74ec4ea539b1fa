package dom

import (
	"math/rand/v2"
	"testing"
)

// The vector search and the portable one must find what a plain loop does, at every
// alignment and up to the last byte.
func TestBlockSearchesMissNoTag(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		page := make([]byte, r.IntN(300))
		for i := range page {
			page[i] = byte(r.IntN(0x80))
			if r.IntN(8) == 0 {
				page[i] = '<'
			}
		}
		for _, set := range []*pairSet{suspects, directives} {
			from := r.IntN(len(page) + 1)
			want := from
			for want+2 < len(page) && (page[want] != '<' || !set.has[pair(page[want+1], page[want+2])]) {
				want++
			}
			if want+2 >= len(page) {
				want = len(page)
			}
			if got := set.next(page, from); got != want {
				t.Fatalf("from %d in %q: got %d, want %d", from, page, got, want)
			}
			block, found := set.nextBlockPortable(page, from)
			if block > want || found != 0 && found&-found != 1<<(want-block) || found == 0 && block+66 <= len(page) {
				t.Fatalf("from %d in %q: the portable search gave %b at %d, want %d", from, page, found, block, want)
			}
		}
	}
}

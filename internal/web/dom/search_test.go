package dom

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestSearchesAgreeWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	set := newByteSet("\"#&\x00")
	for range 20_000 {
		b := bytes.Repeat([]byte{'a'}, r.IntN(300))
		for i := 0; len(b) > 0 && i < r.IntN(8); i++ {
			b[r.IntN(len(b))] = "\"#&\x00<>2\xa2\x80\xff"[r.IntN(10)]
		}
		from := r.IntN(len(b) + 1)
		want := len(b)
		if n := bytes.IndexAny(b[from:], set.members); n >= 0 {
			want = from + n
		}
		if got, portable := set.index(b, from), set.indexPortable(b, from); got != want || portable != want {
			t.Fatalf("%q from %d: index gives %d and its portable form %d, want %d", b, from, got, portable, want)
		}
		if want = bytes.LastIndexAny(b, "<>"); want < from {
			want = -1
		}
		if got, portable := lastOf(b, from, '<', '>'), lastOfPortable(b, from, '<', '>'); got != want || portable != want {
			t.Fatalf("%q from %d: lastOf gives %d and its portable form %d, want %d", b, from, got, portable, want)
		}
	}
}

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

func TestMarksAreWhereTheirBytesAre(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var m marks
	for range 2000 {
		page := make([]byte, r.IntN(400))
		for i := range page {
			page[i] = "<=>\"aaaaaaaaaaaaaaaaaaaa\xbc\xa2"[r.IntN(26)]
		}
		clear(page[r.IntN(len(page)+1):]) // a long way without a mark
		m.find(page)
		portable := marks{bytes.Clone(m.opens), bytes.Clone(m.stops), bytes.Clone(m.quotes)}
		for _, one := range []bitmap{portable.opens, portable.stops, portable.quotes} {
			clear(one[:len(page)/64*8])
		}
		portable.setBlocksPortable(page[:len(page)&^63], 0)
		for set, bitmaps := range map[string][]bitmap{"<": {m.opens, portable.opens}, "=>": {m.stops, portable.stops}, `"`: {m.quotes, portable.quotes}} {
			from, want := r.IntN(len(page)+1), len(page)
			if n := bytes.IndexAny(page[from:], set); n >= 0 {
				want = from + n
			}
			if got, portable := bitmaps[0].next(from), bitmaps[1].next(from); got != want || portable != want {
				t.Fatalf("%q from %d: %s is at %d, and at %d in the portable form, want %d", page, from, set, got, portable, want)
			}
		}
	}
}

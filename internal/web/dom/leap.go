package dom

import (
	"bytes"
	"math/bits"
	"strings"
)

// Nine tags in ten mean nothing to the scanner. This file lets it leap over them:
// it finds the next "<" that may matter, and then makes sure, from the bytes just
// before it, that it is not inside another tag.

// pair tells apart most of what may follow a "<". It takes no account of ASCII case.
func pair(first, second byte) int { return int(first&31)<<5 | int(second&31) }

// A pairSet holds the pairs that some tags may start with.
type pairSet struct {
	has    [32 * 32]bool
	filter pairFilter
}

// A pairFilter is a coarser form of a set, for vector lookups in tables of 16 bytes. Each
// entry is a set of groups, and a pair passes if its two bytes share one.
type pairFilter struct {
	first  [32]byte
	second [16]byte
}

var (
	// suspects are the starts of comments and notable tags.
	suspects   = newPairSet(append([]string{"!-"}, notableNames...)...)
	directives = newPairSet("base", "meta")
)

func newPairSet(names ...string) *pairSet {
	s := &pairSet{}
	for _, name := range names {
		// The commonest first letters have a group each. "!" counts as "a".
		group := byte(1) << (strings.IndexByte("abimnst", name[0]&31|0x60) + 1)
		s.filter.first[name[0]&31] = group
		for next := range byte(0x80) {
			if len(name) > 1 && next == name[1] || len(name) == 1 && class[next]&endsName != 0 {
				s.has[pair(name[0], next)] = true
				s.filter.second[next&15] |= group
			}
		}
	}
	return s
}

// next returns the offset of the next "<" that may start one of the set's tags, or len(b).
func (s *pairSet) next(b []byte, i int) int {
	for ; ; i += 64 {
		var found uint64
		if i, found = s.nextBlock(b, i); found == 0 {
			break
		}
		for ; found != 0; found &= found - 1 {
			if at := i + bits.TrailingZeros64(found); s.has[pair(b[at+1], b[at+2])] {
				return at
			}
		}
	}
	for ; i+2 < len(b); i++ {
		if b[i] == '<' && s.has[pair(b[i+1], b[i+2])] {
			return i
		}
	}
	return len(b)
}

// nextBlockPortable goes from i in steps of 64 bytes to the first block that may have such a
// tag, and returns a bit for each "<" there that may start one. If it finds none, block is
// where under 66 bytes are left.
func (s *pairSet) nextBlockPortable(b []byte, i int) (block int, found uint64) {
	for ; i+66 <= len(b); i += 64 {
		block := (*[66]byte)(b[i:])
		found = angles(block[0:]) | angles(block[8:])<<8 | angles(block[16:])<<16 | angles(block[24:])<<24 |
			angles(block[32:])<<32 | angles(block[40:])<<40 | angles(block[48:])<<48 | angles(block[56:])<<56
		for ; found != 0; found &= found - 1 {
			if at := bits.TrailingZeros64(found) & 63; s.has[pair(block[at+1], block[at+2])] {
				return i, found
			}
		}
	}
	return i, 0
}

// angles returns a bit for each "<" among the first eight bytes of b.
func angles(b []byte) uint64 { return uint64(packed(equalBytes(b, '<'))) }

// leap goes from i, which is in text, to the next tag that the scanner must read. Every tag
// must then be read up to doubted. On the way it takes the links that start as most do, and
// does not look for their tags' ends: a link counts once the text after it is certain.
func (s *scanner) leap(b []byte, i int) (next, doubted int) {
	var href []byte // of the tag at i, if that is such a link
	for from := i; ; {
		at := suspects.next(b, from)
		switch {
		case at == len(b) && href != nil: // the page may end inside that tag
			return i, i + 1
		case at == len(b):
			return at, at
		case !s.endsInText(b, i, at):
			return i, at
		case href != nil && s.links != nil:
			s.links.add(frozen(href))
			s.out.TooMany = len(s.links.refs) > MaxLinks
		}
		i = at
		href, from = plainHref(b, i)
		if href == nil || i >= s.stop || s.out.TooMany {
			return i, i
		}
	}
}

// endsPlainHref has what ends a link's reference, or needs decoding.
var endsPlainHref = newByteSet("\"#&\x00")

// plainHref returns the reference of a tag that starts with one that needs no decoding, without
// its fragment, and an offset in the tag after it. For any other tag it returns nil.
func plainHref(b []byte, i int) (href []byte, end int) {
	const opening = `<a href="`
	from := i + len(opening)
	if from >= len(b) || string(b[i:][:len(opening)]) != opening {
		return nil, 0
	}
	end = endsPlainHref.index(b, from)
	if end+1 >= len(b) {
		return nil, 0
	}
	// LinkSet.Add keeps a route, and a "#" after a space.
	hasPlainFragment := b[end] == '#' && b[end-1] > ' ' && (b[end+1] > '/' || b[end+1] == '"')
	if b[end] != '"' && !hasPlainFragment {
		return nil, 0
	}
	return b[from:end], end
}

// endsInText reports whether b[from:to], which starts in text and holds no comment and no raw
// text, is sure to end in text. It is if its last tag has a ">" that no quotes hide.
func (s *scanner) endsInText(b []byte, from, to int) bool {
	end := to - 1
	if end >= from && b[end] != '>' {
		end = lastOf(b[:to], from, '>', '<')
	}
	if end < from {
		return true
	}
	if b[end] == '<' || mayBeQuoted(b[:end], from, '"') {
		return false
	}
	return !s.apostrophe.within(b, '\'', from, end) || !mayBeQuoted(b[:end], from, '\'')
}

// mayBeQuoted reports whether the last such quote in b[from:] may open a value.
func mayBeQuoted(b []byte, from int, quote byte) bool {
	i := lastOf(b, from, quote, quote) - 1
	for i >= from && class[b[i]]&space != 0 {
		i--
	}
	return i >= from && b[i] == '='
}

// A rareByte remembers where a byte comes next, so that a page is searched for it only once.
type rareByte struct {
	from  int // where the last search began
	after int // the offset after the byte
}

// within reports whether there is a c in b[from:to]. Calls must go forward.
func (r *rareByte) within(b []byte, c byte, from, to int) bool {
	if r.after <= from {
		r.find(b, c, from)
	}
	return r.after <= to
}

func (r *rareByte) find(b []byte, c byte, from int) {
	r.from, r.after = from, len(b)+1
	if n := bytes.IndexByte(b[from:], c); n >= 0 {
		r.after = from + n + 1
	}
}

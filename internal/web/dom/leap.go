package dom

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Nine tags in ten mean nothing to the scanner. This file lets it leap over them:
// it finds the next "<" that may matter, and then makes sure, from the bytes just
// before it, that it is not inside another tag.

// pair tells apart most of what may follow a "<". It takes no account of ASCII case.
func pair(first, second byte) int { return int(first&31)<<5 | int(second&31) }

// suspect holds the pairs that a comment or a notable tag may start with.
var suspect = func() (table [32 * 32]bool) {
	table[pair('!', '-')] = true
	for _, name := range notableNames {
		for next := range byte(0x80) {
			if len(name) > 1 && next == name[1] || len(name) == 1 && class[next]&endsName != 0 {
				table[pair(name[0], next)] = true
			}
		}
	}
	return table
}()

// nextSuspect returns the offset of the next "<" that may start a comment or a
// notable tag, or len(b).
func nextSuspect(b []byte, i int) int {
	for ; i+66 <= len(b); i += 64 {
		block := (*[66]byte)(b[i:])
		found := angles(block[0:]) | angles(block[8:])<<8 | angles(block[16:])<<16 | angles(block[24:])<<24 |
			angles(block[32:])<<32 | angles(block[40:])<<40 | angles(block[48:])<<48 | angles(block[56:])<<56
		for ; found != 0; found &= found - 1 {
			if at := bits.TrailingZeros64(found) & 63; suspect[pair(block[at+1], block[at+2])] {
				return i + at
			}
		}
	}
	for ; i+2 < len(b); i++ {
		if b[i] == '<' && suspect[pair(b[i+1], b[i+2])] {
			return i
		}
	}
	return len(b)
}

// angles returns a bit for each "<" among the first eight bytes of b.
func angles(b []byte) uint64 {
	const each = 0x0101010101010101
	differs := binary.LittleEndian.Uint64(b) ^ '<'*each
	same := ^((differs&(0x7f*each) + 0x7f*each) | differs) & (0x80 * each)
	return same * 0x0002040810204081 >> 56
}

// endsInText reports whether b, which starts in text and holds no comment and no raw
// text, is sure to end in text. It is if its last tag has a ">" that no quotes hide.
func endsInText(b []byte) bool {
	end := len(b) - 1
	for end >= 0 && b[end] != '>' && b[end] != '<' {
		end--
	}
	return end < 0 || b[end] == '>' && !mayBeQuoted(b[:end], '"') && !mayBeQuoted(b[:end], '\'')
}

// mayBeQuoted reports whether the last such quote in b may open a value.
func mayBeQuoted(b []byte, quote byte) bool {
	if bytes.IndexByte(b, quote) < 0 { // far faster than LastIndexByte
		return false
	}
	i := bytes.LastIndexByte(b, quote) - 1
	for i >= 0 && class[b[i]]&space != 0 {
		i--
	}
	return i >= 0 && b[i] == '='
}

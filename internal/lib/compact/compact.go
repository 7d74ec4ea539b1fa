// Package compact tells JSON that needs no compacting, several times faster than
// encoding/json can. An item's data is checked at three stages, and nearly always
// passes.
package compact

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
)

const maxDepth = 64

// Is reports whether text is one JSON value, with no white space but in its strings.
// It says no to one that is deeply nested, and does not look at the encoding.
func Is(text []byte) bool {
	rest, ok := value(text, 0)
	return ok && len(rest) == 0
}

// Members yields the name, with its quotes, and the value of each member of a compact
// object. It stops at one that is deeply nested, which it yields with the rest of the text.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for b := object; len(b) > 0; {
			afterName, ok := quoted(b[1:])
			if !ok || len(afterName) == 0 {
				return
			}
			name, text := b[1:len(b)-len(afterName)], afterName[1:]
			b, _ = value(text, 0)
			if !yield(name, text[:len(text)-len(b)]) {
				return
			}
		}
	}
}

// Elements yields each element of a compact array, as Members does for an object.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for b := array; len(b) > 1 && b[1] != ']'; {
			text := b[1:]
			b, _ = value(text, 0)
			if !yield(text[:len(text)-len(b)]) {
				return
			}
		}
	}
}

// value and the functions below read one thing, and return what follows it.
func value(b []byte, depth int) (rest []byte, ok bool) {
	switch {
	case len(b) == 0 || depth > maxDepth:
		return nil, false
	case b[0] == '"':
		return quoted(b)
	case b[0] == '[':
		return members(b[1:], ']', depth)
	case b[0] == '{':
		return members(b[1:], '}', depth)
	}
	for _, word := range [...]string{"null", "true", "false"} {
		if rest, ok = bytes.CutPrefix(b, []byte(word)); ok {
			return rest, true
		}
	}
	return number(b)
}

func members(b []byte, end byte, depth int) (rest []byte, ok bool) {
	if rest, ok = cut(b, end); ok {
		return rest, true
	}
	for more := true; more; b, more = cut(b, ',') {
		if end == '}' {
			if b, ok = quoted(b); ok {
				b, ok = cut(b, ':')
			}
			if !ok {
				return nil, false
			}
		}
		if b, ok = value(b, depth+1); !ok {
			return nil, false
		}
	}
	return cut(b, end)
}

func quoted(b []byte) (rest []byte, ok bool) {
	if b, ok = cut(b, '"'); !ok {
		return nil, false
	}
	for i := skipPlain(b, 0); i < len(b) && b[i] >= ' '; i = skipPlain(b, i+1) {
		switch {
		case b[i] == '"':
			return b[i+1:], true
		case b[i] != '\\':
		case i+5 < len(b) && b[i+1] == 'u' && len(bytes.TrimLeft(b[i+2:i+6], "0123456789abcdefABCDEF")) == 0:
			i += 5
		case i+1 < len(b) && bytes.IndexByte([]byte(`"\/bfnrt`), b[i+1]) >= 0:
			i++
		default:
			return nil, false
		}
	}
	return nil, false
}

// skipPlain passes over the bytes of a string that mean themselves, eight at a time. It may
// stop early.
func skipPlain(b []byte, i int) int {
	const each = 0x0101010101010101
	for ; i+8 <= len(b); i += 8 {
		word := binary.LittleEndian.Uint64(b[i:])
		// A subtraction borrows at the first quote, backslash or control byte.
		special := ((word ^ '"'*each) - each) | ((word ^ '\\'*each) - each) | (word - ' '*each)
		if special &= ^word & (0x80 * each); special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	return i
}

func number(b []byte) (rest []byte, ok bool) {
	b, _ = cut(b, '-')
	if b, ok = cut(b, '0'); !ok {
		b, ok = digits(b)
	}
	if fraction, has := cut(b, '.'); ok && has {
		b, ok = digits(fraction)
	}
	if ok && len(b) > 1 && b[0]|0x20 == 'e' {
		if b = b[1:]; b[0] == '+' || b[0] == '-' {
			b = b[1:]
		}
		b, ok = digits(b)
	}
	return b, ok
}

func digits(b []byte) (rest []byte, ok bool) {
	for rest = b; len(rest) > 0 && '0' <= rest[0] && rest[0] <= '9'; {
		rest = rest[1:]
	}
	return rest, len(rest) < len(b)
}

func cut(b []byte, c byte) (rest []byte, ok bool) {
	if len(b) > 0 && b[0] == c {
		return b[1:], true
	}
	return b, false
}

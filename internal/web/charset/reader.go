package charset

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"
)

// NewReader decodes a file that is too long to hold, by its byte order mark or XML
// declaration or else by what its bytes suggest. What cannot be read becomes U+FFFD.
func NewReader(r io.Reader) io.Reader {
	in := bufio.NewReaderSize(&insistent{r: r}, 64<<10)
	start, _ := in.Peek(1024)
	name, mark := byteOrderMark(start)
	if name == "" {
		name = xmlDeclaration(start)
	}
	if name == "" && len(start) >= 4 { // UTF-16 with no mark, if it starts in ASCII
		switch {
		case start[0] != 0 && start[1] == 0 && start[2] != 0 && start[3] == 0:
			name = utf16LE
		case start[0] == 0 && start[1] != 0 && start[2] == 0 && start[3] != 0:
			name = utf16BE
		}
	}
	if name == "" {
		return &undecided{in: in}
	}
	_, _ = in.Discard(mark) // it has been peeked at
	return decoder(name).Reader(in)
}

// insistent repeats an error, so that a look ahead does not use it up.
type insistent struct {
	r   io.Reader
	err error
}

func (i *insistent) Read(p []byte) (n int, _ error) {
	if i.err == nil {
		n, i.err = i.r.Read(p)
	}
	return n, i.err
}

// undecided passes ASCII through, and decides at the first byte that is not.
type undecided struct {
	in      *bufio.Reader
	decided io.Reader
}

func (u *undecided) Read(p []byte) (int, error) {
	if u.decided != nil {
		return u.decided.Read(p)
	}
	if _, err := u.in.Peek(1); err != nil {
		return 0, err
	}
	ahead, _ := u.in.Peek(min(len(p), u.in.Buffered()))
	// The last ASCII byte is held back, since it tells a word's accent from an ideograph.
	if n := asciiPrefix(ahead); n == len(ahead) {
		return u.in.Read(p[:n])
	} else if n > 1 {
		return u.in.Read(p[:n-1])
	}
	sample, err := u.in.Peek(u.in.Size())
	if err == nil {
		sample = sample[:bytes.LastIndexFunc(sample, func(r rune) bool { return r != utf8.RuneError })+1]
	}
	u.decided = decoder(detect(sample)).Reader(u.in)
	return u.decided.Read(p)
}

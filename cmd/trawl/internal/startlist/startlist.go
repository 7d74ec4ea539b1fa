// Package startlist reads lists of URLs as people save them: a URL a line, or a
// table with a URL column, in any common encoding and with any line ends. It
// streams, and it accounts for every line that is not blank or a comment.
package startlist

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/trawl/trawl/internal/web/charset"
	"github.com/trawl/trawl/internal/web/weburl"
)

// maxRow bounds a line, and a row that spans lines.
const maxRow = 1 << 20

// Start is one entry of a list. A line may give several.
type Start struct {
	Line int
	URL  weburl.URL
	Args json.RawMessage // a table's other columns as an object of strings, or nil
	// Fault, if set, is why the line gives no URL, and Text is what stood there.
	Fault error
	Text  string
	// Note is text after a dash that was left out, but that could belong to the URL.
	Note string
}

// Read yields a list's entries. An error, which starts with "line N: " where it can,
// means that the rest cannot be understood.
func Read(r io.Reader) iter.Seq2[Start, error] {
	return func(yield func(Start, error) bool) {
		lines := newLines(r)
		head := lines.peek(headLines)
		layout, err := layoutOf(head)
		var starts []Start
		for err == nil {
			l, ok := lines.next()
			if !ok {
				err = lines.err
				break
			}
			if l.number <= layout.headerLine || isFence(l) {
				continue
			}
			if layout.separator == "" {
				starts = layout.plain(starts[:0], l)
			} else {
				starts, err = layout.row(starts[:0], l, lines)
			}
			for _, start := range starts {
				if !yield(start, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(Start{}, err)
		}
	}
}

// plain appends the entries of a line that is not a row of a table.
func (t layout) plain(starts []Start, l line) []Start {
	text := trim(l.text)
	if isBareURL(text) {
		return append(starts, newStart(l.number, text))
	}
	if text == "" || text == `""` || text[0] == '#' || t.isHeading(text) {
		return starts
	}
	if text = trimPunctuation(withoutMarker(cutComment(text))); text == "" {
		return starts
	}
	for _, part := range splitURLs(text) {
		// Under a heading, a dash is a part of the URL.
		url, note, err := cutNote(part, t.heading == "")
		if err != nil {
			starts = append(starts, faulty(l.number, part, err))
			continue
		}
		start := newStart(l.number, url)
		start.Note = note
		starts = append(starts, start)
	}
	return starts
}

// trim also removes what copying from pages and documents leaves behind unseen.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || r == 0x1a || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
	})
}

func unquote(s string) string {
	for _, pair := range [...][2]string{{`"`, `"`}, {"'", "'"}, {"<", ">"}, {"“", "”"}, {"`", "`"}, {"「", "」"}} {
		if len(s) >= 2*len(pair[0]) && strings.HasPrefix(s, pair[0]) && strings.HasSuffix(s, pair[1]) {
			inner := s[len(pair[0]) : len(s)-len(pair[1])]
			if !strings.Contains(inner, pair[1]+" ") { // as in: "URL" - a "note"
				return trim(inner)
			}
		}
	}
	return s
}

func newStart(line int, text string) Start {
	u, err := readURL(unwrap(text))
	if err != nil {
		return faulty(line, text, err)
	}
	return Start{Line: line, URL: u}
}

func faulty(line int, text string, fault error) Start {
	if at := strings.LastIndexByte(text, '@'); at >= 0 && strings.Contains(strings.Replace(text[:at], "://", "", 1), ":") {
		text = "…" + text[at:] // it may be a password
	}
	if len(text) > 200 {
		text = strings.ToValidUTF8(text[:200], "") + "…"
	}
	return Start{Line: line, Text: text, Fault: fault}
}

func hasScheme(s string) bool {
	s = strings.ToLower(s[:min(len(s), len("https://"))])
	return strings.HasPrefix(s, "http://") || s == "https://"
}

// readURL is stricter than a browser's address bar, since a stray word or number
// in a list is no host.
func readURL(text string) (weburl.URL, error) {
	u, err := weburl.Typed(text)
	if err == nil {
		u = u.WithRoute(text)
	}
	switch name := u.Hostname(); {
	case text == "":
		return u, errors.New("there is no URL")
	case err != nil && strings.Contains(text, " ") && !hasScheme(text):
		return u, errors.New("not a URL")
	case err != nil:
		return u, errors.New(strings.TrimPrefix(err.Error(), "malformed URL: "))
	case u.Userinfo() != "":
		return u, errors.New("it has a user name or password; send an Authorization header instead")
	case strings.ContainsRune(text, unicode.ReplacementChar):
		return u, errors.New("it has bytes that are not text; save the list as UTF-8")
	case strings.Contains(text, "\t"), strings.Contains(text, " http://"), strings.Contains(text, " https://"),
		strings.Count(text, "://") > 1 && joinedURL.MatchString(text):
		return u, errors.New("there is more than a URL on the line")
	case strings.ContainsAny(name, `,;"'(){}!$&*+=`), strings.Contains(name, ".."), name[0] == '.':
		return u, errors.New("its host is not a host name")
	case hasScheme(text), strings.HasPrefix(name, "["), name == "localhost":
	case u.IsIP() && !strings.Contains(text, name), !strings.Contains(name, ".") && name == u.Host():
		return u, errors.New("not a URL")
	}
	return u, nil
}

type line struct {
	number int
	text   string
}

// lines reads lines that end in LF, CRLF or CR.
type lines struct {
	scanner *bufio.Scanner
	ahead   []line
	count   int
	err     error
}

func newLines(r io.Reader) *lines {
	scanner := bufio.NewScanner(charset.NewReader(r))
	scanner.Buffer(make([]byte, 64<<10), maxRow)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		switch i := slices.IndexFunc(data, func(c byte) bool { return c == '\n' || c == '\r' }); {
		case i < 0, data[i] == '\r' && i+1 == len(data) && !atEOF:
			if !atEOF || len(data) == 0 {
				return 0, nil, nil
			}
			return len(data), data, nil
		case bytes.HasPrefix(data[i:], []byte("\r\n")):
			return i + 2, data[:i], nil
		default:
			return i + 1, data[:i], nil
		}
	})
	return &lines{scanner: scanner}
}

func (ls *lines) scan() (line, bool) {
	if ls.err != nil {
		return line{}, false
	}
	ls.count++
	if !ls.scanner.Scan() {
		if ls.err = ls.scanner.Err(); errors.Is(ls.err, bufio.ErrTooLong) {
			ls.err = fmt.Errorf("line %d: it is over 1 MiB long", ls.count)
		}
		return line{}, false
	}
	text := ls.scanner.Text()
	if strings.IndexByte(text, 0) >= 0 || strings.HasPrefix(text, "PK\x03\x04") {
		ls.err = fmt.Errorf("line %d: this is not text; save a spreadsheet as CSV, and unpack an archive", ls.count)
	}
	return line{ls.count, text}, ls.err == nil
}

// peek returns the first n lines that are not blank, which next then gives again.
func (ls *lines) peek(n int) (filled []line) {
	for len(filled) < n {
		l, ok := ls.scan()
		if !ok {
			break
		}
		if trim(l.text) != "" {
			filled = append(filled, l)
		} else if len(ls.ahead) > maxRow { // more than one cell could hold
			continue
		}
		ls.ahead = append(ls.ahead, l)
	}
	return filled
}

func (ls *lines) next() (line, bool) {
	if len(ls.ahead) == 0 {
		return ls.scan()
	}
	l := ls.ahead[0]
	ls.ahead = ls.ahead[1:]
	return l, true
}

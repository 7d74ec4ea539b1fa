// Package http1 reads an HTTP/1 response by Chromium's rules, which accept much that
// net/http refuses. It is stricter than Chromium in one way: a response that ends
// early, even in its head, is always an error.
package http1

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const (
	// MaxHead bounds a response's head, with any interim responses before it.
	MaxHead = 1 << 20
	// maxJunk is how many bytes may come before the status line.
	maxJunk = 4
	blank   = " \t"
)

var errLongHead = fmt.Errorf("the response's headers are over %d MiB", MaxHead>>20)

// ReadResponse reads the response to a request, skipping interim (1xx) responses. The
// body reads from r. Close is set unless the connection is safe to use again once the
// body has been read to its end.
func ReadResponse(r *bufio.Reader, req *http.Request) (*http.Response, error) {
	resp := &http.Response{Request: req}
	for room := MaxHead; ; {
		junk, err := skipJunk(r)
		if err != nil {
			return nil, err
		}
		if junk > 0 {
			resp.Close = true // it may be the end of the response before
		}
		head, err := readHead(r, room)
		if err != nil {
			return nil, err
		}
		room -= len(head)
		if err := parseHead(resp, head); err != nil {
			return nil, err
		}
		if resp.StatusCode/100 == 1 {
			continue
		}
		if err := frame(resp, r); err != nil {
			return nil, err
		}
		return resp, nil
	}
}

// skipJunk advances to the status line, and returns how many bytes came before it.
func skipJunk(r *bufio.Reader) (int, error) {
	start, err := r.Peek(maxJunk + len("http"))
	for i := 0; i+len("http") <= len(start); i++ {
		if bytes.EqualFold(start[i:i+len("http")], []byte("http")) {
			return r.Discard(i)
		}
	}
	if err != nil {
		return 0, unexpected(err)
	}
	return 0, fmt.Errorf("the response is not HTTP: it starts with %q", start)
}

// readHead reads up to and including the first empty line.
func readHead(r *bufio.Reader, limit int) (string, error) {
	head := make([]byte, 0, 1024)
	for lineStart := 0; ; {
		part, err := r.ReadSlice('\n')
		head = append(head, part...)
		switch {
		case len(head) > limit:
			return "", errLongHead
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil:
			return "", unexpected(err)
		}
		if line := head[lineStart:]; string(line) == "\r\n" || string(line) == "\n" {
			return string(head), nil
		}
		lineStart = len(head)
	}
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func parseHead(resp *http.Response, head string) error {
	if strings.IndexByte(head, 0) >= 0 {
		return errors.New("the response's headers have a NUL byte")
	}
	status, fields := cutLine(head)
	if err := parseStatus(resp, status); err != nil {
		return err
	}
	resp.Header = parseFields(fields)
	locations := resp.Header["Location"]
	for _, location := range locations {
		if location != locations[0] {
			return errors.New("the response has Location headers that differ")
		}
	}
	return nil
}

// cutLine splits off a line. Any run of CR and LF ends one.
func cutLine(s string) (line, rest string) {
	end := strings.IndexByte(s, '\n')
	if end < 0 {
		end = len(s)
	}
	if cr := strings.IndexByte(s[:end], '\r'); cr >= 0 {
		end = cr
	}
	for rest = s[end:]; rest != "" && (rest[0] == '\r' || rest[0] == '\n'); {
		rest = rest[1:]
	}
	return s[:end], rest
}

// parseStatus takes an unreadable version for 1.0, and a missing code for 200.
func parseStatus(resp *http.Response, line string) error {
	resp.Proto, resp.ProtoMajor, resp.ProtoMinor = "HTTP/1.0", 1, 0
	version := line[len("http"):]
	if dot := strings.IndexByte(version, '.'); dot > 1 && version[0] == '/' {
		major, minor := leadingDigits(version[1:]), leadingDigits(version[dot+1:])
		if major != "" && minor != "" && (major[0] > '1' || major[0] == '1' && minor[0] > '0') {
			resp.Proto, resp.ProtoMinor = "HTTP/1.1", 1
		}
	}
	_, rest, _ := strings.Cut(line, " ")
	digits := leadingDigits(strings.TrimLeft(rest, " "))
	if digits == "" {
		resp.StatusCode = http.StatusOK
		return nil
	}
	code, err := strconv.Atoi(digits)
	if err != nil || code > 999 {
		return fmt.Errorf("the response has the status code %.20s", digits)
	}
	resp.StatusCode = code
	return nil
}

func leadingDigits(s string) string {
	end := 0
	for end < len(s) && '0' <= s[end] && s[end] <= '9' {
		end++
	}
	return s[:end]
}

// parseFields skips every line that is not a name, a colon and a value.
func parseFields(lines string) http.Header {
	expected := min(max(strings.Count(lines, "\n")-1, 0), 64) // the last line is empty
	header := make(http.Header, expected)
	values := make([]string, 0, expected) // one allocation for all names that occur once
	for lines != "" {
		var line string
		line, lines = cutLine(lines)
		name, value, ok := strings.Cut(line, ":")
		name = strings.TrimRight(name, blank)
		if !ok || !httpguts.ValidHeaderFieldName(name) {
			continue
		}
		value, lines = unfold(value, lines)
		name = http.CanonicalHeaderKey(name)
		value = textproto.TrimString(value)
		if !httpguts.ValidHeaderFieldValue(value) {
			if name == "Set-Cookie" || name == "Etag" {
				continue // it could not be sent back
			}
			value = escapeControls(value)
		}
		if earlier := header[name]; earlier != nil {
			header[name] = append(earlier, value)
			continue
		}
		values = append(values, value)
		header[name] = values[len(values)-1 : len(values) : len(values)]
	}
	return header
}

// unfold joins the indented lines that continue a value.
func unfold(value, lines string) (whole, rest string) {
	if !isIndented(lines) {
		return value, lines
	}
	parts := []string{value}
	for isIndented(lines) {
		var line string
		line, lines = cutLine(lines)
		parts = append(parts, strings.TrimLeft(line, blank))
	}
	return strings.Join(parts, " "), lines
}

func isIndented(s string) bool { return s != "" && (s[0] == ' ' || s[0] == '\t') }

// escapeControls percent-encodes control bytes, as a browser does in a URL. They
// must not reach a terminal, an archive or another request.
func escapeControls(value string) string {
	var out []byte
	for _, c := range []byte(value) {
		if c < ' ' && c != '\t' || c == 0x7f {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

package http1

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
)

// FuzzReadResponse checks that a response that leaves its connection reusable is an error
// when its last byte is missing. Package fetch compares the rules with Chromium's.
func FuzzReadResponse(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nA: b\r\n c\r\nContent-Length: 2, 2\r\n\r\nab")
	f.Add("HTTP/1.1 100\n\nhttp/1.1 200\nTransfer-Encoding: chunked\n\n1;x\na\n0\nA: b\n\n")
	read := func(raw string) (resp *http.Response, used int, err error) {
		source := strings.NewReader(raw)
		in := bufio.NewReader(source)
		resp, err = ReadResponse(in, &http.Request{})
		if err == nil {
			_, err = io.Copy(io.Discard, resp.Body)
		}
		return resp, len(raw) - source.Len() - in.Buffered(), err
	}
	f.Fuzz(func(t *testing.T, raw string) {
		resp, used, err := read(raw)
		if err != nil || resp.Close {
			return
		}
		if _, _, err := read(raw[:used-1]); err == nil {
			t.Errorf("%q was read as whole", raw[:used-1])
		}
	})
}

package http1

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestALineBetweenChunksHasALimit(t *testing.T) {
	body := &chunkedBody{r: bufio.NewReader(strings.NewReader("4;" + strings.Repeat("a", maxChunkLine) + "\r\npage\r\n0\r\n\r\n"))}
	if text, err := io.ReadAll(body); !errors.Is(err, bufio.ErrBufferFull) {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestChunksInHTTP10(t *testing.T) {
	const head = "HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n"
	for body, wantErr := range map[string]error{
		"4\r\npage\r\n0\r\n\r\n": nil,
		"page":                   nil,
		"4\r\npage\r\n":          io.ErrUnexpectedEOF,
	} {
		resp, err := ReadResponse(bufio.NewReader(strings.NewReader(head+body)), &http.Request{})
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(resp.Body)
		if string(got) != "page" || !errors.Is(err, wantErr) || !resp.Close {
			t.Errorf("%q gives %q, the error %v and Close %t", body, got, err, resp.Close)
		}
	}
}

package http1

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// frame decides where the body ends, and whether the connection can be used again.
func frame(resp *http.Response, r *bufio.Reader) error {
	header := resp.Header
	if !keepsAlive(resp) {
		resp.Close = true
	}
	transferCoded := header["Transfer-Encoding"] != nil
	chunked := takeTransferCodings(resp)
	if transferCoded && (!chunked || resp.ProtoMinor == 0 || header["Content-Length"] != nil) {
		resp.Close = true
	}
	if chunked && resp.ProtoMinor == 0 {
		// HTTP/1.0 has no chunks, so Chromium ignores the header. Where chunks do come,
		// that would put their sizes in the page and hide a cut.
		chunked = header["Content-Length"] == nil && mayHaveBody(resp) && startsWithChunk(r)
	}
	if chunked {
		delete(header, "Content-Length")
	}
	declared, err := declaredLength(header)
	if err != nil {
		return err
	}
	length, err := strconv.ParseUint(declared, 10, 63)
	resp.ContentLength = int64(length)
	if err != nil {
		resp.ContentLength = -1
	}

	resp.Body = http.NoBody
	switch status := resp.StatusCode; {
	case resp.Request.Method == http.MethodHead:
	case status == http.StatusNotModified:
		resp.ContentLength = 0
	case status == http.StatusNoContent, status == http.StatusResetContent:
		if chunked || resp.ContentLength > 0 {
			resp.Close = true // a body may follow all the same
		}
		resp.ContentLength = 0
	case chunked:
		resp.Body = &chunkedBody{r: r}
	case resp.ContentLength > 0:
		resp.Body = &sizedBody{r: r, left: resp.ContentLength}
	case resp.ContentLength < 0:
		// A length such as "+17" or "17 bytes" frames nothing, but still shows a cut.
		least, _ := strconv.ParseInt(leadingDigits(strings.TrimLeft(declared, `+"`)), 10, 64)
		resp.Body = &openBody{r: r, missing: least}
		resp.Close = true
	}
	return nil
}

func mayHaveBody(resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusNoContent, http.StatusResetContent, http.StatusNotModified:
		return false
	}
	return resp.Request.Method != http.MethodHead && resp.Request.Method != http.MethodConnect
}

// startsWithChunk reports whether the next bytes are the size of a chunk.
func startsWithChunk(r *bufio.Reader) bool {
	const maxDigits = 16
	for digits := range maxDigits + 1 {
		start, err := r.Peek(digits + 1)
		if err != nil {
			return true // it is cut, which the reader of chunks reports
		}
		next := start[digits]
		if strings.IndexByte("0123456789abcdefABCDEF", next) < 0 {
			return digits > 0 && (next == '\r' || next == ';')
		}
	}
	return false
}

// elements yields the comma-separated parts of a header's values.
func elements(values []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, value := range values {
			for element := range strings.SplitSeq(value, ",") {
				if !yield(strings.Trim(element, blank)) {
					return
				}
			}
		}
	}
}

func keepsAlive(resp *http.Response) bool {
	alive := resp.ProtoMinor > 0
	for _, name := range [...]string{"Connection", "Proxy-Connection"} {
		for option := range elements(resp.Header[name]) {
			if strings.EqualFold(option, "close") {
				return false
			}
			alive = alive || strings.EqualFold(option, "keep-alive")
		}
	}
	return alive
}

// takeTransferCodings removes Transfer-Encoding and reports whether the body is in
// chunks. Compression that is declared only there becomes the content coding, so that
// compressed bytes are never taken for the page.
func takeTransferCodings(resp *http.Response) (chunked bool) {
	for coding := range elements(resp.Header["Transfer-Encoding"]) {
		switch coding = strings.ToLower(coding); coding {
		case "chunked":
			chunked = true
		case "gzip", "x-gzip", "deflate":
			if resp.Header["Content-Encoding"] == nil {
				resp.Header.Set("Content-Encoding", coding)
			}
		}
	}
	delete(resp.Header, "Transfer-Encoding")
	return chunked
}

// declaredLength returns Content-Length as written, and leaves one copy in the header.
func declaredLength(header http.Header) (string, error) {
	var first string
	var count int
	for length := range elements(header["Content-Length"]) {
		if count > 0 && length != first {
			return "", fmt.Errorf("the response has two lengths, %.20q and %.20q", first, length)
		}
		first = length
		count++
	}
	if count > 1 {
		header.Set("Content-Length", first)
	}
	return first, nil
}

// sizedBody is a body of a known length.
type sizedBody struct {
	r    *bufio.Reader
	left int64
}

func (b *sizedBody) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, io.EOF
	}
	n, err := b.r.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	if b.left == 0 {
		return n, io.EOF
	}
	return n, unexpected(err)
}

func (*sizedBody) Close() error { return nil }

// openBody is a body that ends when the connection does.
type openBody struct {
	r       *bufio.Reader
	missing int64 // how many more bytes it must have at least
}

func (b *openBody) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	b.missing -= int64(n)
	if b.missing > 0 {
		err = unexpected(err)
	}
	return n, err
}

func (*openBody) Close() error { return nil }

// chunkedBody is a body in the chunked transfer coding. Extensions and trailers are skipped.
type chunkedBody struct {
	r       *bufio.Reader
	left    int64 // of the current chunk
	started bool
	err     error
}

func (b *chunkedBody) Read(p []byte) (int, error) {
	if b.err == nil && b.left == 0 {
		b.err = b.nextChunk()
	}
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.r.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	b.err = unexpected(err)
	return n, b.err
}

func (*chunkedBody) Close() error { return nil }

// nextChunk reads up to the next chunk's data. After the last chunk it returns io.EOF.
func (b *chunkedBody) nextChunk() error {
	if b.started {
		rest, err := b.line()
		if err != nil {
			return err
		}
		if len(rest) > 0 {
			return errors.New("a chunk is longer than its size")
		}
	}
	b.started = true
	line, err := b.line()
	if err != nil {
		return err
	}
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimRight(digits, blank)), 16, 63)
	if err != nil {
		return fmt.Errorf("a chunk has the size %.20q", line)
	}
	if size == 0 {
		return b.skipTrailers()
	}
	b.left = int64(size)
	return nil
}

func (b *chunkedBody) skipTrailers() error {
	for size := 0; size <= MaxHead; {
		line, err := b.line()
		if err != nil {
			return err
		}
		if len(line) == 0 {
			return io.EOF
		}
		size += len(line)
	}
	return errLongHead
}

// maxChunkLine bounds a chunk's size with its extensions, and a trailer.
const maxChunkLine = 16 << 10

func (b *chunkedBody) line() ([]byte, error) {
	line, err := b.r.ReadSlice('\n')
	for errors.Is(err, bufio.ErrBufferFull) && len(line) < maxChunkLine {
		start := bytes.Clone(line) // the next read reuses the buffer
		line, err = b.r.ReadSlice('\n')
		line = slices.Concat(start, line)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the line between chunks: %w", unexpected(err))
	}
	return bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil
}

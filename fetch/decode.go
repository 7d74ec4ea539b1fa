package fetch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/gunzip"
)

const (
	maxCodings    = 3
	maxZstdWindow = 8 << 20 // RFC 9659
)

var knownCodings = []string{"gzip", "x-gzip", "deflate", "br", "zstd"}

// decode returns a reader that undoes the response's content codings, and a
// function that frees it.
func decode(r io.Reader, header http.Header) (io.Reader, func(), error) {
	if header["Content-Encoding"] == nil {
		return r, func() {}, nil
	}
	var releases []func()
	release := func() {
		for _, f := range releases {
			f()
		}
	}
	codings := strings.FieldsFunc(strings.ToLower(strings.Join(header["Content-Encoding"], ",")), func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
	// Browsers ignore what they don't know, such as "binary", "utf-8" or "aws-chunked".
	codings = slices.DeleteFunc(codings, func(coding string) bool { return !slices.Contains(knownCodings, coding) })
	if len(codings) > maxCodings {
		return nil, nil, &trawl.Error{Reason: "unknown content coding", Err: fmt.Errorf("%d codings are stacked", len(codings))}
	}
	for _, coding := range slices.Backward(codings) {
		var err error
		switch coding {
		case "gzip", "x-gzip":
			var done func()
			r, done, err = gunzip.Open(r)
			releases = append(releases, done)
		case "deflate":
			r, err = inflate(r)
		case "br":
			r = brotli.NewReader(r)
		case "zstd":
			var z *zstd.Decoder
			if z, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)); err == nil {
				r, releases = z, append(releases, z.Close)
			}
		}
		if err != nil {
			release()
			return nil, nil, err
		}
	}
	return r, release, nil
}

// inflate reads "deflate", which should have a zlib wrapper but often has none.
func inflate(r io.Reader) (io.Reader, error) {
	source := bufio.NewReader(r)
	head, err := source.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(head) == 2 && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
		return zlib.NewReader(source)
	}
	return flate.NewReader(source), nil
}

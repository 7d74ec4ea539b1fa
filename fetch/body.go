package fetch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/failure"
)

const (
	defaultMaxBody = 32 << 20
	// maxMessage is how much is read of a body that is only a message.
	maxMessage = 64 << 10
	// maxDrain is the longest unwanted body that is read to keep its connection.
	maxDrain = 8 << 10
)

// readBody returns as much of the body as the request and the status call for.
func readBody(ctx context.Context, req *trawl.Request, in *http.Response) ([]byte, error) {
	if in.Body == http.NoBody || in.ContentLength == 0 || req.Method == http.MethodHead {
		return nil, nil
	}
	if in.StatusCode/100 != 2 {
		body, _ := readDecoded(ctx, in, maxMessage, true, nil) // the status says enough
		return body, nil
	}
	if in.StatusCode == http.StatusPartialContent && req.Header.Get("Range") == "" {
		return nil, &trawl.Error{Reason: failure.CutBody, Err: errors.New("the server sent a range that was not asked for"), Retry: true}
	}
	declared := dom.MediaType(in.Header.Get("Content-Type"), nil)
	sniff := sniffer(req, declared)
	if req.BodyTo == nil && sniff == nil && !isWanted(req, declared, nil) {
		if in.ContentLength > 0 && in.ContentLength <= maxDrain {
			_, _ = io.Copy(io.Discard, in.Body)
		}
		return nil, nil
	}
	limit := req.MaxBody
	if limit <= 0 {
		limit = defaultMaxBody
	}
	if req.BodyTo != nil {
		return nil, stream(req.BodyTo, in, limit)
	}
	return readDecoded(ctx, in, limit, req.CutBody, sniff)
}

// isWanted reports whether a request asks for a body that has a media type and a start.
func isWanted(req *trawl.Request, mediaType string, start []byte) bool {
	return !req.HTMLOnly || dom.IsHTML(mediaType) || req.KeepPDF && dom.IsPDF(mediaType, start)
}

// sniffer returns a test of whether a body is wanted, given its start. It returns nil if the
// declared type decides. Download scripts give a PDF a type such as application/octet-stream.
func sniffer(req *trawl.Request, declared string) func(start []byte) bool {
	mayBePDF := strings.HasPrefix(declared, "application/") || strings.HasPrefix(declared, "binary/")
	if isWanted(req, declared, nil) || declared != "" && (!req.KeepPDF || !mayBePDF) {
		return nil
	}
	return func(start []byte) bool { return isWanted(req, dom.MediaType(declared, start), start) }
}

// stream copies a whole decoded body of at most limit bytes.
func stream(to io.Writer, in *http.Response, limit int64) error {
	wire := &wireReader{Reader: in.Body}
	body, release, err := decode(wire, in.Header)
	if err != nil {
		return wire.blame(err)
	}
	defer release()
	if body == io.Reader(wire) && in.ContentLength > limit {
		return tooLarge(limit)
	}
	n, err := io.Copy(to, io.LimitReader(body, limit+1))
	if err != nil {
		return wire.blame(err)
	}
	if n > limit {
		return tooLarge(limit)
	}
	return nil
}

// readDecoded reads up to limit decoded bytes; more is an error unless cut is
// set. With sniff, it stops at the start of a body that fails that test.
func readDecoded(ctx context.Context, in *http.Response, limit int64, cut bool, sniff func([]byte) bool) ([]byte, error) {
	wire := &wireReader{Reader: in.Body}
	body, release, err := decode(wire, in.Header)
	if err != nil {
		return nil, wire.blame(err)
	}
	defer release()
	size := in.ContentLength
	if body != io.Reader(wire) {
		size = -1
	}
	if sniff != nil {
		peeker := bufio.NewReader(body)
		if start, err := peeker.Peek(dom.SniffLen); err == nil && !sniff(start) {
			return start, nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return nil, wire.blame(err)
		}
		body = peeker
	}
	if size > limit && !cut {
		return nil, tooLarge(limit)
	}
	buf, err := budget.ReadAll(ctx, body, size, limit+1)
	switch {
	case err != nil:
		return nil, wire.blame(err)
	case int64(len(buf)) <= limit:
		return buf, nil
	case cut:
		return buf[:limit], nil
	}
	return nil, tooLarge(limit)
}

func tooLarge(limit int64) error {
	return &trawl.Error{Reason: failure.TooLarge, Err: fmt.Errorf("the body is over %d bytes", limit)}
}

// wireReader remembers an error from the network, to tell it from a decoder's.
type wireReader struct {
	io.Reader
	err error
}

func (w *wireReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}

// blame explains an error met while reading a body.
func (w *wireReader) blame(err error) error {
	if _, ok := errors.AsType[*trawl.Error](err); ok {
		return err
	}
	if w.err != nil || errors.Is(err, io.ErrUnexpectedEOF) {
		return &trawl.Error{Reason: failure.CutBody, Err: err, Retry: true}
	}
	return &trawl.Error{Reason: failure.DamagedBody, Err: err, Retry: true}
}

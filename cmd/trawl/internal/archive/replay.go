package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/failure"
)

// Player is a [trawl.Fetcher] that gives each request the archive's last answer
// to it. Nothing that it returns makes the engine wait or try again.
type Player struct{ index *index }

// Replay opens an archive for reading. The folder need not be writable.
func Replay(ctx context.Context, dir string) (*Player, error) {
	if names, err := (&index{dir: dir}).list(""); err != nil {
		return nil, fmt.Errorf("opening the archive: %w", err)
	} else if len(names) == 0 {
		return nil, fmt.Errorf("%s is no archive: it has no files named %s*%s", dir, filePrefix, fileSuffix)
	}
	x, err := openIndex(ctx, dir, true)
	if err != nil {
		x, err = openIndex(ctx, dir, false)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the archive %s: %w", dir, err)
	}
	return &Player{x}, nil
}

// Replays returns the archive's folder. The engine continues an unfinished run
// only from the same one, and disregards Crawl-delay.
func (p *Player) Replays() string { return p.index.dir }

// Close frees the archive.
func (p *Player) Close() error { return p.index.close() }

// Fetch implements [trawl.Fetcher].
func (p *Player) Fetch(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
	c, err := p.index.latest(ctx, requestKey(req), variantKey(req))
	var s stored
	if err == nil && c.File != "" {
		s, err = p.read(c)
	}
	if err == nil && s.fields.Get(fieldType) == "revisit" && c.Original != nil {
		var original stored
		original, err = p.read(*c.Original)
		s.body = original.body
	}
	absent := &trawl.Error{Reason: "not in the archive"}
	switch {
	case err != nil:
		return nil, &trawl.Error{Reason: "unreadable archive", Err: err}
	case c.File == "" && req.Purpose == trawl.ForRobots: // the crawl disregarded it
		return &trawl.Response{Status: http.StatusNotFound}, nil
	case c.File == "":
		return nil, absent
	case c.Original == nil:
		absent.Err = errors.New("the file with its body has been removed")
		return nil, absent
	case s.status >= 500 || s.status == http.StatusRequestTimeout || s.status == http.StatusTooManyRequests:
		return nil, &trawl.Error{Reason: fmt.Sprintf("HTTP %d", s.status)}
	case req.Purpose == trawl.ForRobots: // it may be cut, as it was
	case s.status/100 == 2 && s.fields.Get(fieldTruncated) != "" && needsBody(req, s.header):
		absent.Err = errors.New("its body was not downloaded")
		return nil, absent
	case req.MaxBody > 0 && int64(len(s.body)) > req.MaxBody:
		return nil, &trawl.Error{Reason: failure.TooLarge, Err: fmt.Errorf("the body is over %d bytes", req.MaxBody)}
	}
	s.header.Del("Retry-After")
	// A constant time keeps the engine from taking a slow disk for a slow host.
	resp := &trawl.Response{Request: req, URL: req.URL, Status: s.status, Header: s.header, Body: s.body, FetchedAt: c.At, Took: 1}
	resp.Partial = s.fields.Get(fieldPartial)
	resp.ActionsDone, _ = strconv.Atoi(s.fields.Get(fieldActionsDone)) // most records have none
	return resp, nil
}

func (p *Player) read(c capture) (stored, error) {
	file, err := os.Open(filepath.Join(p.index.dir, c.File))
	if err != nil {
		return stored{}, err
	}
	defer file.Close()
	s, err := newReader(io.NewSectionReader(file, c.Offset, math.MaxInt64-c.Offset)).next(true)
	if err != nil {
		return s, fmt.Errorf("%s, at byte %d: %w", c.File, c.Offset, err)
	}
	return s, nil
}

// needsBody reports whether a request asks for a body that another may have left out.
func needsBody(req *trawl.Request, header http.Header) bool {
	return !req.HTMLOnly || req.KeepPDF && dom.IsPDF(dom.MediaType(header.Get("Content-Type"), nil), nil)
}

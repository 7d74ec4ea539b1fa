// Package sitemap reads the URLs in a sitemap as sitemaps.org defines it: a URL
// set, an index, plain text, RSS or Atom, each perhaps in gzip. It streams, and it
// forgives the slips that generators make.
package sitemap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/trawl/trawl/internal/web/charset"
	"github.com/trawl/trawl/internal/web/gunzip"
)

// The limits on one file, above the protocol's own of 50 MiB and 50,000 URLs.
const (
	MaxSize = 100 << 20 // once inflated
	MaxURLs = 250_000
	// maxToken bounds a line, a tag or a run of text.
	maxToken = 4 << 20
)

// Why a file could not be read to its end.
var (
	ErrNotSitemap = errors.New("not a sitemap")
	ErrTooLarge   = errors.New("sitemap too large")
	ErrCut        = errors.New("cut sitemap")
)

// Entry is a URL as a sitemap has it, which may be relative or malformed.
type Entry struct {
	URL     string
	Sitemap bool // it is another sitemap, not a page
	// Bases has the xml:base of an Atom feed, its entry and its link. Each is
	// relative to the one before, and URL to the last.
	Bases [3]string
}

// Read yields a file's entries in order. If it ends with an error, the entries
// before that are good.
func Read(file io.Reader) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		var count int
		stopped := errors.New("stopped")
		err := read(file, func(e Entry) error {
			if count++; count > MaxURLs {
				return fmt.Errorf("%w: it has over %d URLs", ErrTooLarge, MaxURLs)
			}
			if !yield(e, nil) {
				return stopped
			}
			return nil
		})
		switch {
		case err == nil, errors.Is(err, stopped):
		case errors.Is(err, ErrNotSitemap), errors.Is(err, ErrTooLarge), errors.Is(err, ErrCut):
			yield(Entry{}, err)
		default:
			yield(Entry{}, fmt.Errorf("%w: %w", ErrCut, err))
		}
	}
}

func read(file io.Reader, emit func(Entry) error) error {
	// Names and media types lie about gzip, and some servers add a second layer.
	for range 2 {
		peeker := bufio.NewReader(file)
		file = peeker
		if magic, _ := peeker.Peek(2); string(magic) != gunzip.Magic {
			break
		}
		inflated, release, err := gunzip.Open(peeker)
		defer release()
		if err != nil {
			return err
		}
		file = &capped{r: inflated}
	}
	text := bufio.NewReader(charset.NewReader(&capped{r: file}))
	start, _ := text.Peek(text.Size()) // an error comes again
	start = bytes.TrimLeft(start, space)
	// A script's warning may stand before the XML.
	if len(start) == 0 && text.Buffered() == text.Size() || !isURL(string(start)) && bytes.IndexByte(start, '<') >= 0 {
		return readXML(text, emit)
	}
	return readText(text, emit)
}

const space = " \t\r\n\uFEFF\u00a0"

func isURL(s string) bool {
	s = strings.ToLower(s[:min(len(s), len("https://"))])
	return strings.HasPrefix(s, "http://") || s == "https://"
}

func readText(text io.Reader, emit func(Entry) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxToken)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		return bufio.ScanLines(data, atEOF && lines.Err() == nil) // a cut line is another URL
	})
	var urls, others int
	for lines.Scan() {
		for line := range strings.SplitSeq(lines.Text(), "\r") {
			if line = strings.Trim(line, space); isURL(line) {
				urls++
				if err := emit(Entry{URL: line}); err != nil {
					return err
				}
			} else if line != "" {
				others++
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return errLongToken
	case err == nil && urls == 0 && others > 0:
		return fmt.Errorf("%w: it is neither XML nor a list of URLs", ErrNotSitemap)
	default:
		return err
	}
}

var errLongToken = fmt.Errorf("%w: it has a line, tag or text of over %d MiB", ErrTooLarge, maxToken>>20)

// capped fails once it has given MaxSize bytes, and repeats any error.
type capped struct {
	r    io.Reader
	size int
	err  error
}

func (c *capped) Read(p []byte) (n int, _ error) {
	if c.err == nil {
		n, c.err = c.r.Read(p)
		if c.size += n; c.size > MaxSize {
			c.err = fmt.Errorf("%w: it is over %d MiB", ErrTooLarge, MaxSize>>20)
		}
	}
	return n, c.err
}

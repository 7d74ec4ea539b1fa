package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/web/dom"
)

// capture is what an index knows of a response or a revisit.
type capture struct {
	Key, Variant       string
	URL, ID            string
	At                 time.Time
	Status             int
	Digest, MediaType  string
	ETag, Modified     string
	Revisit, Truncated bool

	File           string
	Offset, Length int64

	// Original is the capture that has the body, if the archive still has one.
	Original *capture
}

func (c *capture) readHeader(header http.Header) {
	c.MediaType, c.ETag, c.Modified = dom.MediaType(header.Get("Content-Type"), nil), header.Get("Etag"), header.Get("Last-Modified")
}

var errDamaged = errors.New("it is damaged")

// scan returns a file's captures, and how many of its bytes are whole records.
func scan(ctx context.Context, path, name string) (captures []capture, whole int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	for r := newReader(file); ctx.Err() == nil; whole = r.file.offset {
		s, err := r.next(false)
		if _, unreadable := errors.AsType[*os.PathError](err); unreadable {
			return nil, 0, err
		} else if errors.Is(err, io.EOF) {
			return captures, whole, nil
		} else if err != nil {
			return captures, whole, fmt.Errorf("%s: %w at byte %d: %w", name, errDamaged, whole, err)
		}
		if s.status == 0 {
			continue
		}
		c := capture{
			URL: s.fields.Get(fieldURL), ID: s.fields.Get(fieldID), Status: s.status,
			Digest: s.fields.Get(fieldPayload), Revisit: s.fields.Get(fieldType) == "revisit", Truncated: s.fields.Get(fieldTruncated) != "",
			File: name, Offset: whole, Length: r.file.offset - whole,
		}
		c.Key, c.Variant, _ = strings.Cut(s.fields.Get(fieldRequest), " ")
		c.At, _ = time.Parse(time.RFC3339, s.fields.Get(fieldDate)) // without a date it is the oldest
		c.readHeader(s.header)
		captures = append(captures, c)
	}
	return nil, 0, ctx.Err()
}

// cdxj returns the index of a file as replay tools such as pywb read it.
func cdxj(captures []capture) []byte {
	lines := make([][]byte, len(captures))
	for i, c := range captures {
		if c.Revisit {
			c.MediaType = "warc/revisit"
		}
		fields, _ := json.Marshal(map[string]string{
			"url": c.URL, "mime": c.MediaType, "status": strconv.Itoa(c.Status), "digest": c.Digest,
			"length": strconv.FormatInt(c.Length, 10), "offset": strconv.FormatInt(c.Offset, 10), "filename": c.File,
		})
		lines[i] = fmt.Appendf(nil, "%s %s %s\n", surt(c.URL), c.At.UTC().Format("20060102150405"), fields)
	}
	slices.SortFunc(lines, bytes.Compare)
	return bytes.Join(lines, nil)
}

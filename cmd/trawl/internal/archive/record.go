package archive

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/base32"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"
)

// The format is written here because gowarc's record builder sets a global each
// time it is made, which concurrent fetchers would race on.

// The names of the fields that are both written and read, and the profiles of revisits.
const (
	fieldType      = "WARC-Type"
	fieldID        = "WARC-Record-ID"
	fieldDate      = "WARC-Date"
	fieldURL       = "WARC-Target-URI"
	fieldPayload   = "WARC-Payload-Digest"
	fieldProfile   = "WARC-Profile"
	fieldTruncated = "WARC-Truncated"
	// fieldRequest is trawl's own: a hash of the method, URL and body that were asked
	// with, and one of the parser and distinct args.
	fieldRequest = "Trawl-Request"
	// These hold the response's fields of the same names.
	fieldPartial     = "Trawl-Partial"
	fieldActionsDone = "Trawl-Actions-Done"

	profileSamePayload = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
	profileNotModified = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
)

// record is a WARC record to be written. Its block is head and body together.
type record struct {
	fields     [][2]string
	head, body []byte
}

func newRecord(kind string, at time.Time, contentType string) (r *record, id string) {
	id = "<" + uuid.New().URN() + ">"
	return &record{fields: [][2]string{{fieldType, kind}, {fieldID, id}, {fieldDate, stamp(at)}, {"Content-Type", contentType}}}, id
}

func (r *record) set(name, value string) { r.fields = append(r.fields, [2]string{name, value}) }

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000Z") }

// digest is in the form that every reader of WARC knows.
func digest(parts ...[]byte) string {
	hash := sha1.New()
	for _, part := range parts {
		hash.Write(part)
	}
	return "sha1:" + base32.StdEncoding.EncodeToString(hash.Sum(nil))
}

var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// appendTo adds the record to buf as a gzip member of its own.
func (r *record) appendTo(buf *bytes.Buffer) {
	var header bytes.Buffer
	header.WriteString("WARC/1.1\r\n")
	for _, field := range r.fields {
		header.WriteString(field[0] + ": " + field[1] + "\r\n")
	}
	fmt.Fprintf(&header, "WARC-Block-Digest: %s\r\nContent-Length: %d\r\n\r\n", digest(r.head, r.body), len(r.head)+len(r.body))

	z := compressors.Get().(*gzip.Writer)
	defer compressors.Put(z)
	z.Reset(buf)
	for _, part := range [][]byte{header.Bytes(), r.head, r.body, []byte("\r\n\r\n")} {
		_, _ = z.Write(part) // a buffer takes everything
	}
	_ = z.Close()
	z.Reset(nil)
}

// httpHead returns a message's first line and header as they are sent.
func httpHead(line string, header http.Header) []byte {
	buf := bytes.NewBufferString(line + "\r\n")
	_ = header.Write(buf) // it turns line breaks in values into spaces
	buf.WriteString("\r\n")
	return buf.Bytes()
}

// stored is a record that has been read. Only a response or a revisit has more than fields.
type stored struct {
	fields textproto.MIMEHeader
	status int
	header http.Header
	body   []byte
}

// reader reads the records of a file in turn.
type reader struct {
	file   countingReader
	member gzip.Reader
	text   *bufio.Reader
}

func newReader(r io.Reader) *reader {
	return &reader{file: countingReader{Reader: bufio.NewReader(r)}, text: bufio.NewReader(nil)}
}

// next returns the next record once its checksum has proved it whole, or io.EOF.
func (r *reader) next(withBody bool) (s stored, err error) {
	if err := r.member.Reset(&r.file); err != nil {
		return s, err
	}
	r.member.Multistream(false)
	r.text.Reset(&r.member)
	if s, err = readRecord(r.text, withBody); err == nil {
		_, err = io.Copy(io.Discard, r.text)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return s, err
}

func readRecord(text *bufio.Reader, withBody bool) (s stored, err error) {
	lines := textproto.NewReader(text)
	if version, err := lines.ReadLine(); err != nil || version != "WARC/1.1" {
		return s, errors.Join(errors.New("not a WARC 1.1 record"), err)
	}
	if s.fields, err = lines.ReadMIMEHeader(); err != nil {
		return s, err
	}
	if kind := s.fields.Get(fieldType); kind != "response" && kind != "revisit" {
		return s, nil
	}
	length, err := strconv.ParseInt(s.fields.Get("Content-Length"), 10, 64)
	if err != nil {
		return s, err
	}
	if length == 0 && s.fields.Get(fieldProfile) == profileNotModified {
		s.status, s.header = http.StatusNotModified, http.Header{}
		return s, nil
	}
	block := bufio.NewReader(io.LimitReader(text, length))
	lines = textproto.NewReader(block)
	line, err := lines.ReadLine()
	if err != nil {
		return s, err
	}
	if _, err := fmt.Sscanf(line, "HTTP/1.1 %d", &s.status); err != nil {
		return s, fmt.Errorf("not an HTTP response: %w", err)
	}
	header, err := lines.ReadMIMEHeader()
	if s.header = http.Header(header); err == nil && withBody {
		s.body, err = io.ReadAll(block)
	}
	return s, err
}

// countingReader knows where a gzip member ends, since a decompressor that can
// read single bytes reads none too many.
type countingReader struct {
	*bufio.Reader
	offset int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.offset += int64(n)
	return n, err
}

func (r *countingReader) ReadByte() (byte, error) {
	b, err := r.Reader.ReadByte()
	if err == nil {
		r.offset++
	}
	return b, err
}

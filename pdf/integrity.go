package pdf

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"encoding/ascii85"
	"errors"
	"fmt"
	"io"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/dom"
)

// maxChecked is how much of a file's streams is decompressed to check them.
const maxChecked = 64 << 20

// contentStream is the dictionary of a compressed stream that has only a length and filters,
// as those with the text of pages have. Images and fonts have more entries.
var contentStream = lazy.Regexp(`^\s*<<(?:\s*/Length\s+\d+(?:\s+\d+\s+R)?|\s*/Filter\s*\[?\s*(/ASCII85Decode\s*)?(/FlateDecode)\s*\]?)+\s*>>\s*$`)

// checkIntegrity finds the damage that PDFium passes over, giving a part of the text
// without an error: a file that is cut short, and compressed data that has been changed.
func checkIntegrity(meter *work.Meter, data []byte) error {
	if !dom.HasPDFHeader(data) {
		return errors.New(`the body does not start with "%PDF-"`)
	}
	end := data[bytes.LastIndex(data, []byte("endobj"))+1:]
	if !bytes.Contains(end, []byte("%%EOF")) && !bytes.Contains(end, []byte("trailer")) {
		return errors.New("the file is incomplete")
	}
	if bytes.Contains(data, []byte("/Encrypt")) {
		return nil
	}
	budget := int64(maxChecked)
	offset := 0
	for object := range bytes.SplitAfterSeq(data, []byte("endobj")) {
		meter.Check()
		size, intact := checkStream(object, budget)
		if !intact {
			return fmt.Errorf("the compressed data after byte %d is damaged", offset)
		}
		budget -= size
		if budget <= 0 {
			break
		}
		offset += len(object)
	}
	return nil
}

// checkStream decompresses an object, up to a limit, if it is a content stream.
func checkStream(object []byte, limit int64) (size int64, intact bool) {
	head, stream, isStream := bytes.Cut(object, []byte("stream"))
	_, dictionary, _ := bytes.Cut(head, []byte("obj"))
	if !isStream || len(dictionary) > 200 {
		return 0, true
	}
	filters := contentStream().FindSubmatch(dictionary)
	stream, _, isWhole := bytes.Cut(stream, []byte("endstream"))
	if filters == nil || filters[2] == nil || !isWhole {
		return 0, true
	}
	stream = bytes.TrimLeft(stream, " \r\n")
	var compressed io.Reader = bytes.NewReader(stream)
	if filters[1] != nil {
		compressed = ascii85.NewDecoder(bytes.NewReader(bytes.TrimSuffix(bytes.TrimSpace(stream), []byte("~>"))))
	}
	plain, err := zlib.NewReader(compressed)
	if err != nil { // some programs mark empty streams as compressed
		return 0, true
	}
	size, err = io.CopyN(io.Discard, plain, limit)
	// Some programs leave out the checksum, so an early end alone is no damage.
	_, isCorrupt := errors.AsType[flate.CorruptInputError](err)
	return size, !isCorrupt && !errors.Is(err, zlib.ErrChecksum)
}

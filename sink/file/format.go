package file

import (
	"cmp"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/sink/internal/filesink"
	"github.com/trawl/trawl/sink/internal/table"
)

// syntax is how a text format frames its records.
type syntax struct {
	header, between, footer string
	record                  func(buf []byte, r filesink.Record) []byte
}

func (c Config) formatOf(path string) (filesink.Format, error) {
	name := strings.ToLower(path)
	compression := filepath.Ext(name)
	if compression != ".gz" && compression != ".zst" {
		compression = ""
	}
	kind := filepath.Ext(strings.TrimSuffix(name, compression))
	format := filesink.Format{Extension: kind + compression}
	var syntaxFor func([]table.Column) syntax
	switch kind {
	case ".jsonl", ".ndjson":
		syntaxFor, format.Verbatim = jsonLines, compression == ""
	case ".json":
		syntaxFor = jsonArray
	case ".csv":
		syntaxFor, format.Rules = c.csv, &table.Rules{MaxFields: maxCSVFields}
	default:
		return format, address.Invalid("its name must end in .jsonl, .json or .csv, and then perhaps in .gz or .zst")
	}
	format.Encoder = func(w io.Writer, columns []table.Column) (filesink.Encoder, error) {
		out, err := compress(w, compression)
		if err != nil {
			return nil, err
		}
		e := &encoder{syntax: syntaxFor(columns), out: out}
		return e, e.write([]byte(e.header))
	}
	return format, nil
}

func jsonLines([]table.Column) syntax {
	return syntax{record: func(buf []byte, r filesink.Record) []byte { return append(append(buf, r.Line...), '\n') }}
}

func jsonArray([]table.Column) syntax {
	return syntax{header: "[", between: ",", footer: "\n]\n", record: func(buf []byte, r filesink.Record) []byte {
		return append(append(buf, '\n'), r.Line...)
	}}
}

func compress(w io.Writer, extension string) (io.WriteCloser, error) {
	switch extension {
	case ".gz":
		return gzip.NewWriter(w), nil
	case ".zst":
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	}
	return uncompressed{w}, nil
}

type uncompressed struct{ io.Writer }

func (uncompressed) Close() error { return nil }

type encoder struct {
	syntax
	out   io.WriteCloser
	size  int64
	begun bool
	buf   []byte
}

func (e *encoder) Add(r filesink.Record, limit int64) (bool, error) {
	if e.buf = e.buf[:0]; e.begun {
		e.buf = append(e.buf, e.between...)
	}
	if e.buf = e.record(e.buf, r); e.size+int64(len(e.buf)+len(e.footer)) > limit {
		return false, nil
	}
	e.begun = true
	return true, e.write(e.buf)
}

func (e *encoder) write(text []byte) error {
	e.size += int64(len(text))
	_, err := e.out.Write(text)
	return err
}

func (e *encoder) Close() error { return cmp.Or(e.write([]byte(e.footer)), e.out.Close()) }

package parquet

import (
	"io"
	"strconv"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/trawl/trawl/sink/internal/filesink"
	"github.com/trawl/trawl/sink/internal/table"
)

const (
	// rowGroupSize is how many bytes of values are gathered in memory.
	rowGroupSize = 32 << 20
	// maxBounds is the longest value that a column's statistics may repeat.
	maxBounds = 1024
)

// codec is a column's type, and how a cell's text becomes a value of it.
type codec struct {
	node  pq.Node
	parse func(text string) (pq.Value, error)
}

func codecFor(kind table.Kind) codec {
	switch kind {
	case table.Bool:
		return codec{pq.Leaf(pq.BooleanType), func(s string) (pq.Value, error) { return pq.BooleanValue(s == "true"), nil }}
	case table.Int, table.Long:
		return codec{pq.Int(64), func(s string) (pq.Value, error) {
			n, err := strconv.ParseInt(s, 10, 64)
			return pq.Int64Value(n), err
		}}
	case table.Float:
		return codec{pq.Leaf(pq.DoubleType), func(s string) (pq.Value, error) {
			f, err := strconv.ParseFloat(s, 64)
			return pq.DoubleValue(f), err
		}}
	}
	// Plain is the encoding that every reader knows.
	return codec{pq.Encoded(pq.String(), &pq.Plain), func(s string) (pq.Value, error) { return pq.ByteArrayValue([]byte(s)), nil }}
}

// typeName names the type that codecFor gives a kind.
func typeName(kind table.Kind) string {
	switch kind {
	case table.Bool:
		return "boolean"
	case table.Int, table.Long:
		return "int64"
	case table.Float:
		return "double"
	}
	return "string"
}

func timeCodec() codec {
	return codec{pq.Timestamp(pq.Microsecond), func(s string) (pq.Value, error) {
		t, err := time.Parse(time.RFC3339Nano, s)
		return pq.Int64Value(t.UnixMicro()), err
	}}
}

// ordered is a group whose fields keep their order; the library's sorts them.
type ordered struct {
	pq.Group
	fields []pq.Field
}

func (o ordered) Fields() []pq.Field { return o.fields }

type encoder struct {
	writer          *pq.GenericWriter[any]
	codecs          []codec
	rows            [1]pq.Row
	size, unflushed int64
}

func newEncoder(w io.Writer, columns []table.Column) (filesink.Encoder, error) {
	e, root := &encoder{}, ordered{Group: pq.Group{}}
	options := []pq.WriterOption{pq.Compression(&pq.Zstd), pq.PageBufferSize(min(256<<10, rowGroupSize/(len(columns)+1)))}
	for _, column := range columns {
		c := codecFor(column.Kind)
		if column.Name == filesink.FetchedAt {
			c = timeCodec()
		}
		root.Group[column.Name] = pq.Optional(c.node)
		root.fields = append(root.fields, pq.Group{column.Name: root.Group[column.Name]}.Fields()...)
		e.codecs = append(e.codecs, c)
		if column.Longest > maxBounds {
			options = append(options, pq.SkipPageBounds(column.Name), pq.SkipPageStatistics(column.Name))
		}
	}
	e.writer = pq.NewGenericWriter[any](w, append(options, pq.NewSchema("item", root))...)
	return e, nil
}

func (e *encoder) Add(r filesink.Record, limit int64) (bool, error) {
	var size int64
	row := e.rows[0][:0]
	for i, cell := range r.Row {
		if size += int64(len(cell.Text)) + 1; cell.Kind == table.Null {
			row = append(row, pq.NullValue().Level(0, 0, i))
			continue
		}
		value, err := e.codecs[i].parse(cell.Text)
		if err != nil {
			return false, err
		}
		row = append(row, value.Level(0, 1, i))
	}
	if e.rows[0] = row; e.size+size > limit {
		return false, nil
	}
	if _, err := e.writer.WriteRows(e.rows[:]); err != nil {
		return false, err
	}
	if e.size, e.unflushed = e.size+size, e.unflushed+size; e.unflushed < rowGroupSize {
		return true, nil
	}
	e.unflushed = 0
	return true, e.writer.Flush()
}

func (e *encoder) Close() error { return e.writer.Close() }

package trawl

import (
	"fmt"
	"io"
)

//go:generate go run ./internal/lib/wrapgen wrap_gen.go

// WrapSink returns a sink whose Write is write, which should pass the items on to
// inner. The result is a [Resumer], a [Publisher], a [Sharer], a [Database] and a
// [fmt.Stringer], and has the method Files, exactly if inner is or has. It is always
// an [io.Closer], which closes inner if that is one.
//
// write may drop items or change their Data, but must leave their other fields alone.
// The indexes in the [Rejections] that it returns are those of the batch that it got.
func WrapSink(inner Sink, write SinkFunc) Sink {
	var p sinkParts
	p.resumer, _ = inner.(Resumer)
	p.publisher, _ = inner.(Publisher)
	p.database, _ = inner.(Database)
	p.lister, _ = inner.(fileLister)
	p.stringer, _ = inner.(fmt.Stringer)
	p.sharer, _ = inner.(Sharer)
	return p.combine(wrappedSink{write, inner})
}

type fileLister interface{ Files() []string }

// sinkParts has the optional interfaces of a sink. Those that it lacks are nil.
type sinkParts struct {
	resumer   Resumer
	publisher Publisher
	database  Database
	lister    fileLister
	stringer  fmt.Stringer
	sharer    Sharer
}

type wrappedSink struct {
	SinkFunc
	inner Sink
}

// Close implements [io.Closer].
func (w wrappedSink) Close() error {
	if closer, ok := w.inner.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

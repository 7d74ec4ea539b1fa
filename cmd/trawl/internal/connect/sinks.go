package connect

import (
	"context"
	"errors"
	"io"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/internal/conn/address"
)

// Closers collects what has been opened, so that it can be closed together.
type Closers []io.Closer

// CloseAll ignores errors, because a sink reports its failures when it is written
// to and published.
func (all *Closers) CloseAll() {
	for _, c := range *all {
		_ = c.Close()
	}
}

// Sinks opens each destination and adds it to opened. With no destinations, it
// uses stdout if that is set.
func Sinks(ctx context.Context, destinations []string, stdout io.Writer, opened *Closers) (sinks []trawl.Sink, err error) {
	if len(destinations) == 0 && stdout != nil {
		destinations = []string{"-"}
	}
	for _, destination := range destinations {
		sink, err := Sink(ctx, destination, stdout)
		if errors.Is(err, ErrUnknown) || errors.Is(err, address.ErrInvalid) {
			return nil, invalid.Input(err)
		} else if err != nil {
			return nil, err
		}
		if closer, ok := sink.(io.Closer); ok {
			*opened = append(*opened, closer)
		}
		sinks = append(sinks, sink)
	}
	return sinks, nil
}

package service

import (
	"context"
	"errors"
	"io"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/internal/conn/address"
)

func openSinks(ctx context.Context, destinations []string, stdout io.Writer, opened *closers) (sinks []trawl.Sink, err error) {
	if len(destinations) == 0 && stdout != nil {
		destinations = []string{"-"}
	}
	for _, destination := range destinations {
		sink, err := connect.Sink(ctx, destination, stdout)
		if errors.Is(err, connect.ErrUnknown) || errors.Is(err, address.ErrInvalid) {
			return nil, InputError{err}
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

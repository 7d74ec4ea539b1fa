package file

import (
	"cmp"
	"context"
	"io"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/lib/jsonl"
)

// Stream returns a sink that writes JSON Lines to w, such as standard output. A
// stream cannot be taken back, so after a crash it may get an item twice.
func Stream(w io.Writer) trawl.Sink { return &stream{w: w} }

type stream struct{ w io.Writer }

func (*stream) String() string { return "-" }

func (s *stream) Write(ctx context.Context, items []trawl.Item) error {
	lines, rejections := jsonl.AppendItems(nil, items)
	// A reader that has stopped reading must not keep the crawl from stopping.
	written := make(chan error, 1)
	go func() {
		_, err := s.w.Write(lines)
		written <- err
	}()
	select {
	case err := <-written:
		return cmp.Or(err, rejections)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

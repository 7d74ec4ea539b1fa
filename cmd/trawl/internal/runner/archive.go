package runner

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/archive"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/spider"
)

func openReplay(ctx context.Context, dir string, opened *connect.Closers) (trawl.Fetcher, error) {
	player, err := archive.Replay(ctx, dir)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), invalid.Input(err))
	}
	*opened = append(*opened, player)
	return player, nil
}

// openArchive makes the spider archive its pages in dir, unless that is "". The
// archive wraps the spider's own middleware, so it never sees a request's secrets.
// def, which may be nil, masks those that a response repeats.
// verify reports whether the archive is still in its place.
func openArchive(ctx context.Context, dir string, s *trawl.Spider, def *spider.Definition, opts jobspec.Options, opened *connect.Closers) (verify func() error, err error) {
	if dir == "" {
		return nil, nil
	}
	w, err := archive.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	*opened = append(*opened, closerFunc(func() {
		if err := w.Close(); err != nil {
			opts.Log().Warn("the archive's last file is left for the next run to complete", slog.Any("error", err))
		}
	}))
	if def != nil {
		w.Mask = def.MaskResponse
	}
	inner := s.Wrap
	s.Wrap = func(next trawl.Fetcher) trawl.Fetcher {
		if inner != nil {
			next = inner(next)
		}
		return w.Wrap(next)
	}
	return w.Verify, nil
}

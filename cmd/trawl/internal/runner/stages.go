package runner

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/remote"
)

// Stages is what a worker does for crawls that run elsewhere.
type Stages struct {
	Fetch, Parse bool
	Output       string // where it saves items, if it does
	Labels       []string
	Concurrency  int
}

// Work opens what the stages need, and gives their worker to serve.
func (s Stages) Work(ctx context.Context, opts jobspec.Options, serve func(remote.Worker) error) (err error) {
	var opened connect.Closers
	defer opened.CloseAll()
	w := remote.Worker{Labels: s.Labels, Concurrency: s.Concurrency, Logger: opts.Logger}
	if s.Fetch {
		if w.Fetcher, err = OpenFetcher(opts, &opened); err != nil {
			return err
		}
		opts.Network.PublicOnly = true
		if w.PublicFetcher, err = OpenFetcher(opts, &opened); err != nil {
			return err
		}
	}
	if s.Parse {
		w.Load = jobspec.LoadParsers
	}
	if s.Output != "" {
		var probe connect.Closers // report a bad output at startup, not at the first crawl
		_, err = connect.Sinks(ctx, []string{s.Output}, opts.Stdout, &probe)
		probe.CloseAll()
		if err != nil {
			return err
		}
		w.Sink = func(ctx context.Context) (trawl.Sink, error) { return connect.Sink(ctx, s.Output, opts.Stdout) }
	}
	if err := w.Check(); err != nil {
		return invalid.Input(err)
	}
	return serve(w)
}

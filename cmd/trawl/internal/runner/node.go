package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/lib/setting"
	"github.com/trawl/trawl/spider"
)

// Work makes the process a node for the store's jobs, until ctx ends. It makes
// each job's spider from the spec that is kept with the run.
func (r *Runner) Work(ctx context.Context, concurrency int, opts jobspec.Options) error {
	// Report a bad proxy or certificate at startup, not when the first job arrives.
	var probe connect.Closers
	_, err := OpenFetcher(opts, &probe)
	probe.CloseAll()
	if err != nil {
		return err
	}
	var outputs connect.Closers
	defer outputs.CloseAll()
	sinks, err := connect.Sinks(ctx, opts.Outputs, nil, &outputs)
	if err != nil {
		return err
	}
	var closing sync.WaitGroup
	defer closing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // lets the goroutines in closing finish
	return engine.Work(ctx, engine.Worker{
		Config:      engine.Config{Store: r.store.Handle(), Sinks: sinks, Logger: opts.Logger, Lease: opts.Lease},
		Concurrency: concurrency,
		Load: func(ctx context.Context, job string, stored []byte, cfg *engine.Config) (*trawl.Spider, error) {
			var opened connect.Closers
			defer closing.Go(func() {
				<-ctx.Done()
				opened.CloseAll()
			})
			spec, def, err := loadSpec(ctx, stored, opts, cfg, &opened)
			if err != nil {
				return nil, err
			}
			if spec.Archive != "" {
				_, err = openArchive(ctx, filepath.Join(*opts.Archive, job), def.Spider, def, opts, &opened)
			}
			return def.Spider, err
		},
	})
}

// loadSpec makes the spider and the fetcher for a run that another process started.
func loadSpec(ctx context.Context, stored []byte, opts jobspec.Options, cfg *engine.Config, opened *connect.Closers) (spec jobspec.Spec, def *spider.Definition, err error) {
	if len(stored) == 0 {
		return spec, nil, errors.New("its parsers are in a Go program")
	}
	if err := json.Unmarshal(stored, &spec); err != nil {
		return spec, nil, fmt.Errorf("reading its spec: %w", err)
	}
	if err := checkCanJoin(spec, opts); err != nil {
		return spec, nil, err
	}
	opts = spec.Confine(opts)
	def, err = spec.NewDefinition(opts)
	if err == nil && len(def.Programs) > 0 {
		err = findPrograms(&spec, opts.ProgramFiles)
	}
	if err == nil {
		err = OpenPrograms(&spec, def, opts, opened)
	}
	if err != nil {
		return spec, nil, err
	}
	cfg.Fetcher, err = openJobFetcher(ctx, &spec, def.Spider, opts, opened)
	if err != nil {
		return spec, nil, err
	}
	if spec.Remote && opts.Remote == nil {
		cfg.Fetcher = unlabelled{cfg.Fetcher}
	}
	return spec, def, nil
}

// checkCanJoin returns why this node cannot work on a run that another process started.
func checkCanJoin(spec jobspec.Spec, opts jobspec.Options) error {
	switch {
	case spec.Replay != "":
		return errors.New("it replays an archive")
	case spec.Archive != "" && setting.Or(opts.Archive, "") == "":
		return errors.New("it is archived, and this worker has no --archive")
	}
	return nil
}

// unlabelled leaves the requests that have a label to a node that has the workers.
type unlabelled struct{ trawl.Fetcher }

func (f unlabelled) Fetch(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
	if req.Worker != "" {
		return nil, &trawl.Error{Reason: "waiting for a worker", Blameless: true}
	}
	return f.Fetcher.Fetch(ctx, req)
}

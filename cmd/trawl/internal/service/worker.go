package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
)

// Work makes the process a node for the store's jobs, until ctx ends. It makes
// each job's spider from the recipe that is kept with the run.
func (s *Service) Work(ctx context.Context, concurrency int, opts Options) error {
	// A bad proxy or certificate is then an error now, and not when a job comes.
	var trial closers
	_, err := openFetcher(&trawl.Spider{}, opts, &trial)
	if trial.close(); err != nil {
		return err
	}
	var outputs closers
	defer func() { outputs.close() }()
	sinks, err := openSinks(ctx, opts.Outputs, nil, &outputs)
	if err != nil {
		return err
	}
	var closing sync.WaitGroup
	defer closing.Wait()
	working, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	err = engine.Work(working, engine.Worker{
		Config:      engine.Config{Store: s.handle, Sinks: sinks, Logger: opts.Logger, Lease: opts.Lease},
		Concurrency: concurrency,
		Load: func(ctx context.Context, job string, stored []byte, cfg *engine.Config) (*trawl.Spider, error) {
			var opened closers
			defer closing.Go(func() { <-ctx.Done(); opened.close() })
			recipe, spider, err := loadRecipe(ctx, stored, opts, cfg, &opened)
			if err == nil && recipe.Archive != "" {
				_, err = openArchive(ctx, filepath.Join(*opts.Archive, job), spider, opts, &opened)
			}
			return spider, err
		},
	})
	if ctx.Err() == nil {
		err = cmp.Or(err, context.Cause(working))
	}
	return err
}

// loadRecipe makes the spider and the fetcher for a run that another process began.
func loadRecipe(ctx context.Context, stored []byte, opts Options, cfg *engine.Config, opened *closers) (recipe Recipe, spider *trawl.Spider, err error) {
	if len(stored) == 0 {
		return recipe, nil, errors.New("its parsers are in a Go program")
	}
	if err := json.Unmarshal(stored, &recipe); err != nil {
		return recipe, nil, fmt.Errorf("reading its recipe: %w", err)
	}
	if err := recipe.refusesWorker(opts); err != nil {
		return recipe, nil, err
	}
	opts = recipe.confine(opts)
	if spider, err = recipe.spider(opts); err != nil {
		return recipe, nil, err
	}
	if cfg.Fetcher, err = recipe.fetcher(spider, opts, opened); err != nil {
		return recipe, nil, err
	}
	if err = recipe.checkContent(ctx, spider, cfg.Fetcher); recipe.Remote && opts.Remote == nil {
		cfg.Fetcher = unlabelled{cfg.Fetcher}
	}
	return recipe, spider, err
}

// unlabelled leaves the requests that have a label to a node that has the workers.
type unlabelled struct{ trawl.Fetcher }

func (f unlabelled) Fetch(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
	if req.Worker != "" {
		return nil, &trawl.Error{Reason: "waiting for a worker", Blameless: true}
	}
	return f.Fetcher.Fetch(ctx, req)
}

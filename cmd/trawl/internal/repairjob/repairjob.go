// Package repairjob repairs the spider of a job in a store. It connects package repair to the
// job's last published run, and to the network or an archive. It changes no job and no file.
package repairjob

import (
	"context"
	"errors"
	"fmt"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/archive"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/cmd/trawl/internal/sample"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/learn/lastrun"
	"github.com/trawl/trawl/internal/learn/repair"
	"github.com/trawl/trawl/spider"
)

// ErrNoRun reports that a job has nothing to take examples from.
var ErrNoRun = errors.New("no published run to take examples from")

// A Request says what to repair.
type Request struct {
	Job string
	// File is the content of the spider's file. If it is nil, the run's own spider is repaired.
	File []byte
	// Amend, if set, changes the settings that the run had. With a File, it must set the spec's Source to it.
	Amend func(*jobspec.Spec) error
}

// Run repairs a job's spider. It fetches pages as the last published run did.
func Run(ctx context.Context, store frontier.Store, req Request, opts jobspec.Options) (*repair.Report, error) {
	stored, spec, err := LastPublished(ctx, store, req.Job)
	if err != nil {
		return nil, err
	}
	job := repair.Job{File: req.File, RunSpider: spec.Spider, Listed: len(spec.ListPaths) > 0}
	spec.Limits.MaxPages, spec.Limits.MaxTime, spec.Replay = 0, 0, "" // they were for that run
	if req.Amend != nil {
		if err := req.Amend(spec); err != nil {
			return nil, err
		}
	}
	if job.File == nil {
		job.File = []byte(spec.Spider)
	}
	opts, err = spec.Merge(opts)
	if err != nil {
		return nil, err
	}
	def, err := spec.NewDefinition(opts)
	if err != nil {
		return nil, err
	}
	job.Spider = def.Spider
	job.Listed = job.Listed || len(job.Spider.Start) == 0 && job.Spider.MoreStart == nil // from standard input
	job.Options = spider.Options{File: spec.File, Vars: spec.Vars, Getenv: opts.Getenv, Confined: spec.Submitted}
	if opts.Getenv == nil {
		job.Options.Getenv = func(string) (string, bool) { return "", false }
	}
	job.MaxPages = int(spec.Limits.MaxPages)
	job.Run, err = lastrun.Read(ctx, stored)
	if err != nil {
		return nil, fmt.Errorf("reading the last published run of %s: %w", req.Job, err)
	}

	var opened connect.Closers
	defer opened.CloseAll()
	job.OpenPrograms = func(def *spider.Definition) error { return runner.OpenPrograms(spec, def, opts, &opened) }
	if err := job.OpenPrograms(def); err != nil {
		return nil, err
	}
	fetcher, err := openFetcher(ctx, spec, job.Spider, opts, &opened)
	if err != nil {
		return nil, err
	}
	forSampling := *job.Spider
	forSampling.Limits.Depth = nil // the sample's paths are not the run's
	sampler, err := sample.New(&forSampling, fetcher, opts)
	if err != nil {
		return nil, err
	}
	defer sampler.Close()
	return repair.Repair(ctx, job, sampler)
}

// LastPublished returns the run that a repair would take its examples from, and that run's settings.
func LastPublished(ctx context.Context, store frontier.Store, job string) (frontier.Run, *jobspec.Spec, error) {
	run, err := frontier.LastPublished(ctx, store, job, nil)
	if errors.Is(err, frontier.ErrNoJob) || err == nil && run == nil {
		return nil, nil, fmt.Errorf("the job %q has %w", job, ErrNoRun)
	} else if err != nil {
		return nil, nil, err
	}
	invocation, err := jobspec.LoadInvocation(ctx, run)
	if err != nil {
		return nil, nil, err
	} else if invocation != nil {
		return run, &invocation.Spec, nil
	}
	served, err := jobspec.LoadServed(ctx, run)
	if err != nil {
		return nil, nil, err
	} else if served != nil {
		return run, &served.Spec, nil
	}
	return run, &jobspec.Spec{}, nil // a Go program started it
}

func openFetcher(ctx context.Context, spec *jobspec.Spec, s *trawl.Spider, opts jobspec.Options, opened *connect.Closers) (trawl.Fetcher, error) {
	if spec.Replay != "" {
		player, err := archive.Replay(ctx, spec.Replay)
		if err != nil {
			return nil, invalid.Input(err)
		}
		*opened = append(*opened, player)
		return player, nil
	}
	fetcher, err := runner.OpenFetcher(opts, opened)
	if err != nil {
		return nil, err
	}
	return fetcher, spec.CheckContent(ctx, s, fetcher)
}

package cli

import (
	"cmp"
	"context"
	"maps"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/internal/limits"
)

func retryCommand(a *app) *cobra.Command {
	var given jobspec.Spec
	var run runFlags
	cmd := &cobra.Command{
		Use:   "retry JOB [SPIDER.yaml]",
		Short: "Retry a job's failed pages, and publish again",
		Long: `Reopen the job's latest run for its failed pages, and publish it again.

The run keeps its settings and outputs, except for those given here. If you give
a fixed spider, it parses the failed pages. Pages that are done do not change.

A run that was stopped also continues with the pages that were still queued.`,
		Args: takesOptional("JOB", "SPIDER.yaml"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.server != "" {
				return a.retryOnServer(cmd, args, &given)
			}
			return a.onStore(func(ctx context.Context, store *jobs.Store, args []string) error {
				status, err := store.Status(ctx, args[0])
				if err != nil {
					return err
				}
				if err := a.checkJobWrites(ctx, local(store), status, args[1:], run.log.file, run.Outputs); err != nil {
					return err
				}
				return a.runCrawl(ctx, store, run, func(ctx context.Context, opts jobspec.Options) (*runner.Crawl, error) {
					return runner.New(store).Retry(ctx, args[0], func(spec *jobspec.Spec) error { return amend(spec, &given, args[1:]) }, opts)
				})
			})(cmd, args)
		},
	}
	outputFlag(cmd.Flags(), &run.Outputs, "the run's own")
	sourceFlags(cmd.Flags(), &given)
	cmd.Flags().StringArrayVar(&given.URLs, "url", nil, "a start `URL` again with its password, which is not stored; repeatable")
	limitFlags(cmd.Flags(), &given.Limits)
	requestFlags(cmd.Flags(), &given)
	afterFlag(cmd.Flags(), &run.Options)
	run.register(cmd.Flags())
	return a.withServerFlag(cmd)[0]
}

// amend changes a run's spec by what retry was given.
func amend(spec, given *jobspec.Spec, spiders []string) error {
	spec.Limits = limits.Overlay(given.Limits, spec.Limits)
	spec.Header = jobspec.OverlayHeader(given.Header, spec.Header)
	spec.UserAgent = cmp.Or(given.UserAgent, spec.UserAgent)
	spec.IgnoreRobots = spec.IgnoreRobots || given.IgnoreRobots
	for _, url := range given.URLs {
		if err := spec.RestorePassword(url); err != nil {
			return err
		}
	}
	if len(given.Vars) > 0 {
		if spec.Spider == "" && len(spiders) == 0 {
			return errVarsWithoutSpider
		}
		vars := map[string]string{}
		maps.Copy(vars, spec.Vars)
		maps.Copy(vars, given.Vars)
		spec.Vars = vars
	}
	if len(spiders) == 0 {
		return nil
	}
	var err error
	spec.Source, err = jobspec.ReadSource(spiders[0], spec.Vars)
	return err
}

package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

func publishCommand(a *app) *cobra.Command {
	var run runFlags
	cmd := &cobra.Command{
		Use:   "publish JOB [SPIDER.yaml]",
		Short: "Accept a run that failed the quality gate",
		Long: `Publish the job's latest run although it failed the quality gate.

Nothing is crawled. The run's outputs are written, its "after" command runs,
and later runs are compared with it. Passwords and the command are read from
the spider's file; give its path if it has moved.`,
		Args: takesOptional("JOB", "SPIDER.yaml"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.server != "" {
				return a.publishOnServer(cmd, args, run)
			}
			return a.onStore(func(ctx context.Context, store *jobs.Store, args []string) error {
				var path string
				if len(args) > 1 {
					path = args[1]
				}
				status, err := store.Status(ctx, args[0])
				if err != nil {
					return err
				}
				if err := a.checkJobWrites(ctx, local(store), status, args[1:], run.log.file, run.Outputs); err != nil {
					return err
				}
				err = a.runCrawl(ctx, store, run, func(ctx context.Context, opts jobspec.Options) (*runner.Crawl, error) {
					return runner.New(store).Publish(ctx, args[0], path, opts)
				})
				if errors.Is(err, engine.ErrPublished) {
					a.screen.printf("%s", clean(err.Error()))
					return nil
				}
				return err
			})(cmd, args)
		},
	}
	outputFlag(cmd.Flags(), &run.Outputs, "the run's own")
	afterFlag(cmd.Flags(), &run.Options)
	keepRunsFlag(cmd.Flags(), &run.KeepRuns)
	run.log.register(cmd.Flags())
	return a.withServerFlag(cmd)[0]
}

// publishOnServer has a server publish a run, and does not wait for it.
func (a *app) publishOnServer(cmd *cobra.Command, args []string, run runFlags) error {
	if len(args) > 1 || cmd.Flags().Changed("after") || len(run.Outputs) > 0 {
		return invalid.Errorf("a server publishes with the job's own spider, outputs and command; give only the job's name")
	}
	return a.onJobs(func(ctx context.Context, b backend, args []string) error {
		status, err := b.Apply(ctx, args[0], jobs.Publish)
		if err != nil {
			return err
		}
		if frontier.State(status.State) == frontier.Finished {
			return a.print(clean(fmt.Sprintf("run %d of %s is published", status.Run, status.Name)))
		}
		return a.print(clean(fmt.Sprintf("the server is publishing run %d of %s", status.Run, status.Name)))
	})(cmd, args)
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
)

// steerCommands returns pause, resume and stop.
func (a *app) steerCommands() []*cobra.Command {
	steer := func(action jobs.Action, short string) *cobra.Command {
		return a.reports(&cobra.Command{
			Use:   string(action) + " JOB",
			Short: short,
			Args:  takes("JOB"),
			RunE: a.onJobs(func(ctx context.Context, svc backend, args []string) error {
				s, err := svc.Apply(ctx, args[0], action)
				if err != nil {
					return err
				}
				if a.json {
					return printJSON(a, s)
				}
				return a.print(s.Name + " is " + s.State)
			}),
		})
	}
	return []*cobra.Command{
		steer(jobs.Pause, "Have a running job start no more requests for now"),
		steer(jobs.Resume, "Let a paused job go on"),
		steer(jobs.Stop, "End a job's run for good, unpublished"),
	}
}

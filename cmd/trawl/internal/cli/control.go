package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
)

// controlCommands returns pause, resume and stop.
func (a *app) controlCommands() []*cobra.Command {
	command := func(action jobs.Action, short string) *cobra.Command {
		return a.withJSONFlag(&cobra.Command{
			Use:   string(action) + " JOB",
			Short: short,
			Args:  takes("JOB"),
			RunE: a.onJobs(func(ctx context.Context, b backend, args []string) error {
				s, err := b.Apply(ctx, args[0], action)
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
		command(jobs.Pause, "Have a running job start no more requests for now"),
		command(jobs.Resume, "Let a paused job go on"),
		command(jobs.Stop, "End a job's run for good, unpublished"),
	}
}

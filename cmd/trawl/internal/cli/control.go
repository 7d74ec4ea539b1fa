package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
)

// controlCommands returns pause, resume and stop.
func controlCommands(a *app) []*cobra.Command {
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
		command(jobs.Pause, "Pause a running job"),
		command(jobs.Resume, "Resume a paused job"),
		command(jobs.Stop, "Stop a job's run permanently, without publishing it"),
	}
}

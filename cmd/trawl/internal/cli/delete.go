package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func deleteCommand(a *app) *cobra.Command {
	return a.withJSONFlag(&cobra.Command{
		Use:   "delete JOB",
		Short: "Remove a job, its schedule and all its runs from the store; its outputs stay",
		Long: `Remove a job, its schedule and all its runs from the store. Its outputs stay.

A job from 'trawl serve SPIDER.yaml' stops running too. It comes back if that file
changes, or if a server is started with it again. With --server, a server that
has the file refuses to delete the job.`,
		Args: takes("JOB"),
		RunE: a.onJobs(func(ctx context.Context, b backend, args []string) error {
			if err := b.Delete(ctx, args[0]); err != nil {
				return err
			}
			if a.json {
				return printJSON(a, map[string]string{"name": args[0], "state": "deleted"})
			}
			return a.print(args[0] + " is deleted")
		}),
	})
}

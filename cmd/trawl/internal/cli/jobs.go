package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/engine"
)

func jobsCommand(a *app) *cobra.Command {
	return a.withJSONFlag(&cobra.Command{
		Use:   "jobs",
		Short: "List the jobs in the store",
		Args:  takes(),
		RunE: func(cmd *cobra.Command, args []string) error {
			all := []engine.Status{}
			err := a.onJobs(func(ctx context.Context, b backend, _ []string) (err error) {
				all, err = b.List(ctx)
				return err
			})(cmd, args)
			if err != nil && !errors.Is(err, connect.ErrNoStore) {
				return err
			}
			return a.printJobs(all)
		},
	})
}

func (a *app) printJobs(all []engine.Status) error {
	if a.json {
		return printJSON(a, all)
	}
	if len(all) == 0 {
		a.screen.printf("There are no jobs in %s.", clean(hidePassword(cmp.Or(a.server, a.store))))
		return nil
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "JOB\tSTATE\tRUN\tSTARTED\tDONE\tQUEUED\tFAILED\tITEMS")
	for _, j := range all {
		c := j.Counts
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%d\t%d\t%d\t%d\n", j.Name, j.State, j.Run, j.Started.Local().Format(time.DateTime), c.Done, c.Queued+c.Active, c.Failed, c.Items)
	}
	return table.Flush()
}

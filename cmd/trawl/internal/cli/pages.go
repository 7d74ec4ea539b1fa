package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/internal/frontier"
)

func pagesCommand(a *app) *cobra.Command {
	var state string
	cmd := a.withJSONFlag(&cobra.Command{
		Use:   "pages JOB",
		Short: "List a job's pages and their outcomes",
		Args:  takes("JOB"),
		RunE: a.onJobs(func(ctx context.Context, b backend, args []string) error {
			for cursor := ""; ; {
				pages, next, err := b.Pages(ctx, args[0], frontier.PageState(state), cursor, 2000)
				if err != nil {
					return err
				}
				if err := a.printPages(pages); err != nil {
					return err
				}
				if next == "" {
					return nil
				}
				cursor = next
			}
		}),
	})
	cmd.Flags().StringVar(&state, "state", "", "list only pages in the `STATE` queued, active, done, missing, failed or skipped")
	return cmd
}

func (a *app) printPages(pages []frontier.Page) error {
	if a.json {
		return printJSON(a, pages...)
	}
	lines := make([]string, len(pages))
	for i, p := range pages {
		status := "-"
		if p.Status != 0 {
			status = strconv.Itoa(p.Status)
		}
		lines[i] = fmt.Sprintf("%-7s %3s  %s", p.State, status, clean(p.URL))
		if why := describeOutcome(p); why != "" {
			lines[i] += "  (" + why + ")"
		}
	}
	return a.print(lines...)
}

// describeOutcome returns a page's reason with its detail, or where it led.
func describeOutcome(p frontier.Page) string {
	switch {
	case p.Reason != "" && p.Detail != "":
		return clean(p.Reason + ": " + p.Detail)
	case p.Reason == "" && p.Final != "":
		return clean("redirected to " + p.Final)
	}
	return clean(cmp.Or(p.Reason, p.Detail))
}

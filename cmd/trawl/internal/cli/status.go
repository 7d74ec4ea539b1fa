package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/lib/plural"
)

func statusCommand(a *app) *cobra.Command {
	return a.withJSONFlag(&cobra.Command{
		Use:   "status JOB",
		Short: "Show a job's status",
		Args:  takes("JOB"),
		RunE: a.onJobs(func(ctx context.Context, b backend, args []string) error {
			s, err := b.Status(ctx, args[0])
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a, s)
			}
			lines := []string{fmt.Sprintf("%s, run %d: %s", s.Name, s.Run, s.State)}
			label := "reason"
			for line := range strings.Lines(s.Reason) {
				lines = append(lines, fmt.Sprintf("  %-8s %s", label, clean(strings.TrimSuffix(line, "\n"))))
				label = ""
			}
			lines = append(lines, "  started  "+s.Started.Local().Format(time.DateTime))
			if !s.Ended.IsZero() {
				lines = append(lines, "  ended    "+s.Ended.Local().Format(time.DateTime))
			}
			lines = append(lines, fmt.Sprintf("  depth    %d", s.Depth))
			return a.print(slices.Concat(lines, describe(ctx, b, s), describeNodes(s))...)
		}),
	})
}

// describeNodes lists the processes that work on a run in a shared store.
func describeNodes(s engine.Status) (lines []string) {
	var width int
	for _, node := range s.Nodes {
		width = max(width, len(clean(node.Name)))
	}
	label, owned := "nodes", false
	for _, node := range s.Nodes {
		line := fmt.Sprintf("  %-8s %-*s %7s pages/s, %s, %s active", label, width, clean(node.Name), formatRate(node.Rate), plural.Of(node.Pages, "page"), number(node.Active))
		if node.Owner {
			line += "; it will publish"
			owned = true
		}
		if node.Trouble != "" {
			line += "; " + clean(node.Trouble)
		}
		lines = append(lines, line)
		label = ""
	}
	if len(s.Nodes) > 0 && !owned && s.Ended.IsZero() {
		lines = append(lines, "  The process that started the run has exited. Run the same command again to complete its outputs.")
	}
	return lines
}

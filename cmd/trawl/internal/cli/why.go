package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/internal/lib/plural"
)

func whyCommand(a *app) *cobra.Command {
	return a.withJSONFlag(&cobra.Command{
		Use:   "why JOB URL",
		Short: "Show what happened to a URL, and how the crawl reached it",
		Args:  takes("JOB", "URL"),
		RunE: a.onJobs(func(ctx context.Context, b backend, args []string) error {
			found, err := b.Explain(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a, found...)
			}
			var lines []string
			for _, e := range found {
				lines = append(lines, explanationLines(e)...)
			}
			return a.print(lines...)
		}),
	})
}

// copyKinds has the words that go before the URL of a dropped page's original.
var copyKinds = map[string]string{
	"canonical": "as a copy of its canonical page,",
	"exact":     "as an exact copy of",
	"near":      "as a near copy of",
	"list":      "as a list that repeats the pages it links to, such as",
}

func explanationLines(e jobs.Explanation) []string {
	lines := []string{fmt.Sprintf("%s is %s", clean(e.URL), e.State)}
	if e.CopyOf != "" {
		lines = append(lines, fmt.Sprintf("  dropped %s %s", copyKinds[e.CopyKind], clean(e.CopyOf)))
	}
	if e.Earlier {
		return append(lines, "  an earlier run read it, and the latest did not")
	}
	if why := describeOutcome(e.Page); why != "" {
		if flags := flagHints[e.Reason]; flags != "" {
			why += " (see " + flags + ")"
		}
		lines = append(lines, "  why     "+why)
	}
	if e.Status != 0 {
		lines = append(lines, fmt.Sprintf("  status  %d", e.Status))
	}
	if e.Attempts > 0 {
		lines = append(lines, "  after   "+plural.Of(e.Attempts, "failed attempt"))
	}
	lines = append(lines, fmt.Sprintf("  depth   %d", e.Depth))
	if len(e.Trail) == 0 {
		return append(lines, "  it is a start URL")
	}
	lines = append(lines, "  first reached through")
	for _, url := range e.Trail {
		lines = append(lines, "    "+clean(url))
	}
	return lines
}

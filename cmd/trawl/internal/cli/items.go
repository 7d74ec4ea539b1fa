package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/plural"
)

func itemsCommand(a *app) *cobra.Command {
	var outputs []string
	var onlyChanges, dropped bool
	cmd := a.withJSONFlag(&cobra.Command{
		Use:        "items JOB",
		SuggestFor: []string{"export"},
		Short:      "Print a job's items, or export them to an output",
		Args:       takes("JOB"),
		RunE: a.onJobs(func(ctx context.Context, b backend, args []string) error {
			if onlyChanges && dropped {
				return invalid.Errorf("--changes and --dropped cannot be combined")
			}
			s, err := b.Status(ctx, args[0])
			if err != nil {
				return err
			}
			if err := a.checkJobWrites(ctx, b, s, nil, "", outputs); err != nil {
				return err
			}
			if s.State != string(frontier.Finished) {
				a.screen.printf("warning: run %d of %s is %s, so some items may be missing", s.Run, s.Name, s.State)
			}
			var outcome error
			export := b.Export
			switch {
			case dropped:
				export = b.ExportDropped
			case onlyChanges:
				export = b.ExportChanges
			}
			if store, isLocal := b.(localBackend); isLocal {
				err := store.CheckWrites(ctx, args[0])
				if errors.Is(err, frontier.ErrLostWrites) {
					a.screen.printf("warning: %s, so some items are missing", frontier.LostWritesReason)
					outcome = exitStatus(exitIncomplete)
				} else if err != nil {
					return err
				}
			}
			if dropped && s.Collisions > frontier.MaxDropped {
				a.screen.printf("warning: %s were dropped, and the store may have only the first %s", plural.Of(s.Collisions, "item"), number(frontier.MaxDropped))
				outcome = exitStatus(exitIncomplete)
			}
			err = export(ctx, args[0], outputs, a.stdout, jobs.ExportEvents{
				Rejected: func(note frontier.Note) {
					a.screen.printf("rejected %s", clean(describeRejection(note)))
					outcome = exitStatus(exitIncomplete)
				},
				Retrying: func(output string, err error, wait time.Duration) {
					a.screen.printf("retrying the output %s in %s: %s", clean(output), formatDuration(wait), clean(err.Error()))
				},
				Done: func(out engine.Output) {
					if out.Name != "-" {
						a.screen.printf("%s to %s", plural.Of(out.Delivered, "item"), clean(describeOutput(out, s)))
					}
				},
			})
			if err != nil {
				return err
			}
			return outcome
		}),
	})
	outputFlag(cmd.Flags(), &outputs, "JSON Lines on standard output")
	cmd.Flags().BoolVar(&onlyChanges, "changes", false, "only the items that differ from the previous published run")
	cmd.Flags().BoolVar(&dropped, "dropped", false, "only the items that were dropped because a different item had their key")
	return cmd
}

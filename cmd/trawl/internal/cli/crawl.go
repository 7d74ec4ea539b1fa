package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
)

func crawlCommand(a *app) *cobra.Command {
	var spec jobspec.Spec
	var run runFlags
	var lists []string
	cmd := &cobra.Command{
		Use:   "crawl URL... | SPIDER.yaml",
		Short: "Start a crawl, or resume the job's unfinished run",
		Long: `Crawl from each URL, and output the status and title of every page.
With a spider, use its rules. Flags override its settings, and URLs are added to
its start URLs.

Items go to standard output, and messages to standard error. If the crawl is
interrupted or killed, run the same command again to resume.

Exit status: 0 published; 1 not published; 2 bad usage; 3 published, but
something is missing or --after failed; 130 or 143 interrupted.`,
		Example: `  trawl crawl example.com -o pages.jsonl
  trawl crawl localhost:8000 --delay 0 --per-host 16 --depth 3
  trawl crawl --urls list.csv --depth 0
  trawl crawl shops.yaml --var city=yunxi`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := readSource(args, &spec); err != nil {
				return err
			}
			if len(args) == 0 && len(lists) == 0 {
				return invalid.Errorf("give a URL to crawl, as in 'trawl crawl example.com'")
			}
			if len(run.Outputs) == 0 && spec.Loaded != nil && !run.DryRun() {
				var err error
				if run.Outputs, err = spec.Loaded.Outputs(); err != nil {
					return invalid.Input(err)
				}
			}
			for _, path := range lists {
				if abs, err := filepath.Abs(path); err == nil && path != "-" {
					spec.ListPaths = append(spec.ListPaths, abs)
				}
			}
			if err := a.checkCrawlWrites(&spec, lists, run); err != nil {
				return err
			}
			for _, path := range lists {
				list, err := jobspec.OpenStartList(cmd.Context(), path, os.Stdin)
				if err != nil {
					return err
				}
				defer list.Close()
				spec.Lists = append(spec.Lists, list)
				if spec.Loaded == nil {
					continue
				}
				if err := list.CheckColumns(spec.Loaded.Columns); err != nil {
					return err
				}
			}
			store, closeStore, err := a.openStore(&run)
			if err != nil {
				return err
			}
			err = a.runCrawl(cmd.Context(), store, run, func(ctx context.Context, opts jobspec.Options) (*runner.Crawl, error) {
				if err := spec.CheckJobName(ctx, store.Frontier()); err != nil {
					return nil, err
				}
				return runner.New(store).Start(ctx, spec, opts)
			})
			return errors.Join(err, closeStore())
		},
	}
	flags := cmd.Flags()
	outputFlag(flags, &run.Outputs, "the spider's, or JSON Lines on standard output")
	flags.StringVar(&spec.Name, "job", "", "the job's `NAME` (default: the spider's with its --var values, or derived from the URLs)")
	flags.BoolVar(&run.Restart, "restart", false, "discard the job's unfinished run and start a new one")
	flags.StringArrayVar(&lists, "urls", nil, "also start at each URL in `FILE`, a list or a CSV; - for standard input; repeatable")
	flags.BoolVar(&spec.Sitemaps, "sitemap", false, "also start at each URL in the start sites' sitemaps")
	sourceFlags(flags, &spec)
	contentFlags(flags, &spec)
	scopeFlags(flags, &spec)
	flags.StringSliceVar(&spec.Scope.DropParams, "drop-param", nil, "remove the query parameter `NAME`, such as sid or 'utm_*', from every URL; repeatable")
	limitFlags(flags, &spec.Limits)
	requestFlags(flags, &spec)
	nightlyFlags(flags, &run.Options)
	flags.StringVar(&run.Replay, "replay", "", "take pages from the archive in `DIR`, not the network; with --changes, only show what would change")
	run.register(flags)
	return cmd
}

package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/internal/limits/quantity"
)

// workerFlags are what every kind of worker takes.
type workerFlags struct {
	jobspec.Options
	concurrency int // zero if not given
	log         logFlags
}

// workerKind is one way in which a worker gets its work.
type workerKind interface {
	register(flags *pflag.FlagSet)
	// chosen reports whether the flags ask for this kind.
	chosen() bool
	// run works until ctx ends.
	run(ctx context.Context, w workerFlags) error
}

func workerCommand(a *app) *cobra.Command {
	var w workerFlags
	kinds := []workerKind{&stageWorker{app: a}, &storeWorker{app: a}} // the first that is chosen runs
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Work on crawls that other processes have started",
		Long: `Work on crawls that other processes have started, until Ctrl-C or SIGTERM.

With --store redis://..., the worker is a node of a cluster. It helps with every
job in that store, and needs no copy of their spiders. With -o, it also helps to
deliver the items of each job that has that database or stream for an output.

With --listen or --broker, it fetches and parses for the crawls that were given
--workers or --broker, and needs no store. With --listen and -o, it saves items.
Callers of --listen must send a token. Your own crawls on this machine find it
automatically. For other machines, set TRAWL_TOKEN on both sides.`,
		Example: `  trawl worker --store redis://host/0 --allow-env SHOP_PASSWORD
  trawl worker --store redis://host/0 -o postgres://db/shop
  trawl worker --listen :9000
  trawl worker --listen :9001 -o mongodb://db/shop
  trawl worker --broker amqp://host/ --stage fetch`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			i := slices.IndexFunc(kinds, workerKind.chosen)
			if i < 0 {
				return invalid.Errorf("give a source of work: --store redis://host/0, --listen ADDR or --broker URL")
			}
			logger, closeLog, err := w.log.open(a.screen)
			if err != nil {
				return err
			}
			defer closeLog()
			w.Logger = logger
			return kinds[i].run(cmd.Context(), w)
		},
	}
	flags := cmd.Flags()
	for _, kind := range kinds {
		kind.register(flags)
	}
	value(flags, "concurrency", "allow at most `N` requests in flight, for all jobs together (default 64)", quantity.AtLeast(1), func(n int) { w.concurrency = n })
	flags.StringArrayVarP(&w.Outputs, "output", "o", nil, "help to deliver the jobs that have the output `DEST`, repeatable; with --listen, save there the items that crawls send")
	allowEnvFlag(flags, &w.Options)
	archiveFlag(flags, &w.Options)
	networkFlags(flags, &w.Network)
	browserFlags(flags, &w.Browser)
	w.log.register(flags)
	return cmd
}

// storeWorker is a node of a cluster.
type storeWorker struct {
	app          *app
	lease        time.Duration
	programFiles []string
}

func (s *storeWorker) register(flags *pflag.FlagSet) {
	leaseFlag(flags, &s.lease, "each job's own")
	flags.StringArrayVar(&s.programFiles, "allow-programs", nil, "in a cluster, run the parser programs of this copy of a job's `SPIDER.yaml`; repeatable")
}

func (s *storeWorker) chosen() bool { return strings.Contains(s.app.store, "://") }

func (s *storeWorker) run(ctx context.Context, w workerFlags) error {
	for _, path := range s.programFiles {
		if _, err := os.Stat(path); err != nil {
			return invalid.Errorf("--allow-programs: %w", err)
		}
	}
	w.ProgramFiles = s.programFiles
	store, err := jobs.Open(s.app.store, false)
	if err != nil {
		return err
	}
	w.Lease = s.lease
	return errors.Join(runner.New(store).Work(ctx, w.concurrency, w.Options), store.Close())
}

func leaseFlag(flags *pflag.FlagSet, lease *time.Duration, otherwise string) {
	value(flags, "lease", "in a cluster, reassign a dead node's work after the time `D` (default "+otherwise+")", quantity.PositiveDuration, func(d time.Duration) { *lease = d })
}

// allowEnvFlag is for a process that runs other people's spiders, which may read
// only the secrets that it is told to give them.
func allowEnvFlag(flags *pflag.FlagSet, opts *jobspec.Options) {
	var allowed []string
	flags.Func("allow-env", "let spiders read the environment variable `NAME`; repeatable", func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			name = strings.TrimSpace(name)
			if name == "" || strings.Contains(name, "=") {
				return errors.New("give the variable's name alone")
			}
			allowed = append(allowed, name)
		}
		return nil
	})
	opts.Getenv = func(name string) (string, bool) {
		if !slices.Contains(allowed, name) {
			return "", false
		}
		return os.LookupEnv(name)
	}
}

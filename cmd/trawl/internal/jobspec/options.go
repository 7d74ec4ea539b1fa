package jobspec

import (
	"cmp"
	"io"
	"log/slog"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/tempstore"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/fetch/browser"
	"github.com/trawl/trawl/internal/lib/setting"
	"github.com/trawl/trawl/remote"
)

// Options are the settings of the process that crawls. They are not stored with the run.
type Options struct {
	Outputs []string // destinations; if there are none, Stdout is used if it is set
	Stdout  io.Writer
	Network fetch.Config
	Browser browser.Config
	Logger  *slog.Logger
	// Getenv reads a spider's secrets. If it is nil, there are none.
	Getenv   func(name string) (string, bool)
	Restart  bool
	Continue bool
	// Retry reopens the latest run for its failed pages. It is also the only way to
	// continue a run with changed parsers.
	Retry    bool
	KeepRuns int
	Lease    time.Duration
	Trim     bool
	// Remote, if set, makes workers fetch and parse. The caller closes it.
	Remote *remote.Client
	// Pool, if set, is shared with the process's other jobs.
	Pool *engine.Pool
	// SharedLimits, if set, also apply to the requests of a trial, a sample or a repair.
	SharedLimits *tempstore.Limits

	// ProgramFiles are the spiders whose programs a node may run for other processes' jobs.
	ProgramFiles []string

	Overrides
	// AfterOutput, if set, receives a copy of the after command's output.
	AfterOutput io.Writer
	// DueCommand is recorded as due, but not run, if After is not set.
	DueCommand string
	// History holds the job's earlier runs when the run itself is in a temporary store.
	History *trawl.Store
}

// Log returns the logger, or one that discards everything.
func (o Options) Log() *slog.Logger { return cmp.Or(o.Logger, slog.New(slog.DiscardHandler)) }

// RecordedCommand returns the command that becomes due when the run is published.
func (o Options) RecordedCommand() string { return setting.Or(o.After, o.DueCommand) }

// Overrides take precedence over the spec and the spider file, where they are set.
type Overrides struct {
	Incremental, Changes, Hold *bool
	Dedupe, Accumulate         *bool
	Archive                    *string
	After                      *string // a shell command to run once the run is published
	Replay                     string
}

// DryRun reports whether the run only shows what would change. Such a run belongs
// in a temporary store, with the real store as Options.History.
func (o Overrides) DryRun() bool { return o.Replay != "" && setting.Or(o.Changes, false) }

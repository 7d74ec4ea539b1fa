package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/fetch"
)

const (
	defaultServerConcurrency = 256
	defaultJobConcurrency    = 64
)

// Config holds the operator's settings for all the jobs of a server.
type Config struct {
	// Options apply to every job, except for their outputs.
	Options jobspec.Options
	// Outputs are the destinations that submitted jobs may ask for, by name. In
	// one, {job} stands for the job's name.
	Outputs map[string]string
	// AllowPrivate lets submitted jobs reach private addresses.
	AllowPrivate bool
	// Concurrency is the most requests in flight for all jobs together. If it is
	// zero they have 256, of which one job may have 64.
	Concurrency int
	// Meter, if set, receives the jobs' progress.
	Meter Meter

	// Files are the operator's own spiders, which are not confined.
	Files []string
	// Protected are the files that no job's output may replace.
	Protected []jobspec.ProtectedFile
	// NoScheduledRuns leaves the scheduled runs to the store's other servers.
	NoScheduledRuns bool
	// Now is the schedules' clock: time.Now if nil.
	Now func() time.Time
}

// check reports configuration errors at startup, so that they do not fail a client's request later.
func (cfg Config) check(ctx context.Context) error {
	var opened connect.Closers
	defer opened.CloseAll()
	client, err := fetch.New(cfg.Options.Network)
	if err != nil {
		return invalid.Input(err)
	}
	opened = append(opened, client)
	for name, destination := range cfg.Outputs {
		if strings.Contains(destination, "://") && strings.Contains(destination, "{job}") {
			continue // opening it might create a table or a topic
		}
		// An output that is unreachable now may be back when a job needs it.
		_, err := connect.Sinks(ctx, []string{strings.ReplaceAll(destination, "{job}", "job")}, nil, &opened)
		if errors.Is(err, engine.ErrInvalid) {
			return fmt.Errorf("--output %s: %w", name, err)
		} else if err != nil {
			cfg.Options.Log().Warn("the output cannot be opened now", slog.String("name", name), slog.Any("error", err))
		}
	}
	return nil
}

// Meter counts the work of a server's jobs.
type Meter interface {
	// Progressed is given a run's counts at two times.
	Progressed(before, after engine.Counts)
	// Ended is given the state in which a run ended or was halted.
	Ended(state string)
}

// Package supervisor runs many jobs at once for a server.
//
// The store alone records what each job should be doing. So any supervisor on that
// store can resume the jobs, for example after a kill.
package supervisor

import (
	"cmp"
	"context"
	"errors"

	"github.com/trawl/trawl/cmd/trawl/internal/authoring"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/openfiles"
)

// ErrClosing reports that the server is shutting down.
var ErrClosing = errors.New("the server is shutting down")

// Supervisor connects the parts that run a server's jobs, and starts and stops them.
type Supervisor struct {
	Control   *Control
	Reports   *Reports
	Results   *jobs.Results
	Schedules *Schedules
	Spiders   *Spiders
	Authoring *authoring.Service

	store *jobs.Store
	tasks *taskGroup
}

// Start resumes the store's served runs and runs its schedules, until Close.
func Start(ctx context.Context, store *jobs.Store, cfg Config) (*Supervisor, error) {
	if err := cfg.check(ctx); err != nil {
		return nil, err
	}
	log := cfg.Options.Log()
	total := cmp.Or(cfg.Concurrency, defaultServerConcurrency)
	cfg.Options.Pool = engine.NewPool(total)
	if allowed := cfg.Options.Pool.Concurrency(); allowed < total {
		openfiles.WarnLowered(log, total, allowed)
	}
	cfg.Concurrency = cmp.Or(cfg.Concurrency, defaultJobConcurrency)

	tasks := newTaskGroup()
	policy := &policy{cfg}
	files := &spiderFiles{cfg: cfg, store: store, policy: policy, jobOf: map[string]string{}}
	runs := &launcher{
		cfg: cfg, log: log, store: store, runner: runner.New(store), tasks: tasks, policy: policy, files: files,
		active: map[string]*activeRun{}, backoffs: map[string]restartBackoff{},
	}
	due := &dueCommands{opts: cfg.Options, runner: runs.runner, tasks: tasks, files: files, runs: runs}
	reports := &Reports{store: store, tasks: tasks, policy: policy, files: files, runs: runs}
	schedules := &Schedules{store: store, tasks: tasks, files: files}
	control := &Control{store: store, tasks: tasks, policy: policy, files: files, runs: runs, due: due, reports: reports, schedules: schedules}
	s := &Supervisor{Control: control, Reports: reports, Results: jobs.NewResults(store), Schedules: schedules, store: store, tasks: tasks}
	s.Spiders = &Spiders{store: store, tasks: tasks, policy: policy, files: files, runs: runs, schedules: schedules}
	s.Authoring = authoring.New(authoring.Config{Options: cfg.Options, Accept: policy.accept, Jobs: s.Spiders, Store: store.Frontier()})

	err := schedules.open(ctx, cfg, control.startScheduled)
	if err == nil {
		err = control.createFileJobs(ctx, cfg.Files)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	poller := &poller{log: log, store: store, tasks: tasks, runs: runs, due: due}
	tasks.wg.Go(poller.run)
	tasks.wg.Go(func() { schedules.scheduler.Run(tasks.ctx) })
	return s, nil
}

// Close interrupts the jobs and waits for them. The next supervisor resumes them.
// The store stays open.
func (s *Supervisor) Close() { s.tasks.close() }

// Healthy returns an error if the supervisor is closing or cannot read its store.
func (s *Supervisor) Healthy(ctx context.Context) error {
	_, err := s.store.Frontier().Runs(ctx, "-") // no job has this name
	if !errors.Is(err, frontier.ErrNoJob) {
		return err
	}
	return context.Cause(s.tasks.ctx)
}

package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/limits/openfiles"
)

// launcher starts runs in this process and tracks the active ones. To call launch,
// relaunch, newRun or resume, the caller must hold the job's lock.
type launcher struct {
	cfg    Config
	log    *slog.Logger
	store  *jobs.Store
	runner *runner.Runner
	tasks  *taskGroup
	policy *policy
	files  *spiderFiles

	mu       sync.Mutex
	active   map[string]*activeRun
	backoffs map[string]restartBackoff
}

// restartBackoff delays the next attempt to resume a job that keeps failing.
type restartBackoff struct {
	failures int // consecutive
	until    time.Time
}

// launchMode says what is done with a run.
type launchMode int

const (
	continueRun launchMode = iota
	retryRun               // reopen it for its failed pages
	publishRun             // accept it although it failed the quality gate
)

// activeRun returns the job's run in this process, or nil.
func (l *launcher) activeRun(job string) *activeRun {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.active[job]
}

// canResume reports whether a job is neither active here nor in backoff.
func (l *launcher) canResume(job string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.active[job] == nil && !time.Now().Before(l.backoffs[job].until)
}

// backOff delays the next attempt to resume a job, by up to five minutes.
func (l *launcher) backOff(job string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	failures := l.backoffs[job].failures + 1
	l.backoffs[job] = restartBackoff{failures, time.Now().Add(8 * backoff.After(failures))}
}

func (l *launcher) resetBackoff(job string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.backoffs, job)
}

// wait waits for the job's active run, if it has one. That run must be ending.
func (l *launcher) wait(job string) error {
	active := l.activeRun(job)
	if active == nil {
		return nil
	}
	return active.wait(l.tasks.ctx)
}

// newRun adds a run to a job that has no unfinished run. It deletes the run again if
// it cannot be started.
func (l *launcher) newRun(ctx context.Context, served *jobspec.Served, start bool) error {
	spider, err := l.policy.newSpider(served)
	if err != nil {
		return err
	}
	if err := l.wait(served.Spec.Name); err != nil {
		return err
	}
	if err := engine.Create(ctx, spider, l.store.Handle()); err != nil {
		return err
	}
	storeCtx := context.WithoutCancel(ctx)
	run, err := frontier.Latest(storeCtx, l.store.Frontier(), served.Spec.Name)
	if err != nil {
		return err
	}
	err = served.Save(storeCtx, run)
	if err == nil && start {
		err = l.launch(ctx, run, served, continueRun)
	}
	if err == nil || jobs.IsLostRace(err) {
		return nil
	}
	return errors.Join(err, run.Delete(storeCtx))
}

// relaunch is launch with new settings. It restores the old ones if it fails.
func (l *launcher) relaunch(ctx context.Context, snap jobs.Snapshot, served *jobspec.Served, mode launchMode) error {
	if err := served.Save(ctx, snap.Run); err != nil {
		return err
	}
	if err := l.launch(ctx, snap.Run, served, mode); err != nil {
		return errors.Join(err, snap.Served.Save(context.WithoutCancel(ctx), snap.Run))
	}
	return nil
}

// lockAndResume is resume for a caller that does not hold the job's lock.
func (l *launcher) lockAndResume(job string) {
	// After an error, the poller tries again.
	_ = l.tasks.withLock(l.tasks.ctx, job, func(ctx context.Context) error { return l.resume(ctx, job) })
}

// resume launches a served run that should be running and has no owner. If the launch
// fails, the error is stored as the run's reason.
func (l *launcher) resume(ctx context.Context, job string) error {
	snap, err := l.store.Snapshot(ctx, job)
	if err != nil {
		return err
	}
	if snap.Served == nil || snap.State != frontier.Running || snap.Owned {
		return nil
	}
	err = l.launch(ctx, snap.Run, snap.Served, continueRun)
	if err == nil || jobs.IsLostRace(err) || ctx.Err() != nil {
		return nil
	}
	l.log.Error("the job cannot be resumed", slog.String("job", job), slog.Any("error", err))
	l.backOff(job)
	_, err = snap.Run.Move(ctx, []frontier.State{frontier.Running}, frontier.Running, err.Error())
	return err
}

// launch starts a job's latest run in this process.
func (l *launcher) launch(ctx context.Context, run frontier.Run, served *jobspec.Served, mode launchMode) error {
	job := served.Spec.Name
	if err := l.wait(job); err != nil {
		return err
	}
	l.mu.Lock()
	running := len(l.active)
	l.mu.Unlock()
	if err := checkOpenFiles(running); err != nil {
		return err
	}
	before, err := l.store.Status(ctx, job)
	if err != nil {
		return err
	}
	journal, err := openJournal(ctx, run)
	if err != nil {
		return err
	}
	serverLog := l.log.With(slog.String("job", job), slog.Int("run", before.Run))
	active := &activeRun{
		run: run, served: served, journal: journal, meter: l.cfg.Meter, counted: before.Counts,
		log: slog.New(slog.NewMultiHandler(journal.handler(), serverLog.Handler())), serverLog: serverLog,
		commandStarted: make(chan struct{}), done: make(chan struct{}),
	}
	if mode == retryRun {
		active.counted.Failed = 0
	}
	ctx, active.interrupt = context.WithCancelCause(ctx)
	active.crawl, err = l.startCrawl(ctx, served, mode, active.log)
	if err != nil {
		active.interrupt(err)
		return err
	}
	if before.State == string(frontier.Created) {
		active.log.Info("started")
	}
	journal.sample(time.Now(), active.counted)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.active[job] = active
	l.tasks.wg.Go(func() { l.track(job, active) })
	return nil
}

// startCrawl applies the server's settings to a job and passes it to the runner.
func (l *launcher) startCrawl(ctx context.Context, served *jobspec.Served, mode launchMode, log *slog.Logger) (_ *runner.Crawl, err error) {
	spec := served.Spec
	opts := l.cfg.Options
	opts.Logger = log
	opts.Continue = mode != retryRun
	opts.Retry = mode == retryRun || served.ParsersChanged
	if spec.Submitted {
		spec.PublicOnly = spec.PublicOnly || !l.cfg.AllowPrivate
		opts.Outputs, err = l.policy.destinations(served)
	} else {
		opts.Outputs, err = l.files.attach(&spec)
	}
	if err != nil {
		return nil, err
	}
	spider, err := l.policy.newSpider(served)
	if err != nil {
		return nil, err
	}
	spec.Limits.Concurrency = spider.Limits.Concurrency
	if mode == publishRun {
		return l.runner.PublishSpec(ctx, spec, opts)
	}
	return l.runner.Start(ctx, spec, opts)
}

// track monitors an active run until it ends, and then releases it.
func (l *launcher) track(job string, active *activeRun) {
	halted, err := active.monitor(context.WithoutCancel(l.tasks.ctx))
	if halted {
		l.backOff(job)
	} else {
		l.resetBackoff(job)
	}
	l.mu.Lock()
	if l.active[job] == active {
		delete(l.active, job)
	}
	l.mu.Unlock()
	close(active.done)
	if errors.Is(err, errNewLimits) {
		l.lockAndResume(job)
	}
}

// checkOpenFiles refuses another job if the locks and outputs of so many could
// leave no descriptors for requests. No job would then ever end.
func checkOpenFiles(running int) error {
	limit := openfiles.Limit()
	if running < limit/4 && openfiles.Check() == nil {
		return nil
	}
	return &jobs.ConflictError{Text: fmt.Sprintf("%d jobs are running, and a limit of %d open files does not allow another; wait for one to end, or %s", running, limit, openfiles.Advice)}
}

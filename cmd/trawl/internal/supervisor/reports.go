package supervisor

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/trend"
)

// watchInterval is how often a watched job is polled.
const watchInterval = 250 * time.Millisecond

// Reports reads the status, log and progress of a server's jobs.
type Reports struct {
	store  *jobs.Store
	tasks  *taskGroup
	policy *policy
	files  *spiderFiles
	runs   *launcher
}

// Status returns a job's status, with live details if this process runs the job.
func (r *Reports) Status(ctx context.Context, job string) (engine.Status, error) {
	if active := r.runs.activeRun(job); active != nil {
		status, err := active.crawl.Status(ctx)
		state := frontier.State(status.State)
		if err == nil && (state == frontier.Running || state == frontier.Paused) {
			return status, nil
		}
	}
	status, err := r.store.ServerStatus(ctx, job)
	if errors.Is(err, frontier.ErrNoJob) && r.files.pathOf(job) != "" { // startFile may be replacing its only run
		err = r.tasks.withLock(ctx, job, func(ctx context.Context) (err error) {
			status, err = r.store.ServerStatus(ctx, job)
			return err
		})
	}
	return status, err
}

// List returns the status of each job.
func (r *Reports) List(ctx context.Context) ([]engine.Status, error) {
	return r.store.ListWith(ctx, r.Status)
}

// Details describes a job beyond its status.
type Details struct {
	// Origin is "api", "file" for a spider that the operator gave, or "command".
	Origin string `json:"origin"`
	// File is the spider's file, if this server was given it.
	File string `json:"file,omitempty"`
	// HasSpider says that a server runs the job from a spider, and not from bare URLs.
	HasSpider bool `json:"has_spider"`
	// Actions are those that would change the job now.
	Actions []jobs.Action `json:"actions"`
	// Limits are those that are set. They are unknown for a job that a command started.
	Limits   jobspec.Limits `json:"limits"`
	FirstURL string         `json:"first_url,omitempty"`
	Fields   []trend.Fill   `json:"fields"`
	Progress []Sample       `json:"progress"`
}

// Details describes a job's latest run.
func (r *Reports) Details(ctx context.Context, job string) (Details, error) {
	snap, err := r.store.Snapshot(ctx, job)
	if err != nil {
		return Details{}, err
	}
	d := Details{Origin: "command", Actions: snap.Actions(), Limits: jobspec.Limits{}, Fields: trend.Fills(snap.Counters)}
	d.File = r.files.pathOf(job)
	if d.File != "" {
		d.Actions = slices.DeleteFunc(d.Actions, func(action jobs.Action) bool { return action == jobs.Delete })
	}
	if snap.Served != nil {
		d.Origin = "file"
		d.HasSpider = snap.Served.Spec.Spider != ""
		if snap.Served.Spec.Submitted {
			d.Origin = "api"
		}
		d.Limits = jobspec.LimitsOf(snap.Served.Spec.Limits)
		if spider, err := r.policy.newSpider(snap.Served); err == nil { // if not, the job says why when it is started
			d.Limits = jobspec.LimitsOf(spider.Limits)
		}
	}
	first, _, err := snap.Run.Pages(ctx, "", "", 1)
	if err != nil {
		return d, err
	}
	if len(first) > 0 {
		d.FirstURL = first[0].URL
	}
	j, err := r.journalOf(ctx, snap.Run, job, true)
	if err == nil {
		_, d.Progress = j.read()
	}
	return d, err
}

// Trend returns the figures of a job's latest runs, including those that have left the store.
func (r *Reports) Trend(ctx context.Context, job string) ([]trend.Point, error) {
	return trend.Read(ctx, r.store.Frontier(), job)
}

// Log returns the log of one of a job's runs, or of the latest for 0.
func (r *Reports) Log(ctx context.Context, job string, number int) ([]LogLine, error) {
	run, _, err := r.store.Run(ctx, job, number)
	if err != nil {
		return nil, err
	}
	j, err := r.journalOf(ctx, run, job, number == 0)
	if err != nil {
		return nil, err
	}
	lines, _ := j.read()
	return lines, nil
}

// journalOf prefers the journal in memory, which is ahead of the store's.
func (r *Reports) journalOf(ctx context.Context, run frontier.Run, job string, latest bool) (*journal, error) {
	if active := r.runs.activeRun(job); active != nil && latest {
		return active.journal, nil
	}
	return openJournal(ctx, run)
}

// Runs returns the status of each run that the store has of a job, the latest first.
func (r *Reports) Runs(ctx context.Context, job string) ([]engine.Status, error) {
	all, err := engine.History(ctx, r.store.Handle(), job)
	if err != nil {
		return nil, err
	}
	latest, err := r.Status(ctx, job)
	if latest.Run == all[0].Run {
		all[0] = latest
	}
	return all, err
}

// Watch yields a job's status now and whenever it changes, until its run has
// ended. It stops after an error. If ctx or until ends first, the error is
// that context's cause.
func (r *Reports) Watch(ctx, until context.Context, job string) iter.Seq2[engine.Status, error] {
	return func(yield func(engine.Status, error) bool) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(until, func() { cancel(context.Cause(until)) })()
		var last engine.Status
		for !frontier.State(last.State).Final() {
			var err error
			if last.Run > 0 {
				err = backoff.Sleep(ctx, watchInterval)
			}
			var now engine.Status
			if err == nil {
				now, err = r.Status(ctx, job)
			}
			if err != nil {
				yield(now, err)
				return
			}
			if !reflect.DeepEqual(now, last) && !yield(now, nil) {
				return
			}
			last = now
		}
	}
}

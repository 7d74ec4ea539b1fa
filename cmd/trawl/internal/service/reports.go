package service

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
)

// watchEvery is how often a watched job is looked at.
const watchEvery = 250 * time.Millisecond

// ErrNotFound reports that a job has no such run or page.
var ErrNotFound = errors.New("not found")

type notFound struct{ error }

func (notFound) Unwrap() error { return ErrNotFound }

// Details is what there is to say of a job besides its status.
type Details struct {
	// Origin is "api", "file" for a spider that the operator gave, or "command".
	Origin string `json:"origin"`
	// Actions are those that would change the job now.
	Actions []Action `json:"actions"`
	// Limits are those that are set. Of a command's job, none are known.
	Limits   Limits   `json:"limits"`
	FirstURL string   `json:"first_url,omitempty"`
	Fields   []Fill   `json:"fields"`
	Progress []Sample `json:"progress"`
}

// Fill is how often a spider's field had a value.
type Fill struct {
	Name   string `json:"name"` // "type.field"
	Filled int64  `json:"filled"`
	Tried  int64  `json:"tried"`
}

// Details describes a job's latest run.
func (s *Supervisor) Details(ctx context.Context, job string) (Details, error) {
	at, err := s.standing(ctx, job)
	if err != nil {
		return Details{}, err
	}
	d := Details{Origin: "command", Actions: at.actions(), Limits: Limits{}, Fields: fills(at.Counters)}
	if at.terms != nil {
		if d.Origin = "file"; at.terms.Recipe.Submitted {
			d.Origin = "api"
		}
		d.Limits = LimitsOf(at.terms.Recipe.Limits)
		if spider, err := s.spiderOf(at.terms); err == nil { // if not, the job says why when it is started
			d.Limits = LimitsOf(spider.Limits)
		}
	}
	first, _, err := at.run.Pages(ctx, "", "", 1)
	if err != nil {
		return d, err
	}
	if len(first) > 0 {
		d.FirstURL = first[0].URL
	}
	j, err := s.journalOf(ctx, at.run, job, true)
	if err == nil {
		_, d.Progress = j.read()
	}
	return d, err
}

func fills(counters map[string]int64) []Fill {
	all := []Fill{}
	for _, rate := range coverage.Fields(counters) {
		all = append(all, Fill{rate.Name, rate.Hits, rate.Tries})
	}
	return all
}

// Log returns the log of one of a job's runs, or of the latest for 0.
func (s *Supervisor) Log(ctx context.Context, job string, number int) ([]LogLine, error) {
	run, _, err := s.numbered(ctx, job, number)
	if err != nil {
		return nil, err
	}
	j, err := s.journalOf(ctx, run, job, number == 0)
	if err != nil {
		return nil, err
	}
	lines, _ := j.read()
	return lines, nil
}

// journalOf prefers the journal in memory, which is ahead of the store's.
func (s *Supervisor) journalOf(ctx context.Context, run frontier.Run, job string, latest bool) (*journal, error) {
	if sh := s.shiftOf(job); sh != nil && latest {
		return sh.journal, nil
	}
	return openJournal(ctx, run)
}

// numbered returns one of a job's runs, or the latest for 0.
func (s *Service) numbered(ctx context.Context, job string, number int) (frontier.Run, frontier.Info, error) {
	if number < 0 {
		return nil, frontier.Info{}, InvalidField("run", "give a whole number, 1 or more")
	}
	runs, err := s.store.Runs(ctx, job)
	if err != nil {
		return nil, frontier.Info{}, err
	}
	for _, run := range runs {
		if info, err := run.Info(ctx); err != nil || number == 0 || info.Number == number {
			return run, info, err
		}
	}
	return nil, frontier.Info{}, notFound{fmt.Errorf("run %d of %s is not in the store", number, job)}
}

// Runs returns the status of each run that the store has of a job, the latest first.
func (s *Supervisor) Runs(ctx context.Context, job string) ([]engine.Status, error) {
	all, err := engine.History(ctx, s.handle, job)
	if err != nil {
		return nil, err
	}
	latest, err := s.Status(ctx, job)
	if latest.Run == all[0].Run {
		all[0] = latest
	}
	return all, err
}

// Watch yields a job's status now and whenever it changes, until its run has
// ended. It ends after an error, which is the cause of ctx or of until if one
// of them ends first.
func (s *Supervisor) Watch(ctx, until context.Context, job string) iter.Seq2[engine.Status, error] {
	return func(yield func(engine.Status, error) bool) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(until, func() { cancel(context.Cause(until)) })()
		var last engine.Status
		for !frontier.State(last.State).Final() {
			var err error
			if last.Run > 0 {
				err = backoff.Sleep(ctx, watchEvery)
			}
			var now engine.Status
			if err == nil {
				now, err = s.Status(ctx, job)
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

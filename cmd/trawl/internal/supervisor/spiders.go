package supervisor

import (
	"cmp"
	"context"
	"os"
	"reflect"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/spidertext"
	"github.com/trawl/trawl/internal/frontier"
)

// Spiders reads and edits the spiders of a server's jobs.
type Spiders struct {
	store     *jobs.Store
	tasks     *taskGroup
	policy    *policy
	files     *spiderFiles
	runs      *launcher
	schedules *Schedules
}

// JobSpider is the spider that a job's next run will use.
type JobSpider struct {
	// Spider is its text, or "" for a job of bare URLs. Unless it is Editable, it is shown
	// without its outputs and credentials.
	Spider string `json:"spider"`
	// Editable says that it was submitted to a server.
	Editable bool `json:"editable"`
	// Edited says that the job's latest run has an earlier version.
	Edited bool `json:"edited,omitempty"`
}

// SpiderEdit is a new text for a job's spider.
type SpiderEdit struct {
	Spider string `json:"spider"`
}

// SpiderDiff is a change to a spider.
type SpiderDiff struct {
	Diff string `json:"diff"` // in the unified format
}

// Get returns a job's spider.
func (s *Spiders) Get(ctx context.Context, job string) (JobSpider, error) {
	snap, err := s.store.Snapshot(ctx, job)
	if err != nil {
		return JobSpider{}, err
	}
	if served := snap.Served; served != nil && served.Spec.Submitted {
		text := served.ForNextRun().Spec.Spider
		return JobSpider{Spider: text, Editable: text != "", Edited: served.NextSpider != ""}, nil
	}
	content, err := s.operatorsSpider(ctx, job)
	if err != nil {
		return JobSpider{}, err
	}
	text, err := spidertext.Redact(content)
	return JobSpider{Spider: text}, err
}

// Diff returns the change to make in a job's spider file, for an edit of what Get returns.
func (s *Spiders) Diff(ctx context.Context, job string, edit SpiderEdit) (SpiderDiff, error) {
	shown, err := s.Get(ctx, job)
	if err != nil {
		return SpiderDiff{}, err
	}
	diff, err := spidertext.Diff(cmp.Or(s.files.pathOf(job), job+".yaml"), shown.Spider, edit.Spider)
	return SpiderDiff{diff}, err
}

// operatorsSpider returns a job's file or, if there is no valid one, the spider that is stored
// with its runs.
func (s *Spiders) operatorsSpider(ctx context.Context, job string) ([]byte, error) {
	if path := s.files.pathOf(job); path != "" {
		if _, err := jobspec.ReadSource(path, nil); err == nil {
			return os.ReadFile(path)
		}
	}
	spec, err := jobspec.Latest(ctx, s.store.Frontier(), job)
	if spec == nil {
		return nil, err
	}
	return []byte(spec.Spider), nil
}

// Set replaces the spider of a submitted job, from its next run or retry. It starts no run.
func (s *Spiders) Set(ctx context.Context, job string, edit SpiderEdit) (JobSpider, error) {
	err := s.tasks.withLock(ctx, job, func(ctx context.Context) error {
		snap, err := s.store.Snapshot(ctx, job)
		if err != nil {
			return err
		}
		edited, err := s.policy.edit(ctx, snap, edit.Spider)
		if err != nil {
			return err
		}
		if err := s.save(ctx, snap, edited); err != nil {
			return err
		}
		before, after := snap.Served.ForNextRun(), edited.ForNextRun()
		if reflect.DeepEqual(before.Schedule(), after.Schedule()) {
			return nil // one that was set beside the spider stays
		}
		return s.schedules.setFromSpider(ctx, after, before)
	})
	if err != nil {
		return JobSpider{}, err
	}
	return s.Get(ctx, job)
}

// save stores edited settings. A run that has not started is replaced, since it has
// recorded its spider's identity.
func (s *Spiders) save(ctx context.Context, snap jobs.Snapshot, edited *jobspec.Served) error {
	if snap.State != frontier.Created || snap.Owned {
		return edited.Save(ctx, snap.Run)
	}
	if err := snap.Run.Delete(ctx); err != nil {
		return err
	}
	return s.runs.newRun(ctx, edited.ForNextRun(), false)
}

// Spec returns the settings that a job's next run would have on this server.
func (s *Spiders) Spec(ctx context.Context, job string) (*jobspec.Spec, error) {
	snap, err := s.store.Snapshot(ctx, job)
	if err != nil {
		return nil, err
	}
	served := snap.Served
	switch path := s.files.pathOf(job); {
	case path != "":
		served, err = s.files.load(ctx, path)
		if err != nil {
			return nil, err
		}
		served.InheritLimits(snap.Served)
	case served == nil:
		return nil, snap.NotServedError()
	case !served.Spec.Submitted:
		return nil, errNoFile(job)
	default:
		served = served.ForNextRun()
		served.Spec.PublicOnly = served.Spec.PublicOnly || !s.policy.cfg.AllowPrivate
	}
	if served.Spec.Spider == "" {
		return nil, errNoSpider(job)
	}
	return &served.Spec, nil
}

func errNoSpider(job string) error {
	return invalid.Fieldf("spider", "%s crawls bare URLs, so it has no spider", job)
}

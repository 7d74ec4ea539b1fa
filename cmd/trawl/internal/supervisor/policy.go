package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/engine"
)

// maxSubmittedBody is the highest max_body of a submitted job, because all of a
// server's jobs share its memory.
const maxSubmittedBody = 256 << 20

// Offer is what a server allows the jobs that are submitted to it.
type Offer struct {
	Outputs      []string `json:"outputs"`
	AllowPrivate bool     `json:"allow_private"`
	Concurrency  int      `json:"concurrency"`
}

// policy checks jobs against what the operator allows.
type policy struct{ cfg Config }

// outputNames returns a sorted list that is never nil.
func (p *policy) outputNames() []string {
	names := slices.AppendSeq([]string{}, maps.Keys(p.cfg.Outputs))
	slices.Sort(names)
	return names
}

// accept validates a submission and converts it, with the job's name filled in.
func (p *policy) accept(ctx context.Context, sub jobspec.Submission) (*jobspec.Served, error) {
	served, err := sub.Served(p.cfg.AllowPrivate)
	if err != nil {
		return nil, err
	}
	if _, err := p.destinations(served); err != nil {
		return nil, err
	}
	if err := p.checkConcurrency(sub.Limits, served); err != nil {
		return nil, err
	}
	field := "urls"
	if sub.Spider != "" {
		field = "spider"
	}
	served.Spec.Name, err = p.validate(ctx, served)
	return served, invalid.DefaultField(field, err)
}

// checkConcurrency refuses a request for more concurrency than the server allows. A value
// in a spider is lowered instead, since the spider may also be run elsewhere.
func (p *policy) checkConcurrency(given jobspec.Limits, served *jobspec.Served) error {
	if given["concurrency"] != nil && served.Spec.Limits.Concurrency > p.cfg.Concurrency {
		return invalid.Fieldf("limits.concurrency", "this server allows a job at most %d; its operator can raise that with --concurrency", p.cfg.Concurrency)
	}
	return nil
}

// validate checks a job's spider and returns the job's name.
func (p *policy) validate(ctx context.Context, served *jobspec.Served) (job string, err error) {
	spider, err := p.newSpider(served)
	if err != nil {
		return "", err
	}
	job, err = engine.Check(ctx, spider)
	if err == nil && served.Spec.Submitted && spider.Limits.MaxBody > maxSubmittedBody {
		return "", invalid.Fieldf("limits.max_body", "a server allows at most %d MiB", maxSubmittedBody>>20)
	}
	return job, err
}

// newSpider builds a job's spider, with no more concurrency than the server allows.
func (p *policy) newSpider(served *jobspec.Served) (*trawl.Spider, error) {
	spider, err := served.Spec.NewSpider(p.cfg.Options)
	if err != nil {
		return nil, err
	}
	wanted := cmp.Or(spider.Limits.Concurrency, p.cfg.Concurrency)
	spider.Limits.Concurrency = min(wanted, p.cfg.Concurrency)
	return spider, nil
}

// destinations looks up a job's outputs. The job's name is safe in a path: it has
// passed CheckName, so it has no separator and does not start with a dot.
func (p *policy) destinations(served *jobspec.Served) (all []string, err error) {
	for i, name := range served.Outputs {
		destination, known := p.cfg.Outputs[name]
		field := fmt.Sprintf("outputs[%d]", i)
		switch {
		case !known && len(p.cfg.Outputs) == 0:
			return nil, invalid.Fieldf(field, "this server has no outputs; its operator names them with --output NAME=DEST")
		case !known:
			return nil, invalid.Fieldf(field, "unknown output; this server has %s", strings.Join(p.outputNames(), ", "))
		case slices.Index(served.Outputs, name) < i:
			return nil, invalid.Fieldf(field, "it is given twice")
		}
		all = append(all, strings.ReplaceAll(destination, "{job}", served.Spec.Name))
	}
	protection := served.Spec.Protection().With(p.cfg.Protected...)
	if protection.Check(all) != nil { // that error would reveal the server's paths
		return nil, invalid.Fieldf("outputs", "with this job's name, an output would overwrite one of the server's own files; choose another name")
	}
	return all, nil
}

// amend returns a copy of a run's settings with a change applied.
func (p *policy) amend(ctx context.Context, snap jobs.Snapshot, change jobspec.Amendment) (*jobspec.Served, error) {
	if snap.Served == nil {
		return nil, snap.NotServedError()
	}
	if _, given := change.Limits["depth"]; given {
		return nil, invalid.Fieldf("limits.depth", "the depth decides which pages a run has, so it cannot change; replace the job instead")
	}
	served := *snap.Served
	if err := change.Limits.Apply(&served.Spec.Limits); err != nil {
		return nil, err
	}
	if err := p.checkConcurrency(change.Limits, &served); err != nil {
		return nil, err
	}
	field := "limits"
	if change.Spider != "" {
		if !served.Spec.Submitted {
			return nil, errSpiderIsFile(snap.Job)
		}
		served.Spec.Spider, served.NextSpider = change.Spider, ""
		served.ParsersChanged = true
		field = "spider"
	}
	_, err := p.validate(ctx, &served)
	return &served, invalid.DefaultField(field, err)
}

// edit returns a copy of a run's settings with the spider for the next run.
func (p *policy) edit(ctx context.Context, snap jobs.Snapshot, text string) (*jobspec.Served, error) {
	switch {
	case snap.Served == nil:
		return nil, snap.NotServedError()
	case !snap.Served.Spec.Submitted:
		return nil, errSpiderIsFile(snap.Job)
	case snap.Served.Spec.Spider == "":
		return nil, errNoSpider(snap.Job)
	case strings.TrimSpace(text) == "":
		return nil, invalid.Fieldf("spider", "give the spider's text")
	}
	edited := *snap.Served
	edited.NextSpider = text
	if text == edited.Spec.Spider {
		edited.NextSpider = ""
	}
	_, err := p.validate(ctx, edited.ForNextRun())
	return &edited, invalid.DefaultField("spider", err)
}

func errSpiderIsFile(job string) error {
	return invalid.Fieldf("spider", "the spider of %s is a file on the server; fix it there", job)
}

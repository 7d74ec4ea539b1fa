package authoring

import (
	"context"
	"os"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/repairjob"
	"github.com/trawl/trawl/cmd/trawl/internal/spidertext"
	"github.com/trawl/trawl/internal/learn/repair"
)

// RepairRequest names the job whose spider is to be repaired.
type RepairRequest struct {
	Job string `json:"job"`
}

// Repair is a report on a job's spider. For the operator's spider, it has a Diff only if
// every broken rule has a fix.
type Repair struct {
	repair.Report
	// Spider is the repaired text of a submitted spider, if every broken rule has a fix.
	Spider string `json:"spider,omitempty"`
}

// Repair finds the rules of a job's spider that no longer give what its last published run
// extracted, and learns them again.
func (s *Service) Repair(ctx context.Context, req RepairRequest) (*Repair, error) {
	if req.Job == "" {
		return nil, invalid.Fieldf("job", "give the job's name")
	}
	return limited(ctx, s, func(ctx context.Context) (*Repair, error) {
		next, err := s.cfg.Jobs.Spec(ctx, req.Job)
		if err != nil {
			return nil, err
		}
		content := []byte(next.Spider)
		if !next.Submitted {
			if content, err = os.ReadFile(next.Path); err != nil {
				return nil, err
			}
		}
		// The last published run may have had other rights, so nothing of its spec is kept.
		useNext := func(spec *jobspec.Spec) error {
			*spec = *next
			spec.Limits.MaxPages, spec.Limits.MaxTime = 0, 0
			return nil
		}
		report, err := repairjob.Run(ctx, s.cfg.Store, repairjob.Request{Job: req.Job, File: content, Amend: useNext}, s.cfg.Options)
		if err != nil {
			return nil, err
		}
		if next.Submitted {
			return &Repair{Report: *report, Spider: string(report.Repaired)}, nil
		}
		report.Diff, err = redactedDiff(next.File, content, report.Repaired)
		return &Repair{Report: *report}, err
	})
}

// redactedDiff is empty if repaired is nil.
func redactedDiff(file string, content, repaired []byte) (string, error) {
	if repaired == nil {
		return "", nil
	}
	before, err := spidertext.Redact(content)
	if err != nil {
		return "", err
	}
	after, err := spidertext.Redact(repaired)
	if err != nil {
		return "", err
	}
	return spidertext.Diff(file, before, after)
}

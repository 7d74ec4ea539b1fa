package authoring

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/try"
	"github.com/trawl/trawl/internal/web/weburl"
)

// TryRequest asks what a spider makes of one page. Its fields are named after the flags of try.
type TryRequest struct {
	Spider string `json:"spider"` // YAML
	// Job gives the spider if there is none here. A submitted job also gives its other settings.
	Job     string                     `json:"job"`
	URL     string                     `json:"url"` // the first start if empty
	Parser  string                     `json:"parser"`
	Args    map[string]json.RawMessage `json:"args"`
	Vars    map[string]string          `json:"vars"`
	Render  bool                       `json:"render"`
	WaitFor string                     `json:"wait_for"`
	// Fresh fetches the page even if an earlier call has fetched it.
	Fresh bool `json:"fresh"`
}

// Try parses one page with a spider.
func (s *Service) Try(ctx context.Context, req TryRequest) (*try.Findings, error) {
	return limited(ctx, s, func(ctx context.Context) (*try.Findings, error) {
		spec, err := s.specToTry(ctx, req)
		if err != nil {
			return nil, err
		}
		trial := try.Trial{URL: req.URL, Parser: req.Parser, Args: req.Args, Fresh: req.Fresh}
		if spec.Submitted {
			trial.Cache = s.cache
		} else if err := checkOperatorsTrial(spec, req); err != nil {
			return nil, err
		}
		return try.Run(ctx, *spec, trial, spec.Confine(s.cfg.Options))
	})
}

func (s *Service) specToTry(ctx context.Context, req TryRequest) (*jobspec.Spec, error) {
	sub := jobspec.Submission{Spider: req.Spider, Vars: req.Vars, Render: req.Render, WaitFor: req.WaitFor}
	if req.URL != "" {
		if _, err := absoluteURL("url", req.URL); err != nil {
			return nil, err
		}
		sub.URLs = []string{req.URL} // the spider may have no start of its own
	}
	switch {
	case req.Job == "" && req.Spider == "":
		return nil, invalid.Fieldf("spider", "give a spider, or the name of a job")
	case req.Job == "":
		return s.accept(ctx, sub)
	case len(req.Vars) > 0 || req.Render || req.WaitFor != "":
		return nil, invalid.Fieldf("job", "a job has its own vars, render and wait_for")
	}
	job, err := s.cfg.Jobs.Spec(ctx, req.Job)
	switch {
	case err != nil || req.Spider == "":
		return job, err
	case !job.Submitted: // a client's text gets none of the operator's rights
		return s.accept(ctx, sub)
	}
	sub.Vars = job.Vars
	sub.URLs = append(sub.URLs, job.URLs...)
	if _, err := s.accept(ctx, sub); err != nil {
		return nil, err
	}
	job.Spider = req.Spider
	return job, nil
}

// checkOperatorsTrial keeps the operator's spider, which is not confined, to its own sites.
func checkOperatorsTrial(spec *jobspec.Spec, req TryRequest) error {
	if req.URL == "" {
		return nil
	}
	def, err := spec.Definition(nil)
	if err != nil {
		return err
	}
	wanted, err := weburl.Typed(req.URL)
	if err != nil {
		return err
	}
	sameSite := func(start trawl.Request) bool {
		u, err := weburl.Parse(start.URL)
		return err == nil && u.Origin() == wanted.Origin()
	}
	if !slices.ContainsFunc(try.Starts(def.Spider), sameSite) {
		return invalid.Fieldf("url", "the spider of %s is the operator's, so it can be tried only on the sites where it starts", req.Job)
	}
	return nil
}

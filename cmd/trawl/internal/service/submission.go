package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/weburl"
)

// maxSubmittedBody is the highest max_body of a submitted job, since a body is
// held in the memory that all of a server's jobs share.
const maxSubmittedBody = 256 << 20

// Submission is a job as it arrives over the network. Its fields are named after
// the flags of crawl.
type Submission struct {
	Name   string            `json:"name"`
	URLs   []string          `json:"urls"`
	Spider string            `json:"spider"` // YAML
	Vars   map[string]string `json:"vars"`
	Limits Limits            `json:"limits"`

	Scope        string            `json:"scope"`
	Include      []string          `json:"include"`
	Exclude      []string          `json:"exclude"`
	Sitemap      bool              `json:"sitemap"`
	Headers      map[string]string `json:"headers"`
	UserAgent    string            `json:"user_agent"`
	IgnoreRobots bool              `json:"ignore_robots"`
	Markdown     bool              `json:"markdown"`
	Render       bool              `json:"render"`
	Incremental  bool              `json:"incremental"`

	// Outputs are names from Hosting.Outputs.
	Outputs []string `json:"outputs"`
	// Start is true if it is not given.
	Start *bool `json:"start"`
	// Replace lets it be the next run of a job that exists and has ended.
	Replace bool `json:"replace"`
}

// Amendment is what may change in a job that exists.
type Amendment struct {
	Limits Limits `json:"limits,omitempty"`
	Spider string `json:"spider,omitempty"` // a mended one, for a retry
}

// termsFor checks a submission and returns its terms, with the job's name filled in.
func (s *Supervisor) termsFor(ctx context.Context, sub Submission) (*terms, error) {
	t := &terms{Outputs: sub.Outputs, Recipe: Recipe{
		Name:        sub.Name,
		Starts:      Starts{URLs: sub.URLs, Sitemaps: sub.Sitemap},
		Content:     Content{Markdown: sub.Markdown, Render: sub.Render},
		Nightly:     Nightly{Incremental: onlyIf(sub.Incremental)},
		Confinement: Confinement{Submitted: true, PublicOnly: !s.cfg.AllowPrivate},
		Scope:       trawl.Scope{Mode: sub.Scope, Include: sub.Include, Exclude: sub.Exclude},
		Header:      http.Header{}, UserAgent: sub.UserAgent, IgnoreRobots: sub.IgnoreRobots,
	}}
	for name, value := range sub.Headers {
		t.Recipe.Header.Set(name, value)
	}
	if err := sub.check(); err != nil {
		return nil, err
	}
	if err := sub.Limits.apply(&t.Recipe.Limits); err != nil {
		return nil, err
	}
	if _, err := s.destinations(t); err != nil {
		return nil, err
	}
	blamed := "urls"
	if sub.Spider != "" {
		blamed = "spider"
		t.Recipe.Source = Source{Spider: sub.Spider, Vars: sub.Vars}
	}
	var err error
	t.Recipe.Name, err = s.vet(ctx, t)
	return t, blame(blamed, err)
}

// blame lays an InputError that names no field on one.
func blame(field string, err error) error {
	if _, named := errors.AsType[FieldError](err); !named && errors.Is(err, engine.ErrInvalid) {
		return FieldError{field, err}
	}
	return err
}

// vet returns the name of the job that terms make, or what is wrong with them.
func (s *Supervisor) vet(ctx context.Context, t *terms) (job string, err error) {
	spider, err := s.spiderOf(t)
	if err == nil {
		job, err = engine.Check(ctx, spider)
	}
	if err == nil && t.Recipe.Submitted && spider.Limits.MaxBody > maxSubmittedBody {
		return "", InvalidField("limits.max_body", "a server allows at most %d MiB", maxSubmittedBody>>20)
	}
	return job, err
}

// check finds the mistakes that lie in one field.
func (sub Submission) check() error {
	switch err := frontier.CheckName(sub.Name); {
	case sub.Name != "" && err != nil:
		return FieldError{"name", err}
	case len(sub.URLs) == 0 && sub.Spider == "":
		return InvalidField("urls", `give "urls" or "spider"`)
	case len(sub.Vars) > 0 && sub.Spider == "":
		return InvalidField("vars", "only a spider has vars")
	case sub.Markdown && sub.Spider != "":
		return InvalidField("markdown", "it is for bare URLs; in a spider, give an item a field such as 'text: {as: markdown}'")
	case !httpguts.ValidHeaderFieldValue(sub.UserAgent):
		return InvalidField("user_agent", "it holds a line break or another control character")
	}
	for i, url := range sub.URLs {
		if _, err := weburl.Typed(url); err != nil {
			return FieldError{fmt.Sprintf("urls[%d]", i), err}
		}
	}
	for _, part := range []struct {
		field string
		scope trawl.Scope
	}{{"scope", trawl.Scope{Mode: sub.Scope}}, {"include", trawl.Scope{Include: sub.Include}}, {"exclude", trawl.Scope{Exclude: sub.Exclude}}} {
		if _, err := scope.New(part.scope); err != nil {
			return FieldError{part.field, err}
		}
	}
	for name, value := range sub.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return InvalidField("headers."+name, "it is not a header's name, or its value holds a control character")
		}
	}
	return nil
}

// Offer is what a server allows the jobs that are submitted to it.
type Offer struct {
	Outputs      []string `json:"outputs"`
	AllowPrivate bool     `json:"allow_private"`
	Concurrency  int      `json:"concurrency"`
}

// Offer returns what this server allows.
func (s *Supervisor) Offer() Offer {
	return Offer{append([]string{}, slices.Sorted(maps.Keys(s.cfg.Outputs))...), s.cfg.AllowPrivate, s.cfg.Concurrency}
}

// destinations looks up a job's outputs. The job's name, which CheckName has let
// through, holds no separator and does not begin with a dot.
func (s *Supervisor) destinations(t *terms) (all []string, err error) {
	for i, name := range t.Outputs {
		destination, known := s.cfg.Outputs[name]
		switch field := fmt.Sprintf("outputs[%d]", i); {
		case !known && len(s.cfg.Outputs) == 0:
			return nil, InvalidField(field, "this server has no outputs; its operator names them with --output NAME=DEST")
		case !known:
			return nil, InvalidField(field, "unknown output; this server has %s", strings.Join(s.Offer().Outputs, ", "))
		case slices.Index(t.Outputs, name) < i:
			return nil, InvalidField(field, "it is given twice")
		}
		all = append(all, strings.ReplaceAll(destination, "{job}", t.Recipe.Name))
	}
	if t.Recipe.Protection().With(s.cfg.Protected...).Check(all) != nil { // its text has the server's paths
		return nil, InvalidField("outputs", "with this job's name, an output would overwrite one of the server's own files; choose another name")
	}
	return all, nil
}

// amended returns a copy of a run's terms with an amendment made.
func (s *Supervisor) amended(ctx context.Context, at standing, change Amendment) (*terms, error) {
	if at.terms == nil {
		return nil, at.notServed()
	}
	t, blamed := *at.terms, "limits"
	if _, given := change.Limits["depth"]; given {
		return nil, InvalidField("limits.depth", "the depth decides which pages a run has, so it cannot change; replace the job instead")
	}
	if err := change.Limits.apply(&t.Recipe.Limits); err != nil {
		return nil, err
	}
	if change.Spider != "" {
		if !t.Recipe.Submitted {
			return nil, InvalidField("spider", "the spider of %s is a file of the server's; mend it there", at.Job)
		}
		t.Recipe.Spider = change.Spider
		t.Mended, blamed = true, "spider"
	}
	_, err := s.vet(ctx, &t)
	return &t, blame(blamed, err)
}

package jobspec

import (
	"fmt"
	"net/http"

	"golang.org/x/net/http/httpguts"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/action"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/weburl"
)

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
	DropParams   []string          `json:"drop_params"`
	Sitemap      bool              `json:"sitemap"`
	Headers      map[string]string `json:"headers"`
	UserAgent    string            `json:"user_agent"`
	IgnoreRobots bool              `json:"ignore_robots"`
	WholePage    bool              `json:"whole_page"`
	Markdown     bool              `json:"markdown"`
	PDF          bool              `json:"pdf"`
	Render       bool              `json:"render"`
	WaitFor      string            `json:"wait_for"`    // implies Render
	Scroll       bool              `json:"scroll"`      // likewise
	MaxScrolls   int               `json:"max_scrolls"` // implies Scroll
	Incremental  bool              `json:"incremental"`
	Dedupe       bool              `json:"dedupe"`
	Accumulate   bool              `json:"accumulate"`

	// Outputs are names from the server's outputs.
	Outputs []string `json:"outputs"`
	// Start is true if it is not given.
	Start *bool `json:"start"`
	// Replace lets it be the next run of a job that exists and has ended.
	Replace bool `json:"replace"`
}

// Amendment is what may change in a job that exists.
type Amendment struct {
	Limits Limits `json:"limits,omitempty"`
	Spider string `json:"spider,omitempty"` // a fixed spider, for a retry
}

// Served validates each field of a submission and converts it. Unless allowPrivate is
// set, the job can reach only public addresses.
func (sub Submission) Served(allowPrivate bool) (*Served, error) {
	if err := sub.check(); err != nil {
		return nil, err
	}
	spec := Spec{
		Name:         sub.Name,
		Starts:       Starts{URLs: sub.URLs, Sitemaps: sub.Sitemap},
		Content:      Content{Markdown: sub.Markdown, WholePage: sub.WholePage, PDF: sub.PDF, Render: sub.Render, WaitFor: sub.WaitFor, Scroll: sub.Scroll, MaxScrolls: sub.MaxScrolls},
		Confinement:  Confinement{Submitted: true, PublicOnly: !allowPrivate},
		Scope:        trawl.Scope{Mode: sub.Scope, Include: sub.Include, Exclude: sub.Exclude, DropParams: sub.DropParams},
		Header:       http.Header{},
		UserAgent:    sub.UserAgent,
		IgnoreRobots: sub.IgnoreRobots,
	}
	if sub.Spider != "" {
		spec.Source = Source{Spider: sub.Spider, Vars: sub.Vars}
	}
	if sub.Incremental { // false leaves the spider's own setting
		spec.Incremental = new(true)
	}
	if sub.Dedupe {
		spec.Dedupe = new(true)
		spec.requireText()
	}
	if sub.Accumulate {
		spec.Accumulate = new(true)
	}
	for name, value := range sub.Headers {
		spec.Header.Set(name, value)
	}
	if err := sub.Limits.Apply(&spec.Limits); err != nil {
		return nil, err
	}
	return &Served{Spec: spec, Outputs: sub.Outputs}, nil
}

// check finds the errors that concern a single field.
func (sub Submission) check() error {
	switch err := frontier.CheckName(sub.Name); {
	case sub.Name != "" && err != nil:
		return invalid.Field("name", err)
	case len(sub.URLs) == 0 && sub.Spider == "":
		return invalid.Fieldf("urls", `give "urls" or "spider"`)
	case len(sub.Vars) > 0 && sub.Spider == "":
		return invalid.Fieldf("vars", "only a spider has vars")
	case sub.WholePage && sub.Spider != "":
		return invalid.Fieldf("whole_page", "it is for bare URLs; in a spider, give an item a field such as 'text: {css: body, as: markdown}'")
	case sub.Markdown && sub.Spider != "":
		return invalid.Fieldf("markdown", "it is for bare URLs; in a spider, give an item a field such as 'text: {as: markdown}'")
	case sub.MaxScrolls < 0 || sub.MaxScrolls > action.MaxRepeats:
		return invalid.Fieldf("max_scrolls", "give a number from 1 to %d", action.MaxRepeats)
	case !httpguts.ValidHeaderFieldValue(sub.UserAgent):
		return invalid.Fieldf("user_agent", "it holds a line break or another control character")
	}
	for i, url := range sub.URLs {
		if _, err := weburl.Typed(url); err != nil {
			return invalid.Field(fmt.Sprintf("urls[%d]", i), err)
		}
	}
	for _, part := range []struct {
		field string
		scope trawl.Scope
	}{
		{"scope", trawl.Scope{Mode: sub.Scope}},
		{"include", trawl.Scope{Include: sub.Include}},
		{"exclude", trawl.Scope{Exclude: sub.Exclude}},
		{"drop_params", trawl.Scope{DropParams: sub.DropParams}},
	} {
		if _, err := scope.New(part.scope); err != nil {
			return invalid.Field(part.field, err)
		}
	}
	for name, value := range sub.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return invalid.Fieldf("headers."+name, "it is not a header's name, or its value holds a control character")
		}
	}
	return nil
}

package mcpserver

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/trend"
)

const (
	// maxWait is below the minute after which many clients give up on a call.
	maxWait = 50
	// jobsPerResult is how many jobs list_jobs returns at once.
	jobsPerResult = 50
)

type jobTools struct{ *supervisor.Supervisor }

func addJobTools(set *toolSet, sup *supervisor.Supervisor) {
	t := jobTools{sup}
	add(set, tool{
		name: "run_job", fetches: true, writes: true,
		description: "Start a crawl in the background, and return its status. Give a spider to extract fields. " +
			"Or give only urls, to follow every link on their hosts and get an item for each page. " +
			"A crawl has no page limit by default, so set limits.max_pages for a trial. If trawl mcp ends, the job resumes when it next starts.",
		choices: map[string][]any{"scope": {"host", "domain", "prefix", "any"}},
	}, t.run)
	add(set, tool{
		name: "job_status",
		description: "Return a job's state, counts, failures by reason, and how often each field was filled. " +
			"A run ends as finished (published), stopped, or failed (not published; reason says why). A finished run may still have failed pages.",
	}, t.status)
	add(set, tool{name: "list_jobs", description: "List the jobs by name, with the state and counts of each one's latest run."}, t.list)
	add(set, tool{
		name: "control_job", fetches: true, writes: true,
		description: "Act on a job, and return its status. start begins its next run. pause and resume suspend and continue a run. " +
			"stop ends a run permanently, without publishing it. retry fetches the failed pages again. " +
			"publish accepts a run that failed the quality gate and replaces the earlier data with it, so first ask the user.",
		choices: map[string][]any{"action": {"start", "pause", "resume", "stop", "retry", "publish"}},
	}, t.control)
}

// waiting is the argument of a tool that can wait for a run.
type waiting struct {
	WaitSeconds int `json:"wait_seconds,omitempty" jsonschema:"Wait this long, up to 50, for the run to end. Use it in place of polling."`
}

type runArgs struct {
	Name   string            `json:"name,omitempty" jsonschema:"The job's name. The default comes from the spider or the first URL."`
	Spider string            `json:"spider,omitempty" jsonschema:"The spider's YAML text, not a file's name."`
	URLs   []string          `json:"urls,omitempty" jsonschema:"Start URLs."`
	Vars   map[string]string `json:"vars,omitempty" jsonschema:"Values for the spider's vars."`
	Limits jobspec.Limits    `json:"limits,omitempty" jsonschema:"Such as {\"max_pages\": 100, \"depth\": 2, \"max_time\": \"10m\", \"delay\": \"1s\"}."`

	Scope   string   `json:"scope,omitempty" jsonschema:"Which links to follow, relative to the start URLs. The default is host."`
	Include []string `json:"include,omitempty" jsonschema:"Regexes. Follow only the URLs that match one."`
	Exclude []string `json:"exclude,omitempty" jsonschema:"Regexes. Follow no URL that matches one."`
	Sitemap bool     `json:"sitemap,omitempty" jsonschema:"Also start at the URLs in the sites' sitemaps."`

	Markdown    bool `json:"markdown,omitempty" jsonschema:"Without a spider: add each page's main content as Markdown."`
	PDF         bool `json:"pdf,omitempty" jsonschema:"Also read the text of PDFs."`
	Dedupe      bool `json:"dedupe,omitempty" jsonschema:"Keep one of each group of equal or nearly equal pages."`
	Incremental bool `json:"incremental,omitempty" jsonschema:"In later runs, download only the pages that have changed."`
	Accumulate  bool `json:"accumulate,omitempty" jsonschema:"Keep the items of earlier runs."`
	rendering

	Outputs []string `json:"outputs,omitempty" jsonschema:"Names of outputs that the user gave to trawl mcp with --output, not paths. list_items needs none."`
	Replace bool     `json:"replace,omitempty" jsonschema:"If a job of this name has ended, be its next run, with these settings."`
	waiting
}

func (t jobTools) run(ctx context.Context, args runArgs) (any, error) {
	status, err := t.Control.Submit(ctx, jobspec.Submission{
		Name: args.Name, Spider: args.Spider, URLs: args.URLs, Vars: args.Vars, Limits: args.Limits,
		Scope: args.Scope, Include: args.Include, Exclude: args.Exclude, Sitemap: args.Sitemap,
		Markdown: args.Markdown, PDF: args.PDF, Dedupe: args.Dedupe, Incremental: args.Incremental, Accumulate: args.Accumulate,
		Render: args.Render, WaitFor: args.WaitFor, Outputs: args.Outputs, Replace: args.Replace,
	})
	if err != nil {
		return nil, err
	}
	return t.status(ctx, statusArgs{Job: status.Name, waiting: args.waiting})
}

type statusArgs struct {
	Job string `json:"job" jsonschema:"The job's name."`
	waiting
}

func (t jobTools) status(ctx context.Context, args statusArgs) (any, error) {
	t.wait(ctx, args.Job, time.Duration(min(args.WaitSeconds, maxWait))*time.Second)
	status, err := t.Reports.Status(ctx, args.Job)
	if err != nil {
		return nil, err
	}
	details, err := t.Reports.Details(ctx, args.Job)
	status.Yield.Counters = nil // Fields has them in a plainer form
	return struct {
		engine.Status
		Fields []trend.Fill `json:"fields"`
	}{status, details.Fields}, err
}

// wait returns when a job has ended or is paused, or its status cannot be read, or at the timeout.
func (t jobTools) wait(ctx context.Context, job string, timeout time.Duration) {
	if timeout <= 0 {
		return
	}
	until, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for status := range t.Reports.Watch(ctx, until, job) {
		if frontier.State(status.State) == frontier.Paused {
			return
		}
	}
}

type listJobsArgs struct {
	Cursor string `json:"cursor,omitempty" jsonschema:"The \"next\" of the previous result. The list has ended when that is empty."`
}

type jobSummary struct {
	Name    string        `json:"name"`
	State   string        `json:"state"`
	Run     int           `json:"run"`
	Started time.Time     `json:"started_at"`
	Counts  engine.Counts `json:"counts"`
}

func (t jobTools) list(ctx context.Context, args listJobsArgs) (any, error) {
	all, err := t.Reports.List(ctx)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s engine.Status) bool { return s.Name <= args.Cursor })
	slices.SortFunc(all, func(a, b engine.Status) int { return strings.Compare(a.Name, b.Name) })
	next := ""
	if len(all) > jobsPerResult {
		all = all[:jobsPerResult]
		next = all[jobsPerResult-1].Name
	}
	summaries := make([]jobSummary, len(all))
	for i, s := range all {
		summaries[i] = jobSummary{Name: s.Name, State: s.State, Run: s.Run, Started: s.Started, Counts: s.Counts}
	}
	return map[string]any{"jobs": summaries, "next": next}, nil
}

type controlArgs struct {
	Job    string      `json:"job" jsonschema:"The job's name."`
	Action jobs.Action `json:"action"`
	waiting
}

func (t jobTools) control(ctx context.Context, args controlArgs) (_ any, err error) {
	if args.Action == jobs.Retry {
		_, err = t.Control.Retry(ctx, args.Job, jobspec.Amendment{})
	} else {
		_, err = t.Control.Apply(ctx, args.Job, args.Action)
	}
	if err != nil {
		return nil, err
	}
	return t.status(ctx, statusArgs{Job: args.Job, waiting: args.waiting})
}

package mcpserver

import (
	"context"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/internal/frontier"
)

type listTools struct{ results *jobs.Results }

func addListTools(set *toolSet, results *jobs.Results) {
	t := listTools{results}
	add(set, tool{
		name: "list_items",
		description: "Return a part of the items that a job has extracted, even while it runs. " +
			"To get all of them in a file, give run_job an output, or run the command: trawl items JOB -o FILE.",
	}, t.items)
	add(set, tool{
		name:        "list_pages",
		description: "Return a part of a job's pages, each with its outcome and the page that linked to it. Use the state failed to see what went wrong.",
		choices:     map[string][]any{"state": {"queued", "active", "done", "missing", "failed", "skipped"}},
	}, t.pages)
	add(set, tool{
		name:        "list_changes",
		description: "Return a part of the items that were added, changed or removed since the job's previous finished run. A changed item has its old data as before.",
		choices:     map[string][]any{"kind": {"added", "changed", "removed"}},
	}, t.changes)
	add(set, tool{name: "explain_url", description: "Say what happened to one URL in a job's latest run, and how the crawl reached it."}, t.explain)
}

type itemsArgs struct {
	window
	Dropped bool `json:"dropped,omitempty" jsonschema:"List the items that were dropped because a different one had their key. The status counts them as collisions."`
}

func (t listTools) items(ctx context.Context, args itemsArgs) (any, error) {
	return readFitting(args.window, func(w jobs.Window) (jobs.ItemBatch, error) {
		w.Dropped = args.Dropped
		return t.results.ListItems(ctx, args.Job, w)
	})
}

type pagesArgs struct {
	window
	State  frontier.PageState `json:"state,omitempty" jsonschema:"Only the pages in this state. missing is HTTP 404 or 410."`
	Reason string             `json:"reason,omitempty" jsonschema:"Only the pages with this reason, from the failures or skips of job_status."`
}

func (t listTools) pages(ctx context.Context, args pagesArgs) (any, error) {
	return readFitting(args.window, func(w jobs.Window) (jobs.PageBatch, error) {
		w.Reason = args.Reason
		return t.results.ListPages(ctx, args.Job, args.State, w)
	})
}

type changesArgs struct {
	window
	Kind string `json:"kind,omitempty" jsonschema:"Only the changes of this kind."`
}

func (t listTools) changes(ctx context.Context, args changesArgs) (any, error) {
	return readFitting(args.window, func(w jobs.Window) (jobs.ChangeBatch, error) {
		return t.results.ListChanges(ctx, args.Job, args.Kind, w)
	})
}

type explainArgs struct {
	Job string `json:"job" jsonschema:"The job's name."`
	URL string `json:"url" jsonschema:"The page's URL."`
}

func (t listTools) explain(ctx context.Context, args explainArgs) (any, error) {
	pages, err := t.results.Explain(ctx, args.Job, args.URL)
	return map[string]any{"pages": pages}, err
}

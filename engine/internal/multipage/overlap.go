package multipage

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/linked"
)

// overlaps finds the pages that give an item, and that are also a later page of another item.
//
// The parser recognizes a later page if anything in it shows that it is one. What is left looks
// like a first page, and may be one: a "next" link often leads on to the next article. Either
// item could be the wrong one, so both are kept and the run reports them.
type overlaps struct {
	queue   frontier.Queue
	sampled atomic.Bool // this process has named a page in the counters
}

// pageUse is what a run has stored about a page.
type pageUse struct {
	GivesItem bool   `json:"item,omitempty"`
	Continues string `json:"continues,omitempty"` // the first page of an item that has this one's values
	// CountedBy is the key of the task that found both to be true. It counts them again after a kill.
	CountedBy string `json:"by,omitempty"`
}

// record stores how a parsed page has used itself and its later pages. It counts the overlaps
// that this reveals, and reports whether there are any.
func (o *overlaps) record(ctx context.Context, t *task.Task, later []linked.Page, out *trawl.Output) (found bool) {
	if out.Counters[coverage.FirstPages] == 0 {
		return false
	}
	first := linked.PageOf(t.Response.URL, t.Request.Body)
	found = o.update(ctx, t, first, out, func(use *pageUse) { use.GivesItem = true })
	for _, page := range later {
		if page != first && o.update(ctx, t, page, out, func(use *pageUse) { use.Continues = first.URL }) {
			found = true
		}
	}
	return found
}

func (o *overlaps) update(ctx context.Context, t *task.Task, page linked.Page, out *trawl.Output, change func(*pageUse)) (found bool) {
	var use pageUse
	own := t.Lease.Key.String()
	key := "use/" + frontier.NewKey(t.Request.Parser, page.URL, page.Body).String()
	err := o.queue.Update(ctx, key, func(stored []byte) ([]byte, error) {
		use = pageUse{}
		if stored != nil {
			if err := json.Unmarshal(stored, &use); err != nil {
				return nil, err
			}
		}
		change(&use)
		if use.GivesItem && use.Continues != "" && use.CountedBy == "" {
			use.CountedBy = own
		}
		return json.Marshal(use)
	})
	if err != nil || use.CountedBy != own { // the page's commit reports an error of the store
		return false
	}
	out.Count(coverage.Overlaps, 1)
	if !o.sampled.Swap(true) {
		example := fmt.Sprintf("%s, which continues %s", task.Clip(page.URL), task.Clip(use.Continues))
		out.Count(coverage.SampleOf(coverage.Overlaps, example), 1)
	}
	return true
}

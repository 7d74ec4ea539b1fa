package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/incremental"
	"github.com/trawl/trawl/internal/corpus"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/setting"
)

const (
	// shownWaits is how many waiting hosts a Status lists.
	shownWaits = 20
	// filesKey has the paths that each of a run's outputs published.
	filesKey = "files"
	// gatedKey has the names of the outputs that get nothing unless the run is published.
	gatedKey = "gated outputs"
	// itemlessKey has the names of the outputs that are only told how the run ended.
	itemlessKey = "itemless outputs"
)

// Status is where a job's latest run stands.
type Status struct {
	Name string `json:"name"`
	// State is created, running, paused, interrupted (its process is gone),
	// stopped, finished (published) or failed (not good).
	State  string `json:"state"`
	Run    int    `json:"run"`
	Depth  int    `json:"depth"` // of the deepest page tried
	Counts Counts `json:"counts"`

	Reason  string    `json:"reason,omitempty"` // why it failed or was halted
	Started time.Time `json:"started_at"`
	Ended   time.Time `json:"ended_at,omitzero"`

	// Failures and Skips count pages by reason.
	Failures map[string]int64 `json:"failures,omitempty"`
	Skips    map[string]int64 `json:"skips,omitempty"`
	// Unlisted counts the out-of-scope links beyond the first 100,000, which are
	// neither recorded nor in Counts.
	Unlisted int64 `json:"unlisted,omitempty"`
	// NoFollow counts the pages whose links were not followed, as they asked.
	NoFollow int64 `json:"nofollow,omitempty"`
	// Collisions counts the items dropped because a different one had their ID.
	Collisions int64 `json:"collisions,omitempty"`
	// Rejected counts the items that a sink refused or a parser could not emit.
	Rejected int64 `json:"rejected,omitempty"`
	// EmptyPages counts the pages that are done, but from which nothing was extracted.
	EmptyPages int64 `json:"empty_pages,omitempty"`
	// PartialPages counts the pages that are done, but were only partly read, as when a repeated
	// action reached its limit.
	PartialPages int64 `json:"partial_pages,omitempty"`
	// EmptyHosts names up to 100 start hosts that gave items last time, and none in this run.
	EmptyHosts []string `json:"empty_hosts,omitempty"`
	// LostPages names up to 100 pages that now end a list early, or give an empty item or a
	// notice in place of an item. Databases keep the old items until the next run confirms that.
	LostPages []string `json:"lost_pages,omitempty"`
	// UnusableStarts counts the starts that gave no request, such as the rows of a
	// start list without a URL. Each is among the skipped pages.
	UnusableStarts int64 `json:"unusable_starts,omitempty"`
	// Shortfalls says in sentences what is wrong with the result, besides its failed pages.
	Shortfalls []string `json:"shortfalls,omitempty"`
	// Unchanged counts the pages that an incremental run did not have to parse.
	Unchanged int64 `json:"unchanged,omitempty"`
	// Changes is set once the run has been compared with the last published one. A job's
	// first run has it only if it delivers changes.
	Changes *Changes `json:"changes,omitempty"`
	// Corpus is set once a run that dedupes or accumulates has passed the quality gate.
	Corpus *Corpus `json:"corpus,omitempty"`
	// After is the command that the program trawl ran once the run was published.
	After *Command `json:"after,omitempty"`

	Yield   trawl.Yield `json:"yield"`
	Outputs []Output    `json:"outputs,omitempty"`
	// Nodes are the processes that work on the run, if its store is shared.
	Nodes []Node `json:"nodes,omitempty"`

	// Waiting is how many hosts have pages ready that politeness holds back, and
	// Waits lists the slowest. Only the process that runs the job knows them.
	Waiting int    `json:"waiting,omitempty"`
	Waits   []Wait `json:"waits,omitempty"`
	// Trouble says what delays the fetcher, such as a stage that has no worker.
	// Once the run has ended, it is what did so when MaxTime ran out.
	Trouble []string `json:"trouble,omitempty"`
}

// Counts has the number of pages in each state, and of items.
type Counts struct {
	Queued  int64 `json:"queued"`
	Active  int64 `json:"active"`
	Done    int64 `json:"done"`
	Missing int64 `json:"missing"` // 404 and 410
	Failed  int64 `json:"failed"`
	Skipped int64 `json:"skipped"`
	Items   int64 `json:"items"`
}

// Changes counts how a run's items differ from those of an earlier run.
type Changes struct {
	Since   int   `json:"since_run"` // 0 if there was no published run
	Added   int64 `json:"added"`
	Changed int64 `json:"changed"`
	Removed int64 `json:"removed"`
	// Unjudged items are absent, but not called removed, since a page failed or a
	// limit was reached. The next run counts them as present.
	Unjudged int64 `json:"unjudged"`
}

// Corpus counts the result of a run with [trawl.Spider.Dedupe] or [trawl.Spider.Accumulate].
type Corpus struct {
	Items  int64 `json:"items"`
	Copies int64 `json:"copies"` // left out of Items
	// Accumulated says that the items are those of all published runs. The counts below
	// then compare them with the last one's. An item is removed when a better copy replaces it.
	Accumulated bool  `json:"accumulated"`
	Added       int64 `json:"added"`
	Changed     int64 `json:"changed"`
	Removed     int64 `json:"removed"`
}

// Command is a shell command and what came of it.
type Command struct {
	Command string    `json:"command"`
	Started time.Time `json:"started_at"`
	// Ended is zero until it has run to its end. If it was cut short, it is run again.
	Ended time.Time `json:"ended_at,omitzero"`
	// Exit is its exit status, or -1 if it has none; Error then says why.
	Exit   int    `json:"exit_status"`
	Error  string `json:"error,omitempty"`
	Output string `json:"output"` // the end of its standard output and error
}

// Output is how far a sink has come.
type Output struct {
	Name      string `json:"name"`
	Delivered int64  `json:"delivered"`
	Rejected  int64  `json:"rejected,omitempty"`
	Trouble   string `json:"trouble,omitempty"` // the error that it is being retried for
	// Holding says that it is so far behind that the crawl waits for it.
	Holding bool `json:"holding,omitempty"`
	// Withheld says that it gets the run's items only if the run is published, and that
	// has not happened. Until the run ends, Delivered counts what has been prepared for it.
	Withheld bool `json:"withheld,omitempty"`
	// Files has the paths that it published.
	Files []string `json:"-"`
}

// Node is a process that works on a run in a shared store.
type Node struct {
	Name    string  `json:"name"`             // its machine and process id
	Owner   bool    `json:"owner,omitempty"`  // it started the run, and will publish it
	Active  int64   `json:"active"`           // pages that it has leased
	Pages   int64   `json:"pages"`            // that it has completed since it joined
	Rate    float64 `json:"pages_per_second"` // over the last few seconds
	Trouble string  `json:"trouble,omitempty"`
}

// Wait is a host that is being waited for.
type Wait struct {
	Host string `json:"host"`
	// Why is "delay" or "per-host limit" for the job's own limits, or what the host
	// caused: "Crawl-delay", "Retry-After", "backing off" and the like.
	Why string `json:"why"`
	// Seconds is the time between its requests, or what is left of a pause.
	Seconds float64 `json:"seconds"`
	// OutageLeft is the seconds until a host that is down is given up.
	OutageLeft float64 `json:"outage_left,omitempty"`
}

// Lookup returns the status of a job's latest run, whoever is running it.
func Lookup(ctx context.Context, store *trawl.Store, job string) (Status, error) {
	run, err := frontier.Latest(ctx, frontier.Unwrap(store), job)
	if err != nil {
		return Status{}, err
	}
	return statusOf(ctx, run)
}

func statusOf(ctx context.Context, run frontier.Run) (Status, error) {
	info, err := run.Info(ctx)
	if err != nil {
		return Status{}, err
	}
	s := Status{
		Name: info.Job, State: string(info.Shown()), Run: info.Number, Depth: info.Depth,
		Counts: Counts{
			Queued: info.Pages[frontier.PageQueued], Active: info.Pages[frontier.PageActive],
			Done: info.Pages[frontier.PageDone], Missing: info.Pages[frontier.PageMissing],
			Failed: info.Pages[frontier.PageFailed], Skipped: info.Pages[frontier.PageSkipped],
			Items: info.ItemCount(),
		},
		Reason: info.Reason, Started: info.Started.UTC(), Ended: info.Ended.UTC(),
		Failures: info.Reasons[frontier.PageFailed], Skips: info.Reasons[frontier.PageSkipped],
		Unlisted: info.Unlisted, NoFollow: info.Counters[noFollowCounter], Collisions: info.Collisions,
		Rejected: info.Rejected, Unchanged: info.Counters[incremental.UnchangedCounter], EmptyPages: info.Counters[fill.EmptyPages],
		PartialPages: info.Counters[coverage.PartialPages], Yield: yieldOf(info),
	}
	unusable, err := unusableStarts(ctx, run, info)
	if err != nil {
		return s, err
	}
	s.UnusableStarts = unusable
	for _, node := range info.Nodes {
		s.Nodes = append(s.Nodes, Node(node))
	}
	cursors, err := run.Cursors(ctx)
	for _, cursor := range cursors {
		s.Outputs = append(s.Outputs, outputAt(cursor))
		s.Rejected += cursor.Rejected
	}
	if err == nil && info.State.Final() {
		err = s.readEnd(ctx, run)
	}
	if err == nil {
		err = s.markWithheld(ctx, run)
	}
	if err == nil {
		err = s.dropItemless(ctx, run)
	}
	s.Shortfalls = s.findShortfalls()
	return s, err
}

// output returns the output with a name. It adds one that got no item, and so has no cursor.
func (s *Status) output(name string) *Output {
	i := slices.IndexFunc(s.Outputs, func(out Output) bool { return out.Name == name })
	if i < 0 {
		i = len(s.Outputs)
		s.Outputs = append(s.Outputs, Output{Name: name})
	}
	return &s.Outputs[i]
}

// markWithheld marks the outputs that lack the run's items because it is not published.
func (s *Status) markWithheld(ctx context.Context, run frontier.Run) error {
	state := frontier.State(s.State)
	if state == frontier.Finished {
		return nil
	}
	var gated []string
	err := frontier.GetJSON(ctx, run, gatedKey, &gated)
	for _, name := range gated {
		out := s.output(name)
		out.Withheld = true
		if state.Final() {
			out.Delivered = 0
		}
	}
	return err
}

// dropItemless leaves out the outputs that take no items, unless they are in trouble.
func (s *Status) dropItemless(ctx context.Context, run frontier.Run) error {
	var itemless []string
	err := frontier.GetJSON(ctx, run, itemlessKey, &itemless)
	s.Outputs = slices.DeleteFunc(s.Outputs, func(out Output) bool { return out.Trouble == "" && slices.Contains(itemless, out.Name) })
	return err
}

// readEnd adds what is stored with a run when it ends.
func (s *Status) readEnd(ctx context.Context, run frontier.Run) error {
	counts, err := changes.Recorded(ctx, run)
	s.Changes = (*Changes)(counts)
	summary, corpusErr := corpus.Stored(ctx, run)
	s.Corpus = (*Corpus)(summary)
	var files map[string][]string
	err = errors.Join(err, corpusErr,
		frontier.GetJSON(ctx, run, emptyHostsKey, &s.EmptyHosts),
		frontier.GetJSON(ctx, run, lostPagesKey, &s.LostPages),
		frontier.GetJSON(ctx, run, frontier.AfterKey, &s.After),
		frontier.GetJSON(ctx, run, filesKey, &files))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		s.output(name).Files = files[name]
	}
	return err
}

func outputAt(c frontier.Cursor) Output {
	return Output{Name: c.Sink, Delivered: c.Delivered - c.Rejected, Rejected: c.Rejected}
}

func yieldOf(info frontier.Info) trawl.Yield {
	counters := maps.Clone(info.Counters)
	maps.DeleteFunc(counters, func(name string, _ int64) bool { return strings.HasPrefix(name, coverage.Internal) })
	return trawl.Yield{Items: info.Items, Counters: counters}
}

// status adds what only the running process knows. Its outputs are this process's, not
// every one that the run has ever had.
func (r *activeRun) status(ctx context.Context) (Status, error) {
	s, err := statusOf(ctx, r.stored)
	if err != nil {
		return s, err
	}
	for _, stored := range s.Outputs {
		s.Rejected -= stored.Rejected
	}
	s.Outputs = nil
	for _, f := range r.outputs.Feeds() {
		cursor, trouble := f.State()
		out := outputAt(cursor)
		out.Holding, out.Files = f.Blocking(), f.Files()
		if trouble != nil {
			out.Trouble = trouble.Error()
		}
		s.Outputs = append(s.Outputs, out)
		s.Rejected += out.Rejected
	}
	if err := s.markWithheld(ctx, r.stored); err != nil {
		return s, err
	}
	if err := s.dropItemless(ctx, r.stored); err != nil {
		return s, err
	}
	s.Shortfalls, s.Trouble = s.findShortfalls(), r.trouble.current()
	if r.pipeline == nil {
		return s, nil
	}
	waits, total, err := r.pipeline.fetch.hosts.Waits(ctx, shownWaits)
	for _, wait := range waits {
		s.Waits = append(s.Waits, Wait(wait))
	}
	s.Waiting = total
	return s, err
}

// fetcherTrouble reports what delays the fetcher, such as a stage that has no worker.
type fetcherTrouble struct {
	report      func() []string // nil if the fetcher has no method Trouble
	atTimeLimit atomic.Pointer[[]string]
}

func (t *fetcherTrouble) current() []string {
	if t.report == nil {
		return nil
	}
	return t.report()
}

// save keeps the trouble when the time runs out. The fetcher forgets it with its requests.
func (t *fetcherTrouble) save() { t.atTimeLimit.Store(new(t.current())) }

func (t *fetcherTrouble) saved() []string { return setting.Or(t.atTimeLimit.Load(), nil) }

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/politeness"
	"github.com/trawl/trawl/engine/internal/private"
	"github.com/trawl/trawl/engine/internal/session"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/frontier/crashlog"
	"github.com/trawl/trawl/internal/limits/parsing"
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/nofollow"
)

// noFollowCounter counts the pages whose links were dropped because the page says nofollow.
const noFollowCounter = "trawl:nofollow"

// maxKeptOutput is the most items or requests whose memory is kept for the next page.
const maxKeptOutput = 4096

// parseStage runs the parsers, one at a time for each core. A page is parsed on the goroutine
// that fetched it, while its body is still in the processor's cache.
type parseStage struct {
	plan     *plan.Plan
	queue    frontier.Queue
	private  private.Rule
	hosts    *politeness.Controller
	session  *session.Login
	handlers handlers
	share    *flow.Share
	results  *results
	inOrder  bool // every result is stored, in order

	// abandon is called when a parser does not stop, and its goroutine is given up.
	abandon func()

	idle chan *parseState // one for each core that is not parsing
}

// parseState is what parsing reuses from page to page.
type parseState struct {
	out    trawl.Output
	links  *plan.Linker
	fills  fill.Meter
	ticker work.Ticker
}

func (p *parseStage) start() {
	p.idle = make(chan *parseState, runtime.GOMAXPROCS(0))
	for range cap(p.idle) {
		p.addState()
	}
}

func (p *parseStage) addState() { p.idle <- &parseState{links: plan.NewLinker(p.plan, p.inOrder)} }

// run waits for a core, calls started, and parses a page.
func (p *parseStage) run(ctx context.Context, t *task.Task, started func()) (abandoned bool) {
	state := <-p.idle
	started()
	abandoned = p.parse(ctx, t, state)
	if !abandoned {
		p.idle <- state
	}
	return abandoned
}

// parse deals with one page. If it was abandoned, another goroutine has given it its result.
func (p *parseStage) parse(ctx context.Context, t *task.Task, state *parseState) (abandoned bool) {
	end, failed := beginParse(ctx, p.queue, t)
	if failed {
		p.results.add(t.Result)
	}
	if end == nil {
		p.share.Release()
		return false
	}
	finish := func(hasResult bool) {
		t.Account.Close()
		end()
		if hasResult {
			p.results.add(t.Result)
		}
		p.share.Release()
	}
	h := p.handlers.of(t)
	reading, done := h.Read(ctx, t)
	if done {
		finish(true)
		return false
	}
	reading = state.links.WithKnownLinks(reading, &t.Request)
	remote := t.Response.Parser != nil
	run := func(ctx context.Context) error { return p.runParser(ctx, t.Response, &state.out) }
	abandon := func(reason error) {
		t.Account.Disown()
		finish(p.fail(ctx, t, reason))
		p.addState()
		p.abandon()
	}
	err := parsing.Run(reading, work.Options{Abandon: abandon, MayWait: remote, Ticker: &state.ticker}, run)
	if errors.Is(err, work.ErrAbandoned) {
		return true
	}
	done = h.Parsed(reading, t, &state.out, err)
	if done {
		err = nil
	} else if err == nil {
		err = p.collect(t, state)
	}
	resetOutput(&state.out)
	hasResult := true
	if err != nil {
		hasResult = p.fail(ctx, t, err)
	}
	finish(hasResult)
	return false
}

func (p *parseStage) runParser(ctx context.Context, page *trawl.Response, out *trawl.Output) (err error) {
	defer task.Recover("parser panic", &err)
	parser := page.Parser
	if parser == nil {
		parser = p.plan.Spider.Parsers[page.Request.Parser]
	}
	if parser == nil {
		return &trawl.Error{Reason: "unknown parser", Err: fmt.Errorf("the spider has no parser %q", page.Request.Parser)}
	}
	return trawl.Parse(ctx, parser, page, out)
}

// collect makes a task's result from its parser's output.
func (p *parseStage) collect(t *task.Task, state *parseState) error {
	out := &state.out
	plan.ApplyReferrerPolicy(t.Response, out)
	p.handlers.of(t).AfterParse(t, out)
	p.plan.CollectItems(t, out)
	t.Result.State = frontier.PageDone
	t.Result.Reason = cmp.Or(state.fills.Count(t.Result.Items, out), t.Result.Reason)
	if t.Result.Reason == frontier.Empty { // it may be a block page
		t.Result.Memo = nil
	}
	t.Result.Counters = out.Counters
	return p.collectChildren(t, out, state.links)
}

func (p *parseStage) collectChildren(t *task.Task, out *trawl.Output, links *plan.Linker) error {
	if len(out.Requests) == 0 {
		return nil
	}
	if !p.plan.Spider.IgnoreRobots && nofollow.Asked(t.Response) && !p.session.IsEntryPage(t.URL) {
		dropNoFollow(out, t.Request.Parser)
		t.Result.Counters = out.Counters
	}
	for i := range out.Requests {
		req := &out.Requests[i]
		if req.Parser == "" {
			req.Parser = t.Request.Parser
			if req.Args == nil {
				req.Args, req.Distinct = t.Request.Args, t.Request.Distinct
			}
		}
	}
	children := append(p.results.spareEntries(), t.Result.Children...)
	children, err := links.Children(children, t.Response, out.Requests)
	if err != nil {
		return err
	}
	p.private.Mark(children, t.Response.Private)
	t.Result.Children = children
	return nil
}

// dropNoFollow removes the requests that nofollow stops, and counts the page if there are any.
func dropNoFollow(out *trawl.Output, parser string) {
	before := len(out.Requests)
	out.Requests = slices.DeleteFunc(out.Requests, func(req trawl.Request) bool { return nofollow.Stops(&req, parser) })
	if len(out.Requests) < before {
		out.Count(noFollowCounter, 1)
	}
}

// fail gives a task the result for its parser's error. It reports false if the run itself
// cancelled the parser, which leaves the page queued.
func (p *parseStage) fail(ctx context.Context, t *task.Task, err error) (hasResult bool) {
	if ctx.Err() != nil {
		return false
	}
	failure := task.AsError(err, trawl.Error{Reason: "parser error"})
	if failure.Blocked {
		p.hosts.ReportBlocked(ctx, t, failure)
	}
	failTask(t, failure, p.session, p.plan.Limits.Retries)
	p.handlers.of(t).NoResponse(t)
	return true
}

// resetOutput empties an output, and keeps its memory unless that is large.
func resetOutput(out *trawl.Output) {
	clear(out.Items)
	clear(out.Requests)
	*out = trawl.Output{Items: out.Items[:0], Requests: out.Requests[:0]}
	if cap(out.Requests) > maxKeptOutput {
		out.Requests = nil
	}
	if cap(out.Items) > maxKeptOutput {
		out.Items = nil
	}
}

// beginParse lists a page in the queue's crash log, if it has one, until end is called.
// If end is nil, the page is not to be parsed: it has failed because it keeps killing the
// process, or else it stays queued.
func beginParse(ctx context.Context, queue frontier.Queue, t *task.Task) (end func(), failed bool) {
	source, ok := queue.(crashlog.Source)
	if !ok {
		return func() {}, false
	}
	end, err := source.CrashLog().Begin(ctx, t.Lease.Key, len(t.Response.Body))
	if err == nil {
		return end, false
	}
	t.Account.Close()
	if !errors.Is(err, crashlog.ErrKillsProcess) {
		return nil, false
	}
	t.Fail(&trawl.Error{Reason: "process crash", Err: err}, 0)
	return nil, true
}

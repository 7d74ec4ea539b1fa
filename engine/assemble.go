package engine

import (
	"context"

	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/engine/internal/incremental"
	"github.com/trawl/trawl/engine/internal/multipage"
	"github.com/trawl/trawl/engine/internal/politeness"
	"github.com/trawl/trawl/engine/internal/session"
	"github.com/trawl/trawl/engine/internal/sitemaps"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/budget"
)

// newPipeline builds the stages for an open run, and gives each the features that it uses.
func newPipeline(r *activeRun) *pipeline {
	p := &pipeline{
		limits: r.plan.Limits, queue: r.queue, cluster: r.cluster, outputs: r.outputs, trouble: &r.trouble,
		barrier: &flow.Barrier{}, slots: flow.NewSlots(r.plan.Limits.Concurrency, commitGroup),
	}
	p.pause = &pauser{run: r.stored, barrier: p.barrier}
	var bodies *budget.Pool
	if pool := r.cfg.Pool; pool != nil {
		bodies = pool.bodies
		p.share = pool.requests.NewShare(func(ctx context.Context, lease frontier.Lease) { p.fetch.putBack(ctx, lease) })
	} else {
		bodies = budget.NewPool(bodyBudget)
	}

	client := session.NewClient(session.ClientConfig{
		Plan: r.plan, Fetcher: r.fetcher, Jar: r.jar, Queue: r.queue, Private: r.private, Bodies: bodies, Log: r.log, Halt: p.halt,
		FetcherStalled: func() bool { return len(p.trouble.saved()) > 0 },
	})
	hosts := politeness.New(politeness.Config{
		Plan: r.plan, Queue: r.queue, Client: client, Shared: r.cluster.shared(), Log: r.log, Halt: p.halt,
	})
	p.lastProbe = hosts.NewLastProbe(r.stored, p.share, p.barrier)
	p.login = &session.Login{LoginConfig: session.LoginConfig{
		Plan: r.plan, Queue: r.queue, Slots: p.slots, Share: p.share, Barrier: p.barrier, Log: r.log,
		Client: client, Shared: r.cluster.shared(),
		Lock: r.cluster.lock, Send: hosts.Send, Exempt: sitemaps.IsGuess,
	}}
	memos := incremental.New(r.plan, r.history, r.queue)
	pages := &pageHandler{plan: r.plan, memos: memos, hosts: hosts, bodies: bodies}
	kinds := handlers{
		page: multipage.New(multipage.Config{Plan: r.plan, Hosts: hosts, Memos: memos, Bodies: bodies, Queue: r.queue, Pages: pages}),
		sitemap: &sitemaps.Handler{
			Plan: r.plan, Queue: r.queue, Hosts: hosts, Private: r.private, LastRun: r.history.Last, Log: r.log, Halt: p.halt,
		},
	}

	p.commit = &commitStage{queue: r.queue, cluster: r.cluster, slots: p.slots, results: newResults(), halt: p.halt}
	p.commit.committed = func(items int) {
		for _, feed := range p.outputs.Streaming() {
			feed.Committed(items, p.barrier)
		}
	}
	p.fetch = &fetchStage{plan: r.plan, queue: r.queue, private: r.private, hosts: hosts, session: p.login, handlers: kinds}
	p.parse = &parseStage{
		plan: r.plan, queue: r.queue, private: r.private, hosts: hosts, session: p.login, handlers: kinds,
		share: p.share, results: p.commit.results,
		inOrder: !r.cluster.shared(), // a shared store drops the result of a lease that has expired
	}
	return p
}

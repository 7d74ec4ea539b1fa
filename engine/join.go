package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/frontier"
)

// invitationKey is where a run on a shared store keeps its invitation.
const invitationKey = "invitation"

// invitation is the terms on which other nodes may work on a run. The job's
// owner writes a new one whenever it starts, continues or reopens the run.
type invitation struct {
	ID string `json:"id"`
	// Since is the ID of the first in an unbroken line of invitations with these terms.
	Since string `json:"since"`
	terms
}

type terms struct {
	Parsers  []string      `json:"parsers"`
	Revision string        `json:"revision"`
	Limits   trawl.Limits  `json:"limits"`
	Lease    time.Duration `json:"lease"`
	Recipe   []byte        `json:"recipe,omitempty"`
	Outputs  []string      `json:"outputs,omitempty"` // the sinks that other nodes may feed
	TrimFor  []string      `json:"trim_for,omitempty"`
}

// errNewTerms is why a node leaves a run that it will join again.
var errNewTerms = errors.New("the run's terms have changed")

func (c *crawl) invite(ctx context.Context, cfg Config) error {
	if c.peers == nil {
		return nil
	}
	inv := invitation{terms: terms{
		Parsers: c.plan.identity.Parsers, Revision: c.plan.Revision, Limits: c.plan.Limits,
		Lease: cfg.Lease, Recipe: cfg.Recipe, TrimFor: c.outputs.trimFor,
	}}
	inv.Limits.Concurrency = 0 // each node has its own
	for _, f := range c.outputs.feeds {
		if f.Shared() {
			inv.Outputs = append(inv.Outputs, f.name)
		}
	}
	last, err := readInvitation(ctx, c.run)
	if err != nil {
		return err
	}
	if inv.ID, inv.Since = rand.Text(), last.Since; inv.Since == "" || !reflect.DeepEqual(inv.terms, last.terms) {
		inv.Since = inv.ID
	}
	raw, err := json.Marshal(inv)
	if err != nil {
		return err
	}
	return c.run.Put(ctx, invitationKey, raw)
}

func readInvitation(ctx context.Context, run frontier.Run) (inv invitation, err error) {
	raw, err := run.Get(ctx, invitationKey)
	if err == nil && len(raw) > 0 {
		err = json.Unmarshal(raw, &inv)
	}
	return inv, err
}

// withdraw keeps nodes from joining on the old terms a run that is to be reopened.
func (c *crawl) withdraw(ctx context.Context) error {
	if _, shared := c.store.(frontier.Shared); !shared {
		return nil
	}
	return c.run.Put(ctx, invitationKey, nil)
}

// invitationTo returns a job's latest run and its invitation, which has no ID if
// there is nothing to join.
func invitationTo(ctx context.Context, store frontier.Store, job string) (run frontier.Run, inv invitation, err error) {
	if run, err = frontier.Latest(ctx, store, job); err != nil {
		return nil, inv, err
	}
	state, err := run.Await(ctx, "")
	if err != nil || state != frontier.Running && state != frontier.Paused {
		return nil, inv, err
	}
	inv, err = readInvitation(ctx, run)
	return run, inv, err
}

// join readies the loop for a run that another process owns. Of spider it takes
// the parsers and the look of requests; scope and limits are the run's.
func (n *node) join(ctx context.Context, run frontier.Run, inv invitation, spider trawl.Spider, cfg Config) (*crawl, error) {
	info, err := run.Info(ctx)
	if err != nil {
		return nil, err
	}
	spider.Name, spider.Limits = info.Job, inv.Limits
	spider.Limits.Concurrency = n.Concurrency
	p, err := newPlan(&spider)
	switch {
	case err != nil:
		return nil, invalidError{err}
	case !slices.Equal(p.identity.Parsers, inv.Parsers):
		return nil, invalidError{fmt.Errorf("its parsers are %q, and this node's are %q", inv.Parsers, p.identity.Parsers)}
	case p.Revision != inv.Revision:
		return nil, invalidError{errors.New("its parsers are of another revision than this node's")}
	}
	p.limits.Joined = true
	c := newCrawl(p, cfg)
	c.store, c.run = frontier.Unwrap(cfg.Store), run
	adopt := func(ctx context.Context, _ Config) error { return c.adoptScope(ctx, info) }
	startHosts := func(ctx context.Context, _ Config) error { return p.loadStartHosts(ctx, run, info) }
	sinks := func(ctx context.Context, cfg Config) error { return n.joinSinks(ctx, c, inv, cfg) }
	return c, c.prepare(ctx, cfg, adopt, startHosts, c.openHistory, sinks, c.openQueue, c.openFetcher)
}

// joinSinks feeds those of a worker's sinks that the run's owner shares.
func (n *node) joinSinks(ctx context.Context, c *crawl, inv invitation, cfg Config) error {
	for i, sink := range cfg.Sinks {
		name := deliver.Name(sink, i)
		if !deliver.Shareable(sink) || !slices.Contains(inv.Outputs, name) {
			n.Logger.Info(fmt.Sprintf("%s shares no output named %s", c.plan.name, name))
			continue
		}
		feed, err := deliver.Join(ctx, c.run.(frontier.SharedRun), name, sink, cfg.Lease, n.turns[name])
		if errors.Is(err, deliver.ErrElsewhere) {
			n.Logger.Warn(fmt.Sprintf("leaving the output %s of %s to other nodes: %v", name, c.plan.name, err))
			continue
		} else if err != nil {
			return err
		}
		n.Logger.Info(fmt.Sprintf("delivering the items of %s to %s", c.plan.name, name))
		c.outputs.add(feed)
		c.outputs.trimFor = inv.TrimFor
	}
	return nil
}

// handBackOn returns a context for requests, which ends with working, and on a shared
// store as soon as the node is interrupted: other nodes can have its pages at once.
func (c *crawl) handBackOn(interrupt, working context.Context) (context.Context, func()) {
	requesting, cutOff := context.WithCancel(working)
	stop := context.AfterFunc(interrupt, func() {
		if c.peers != nil && !errors.Is(context.Cause(interrupt), errNewTerms) {
			cutOff()
		}
	})
	return requesting, func() { stop(); cutOff() }
}

// watchSinks stops all nodes while one of this process's sinks is far behind, and
// trims what the sinks have. The barrier alone would stop only this node, and knows
// only of its items.
func (c *crawl) watchSinks(ctx context.Context) {
	if c.peers == nil || len(c.outputs.streaming()) == 0 {
		return
	}
	for {
		if frontier.Sleep(ctx, nil, time.Now().Add(logPoll)); ctx.Err() != nil {
			return
		}
		info, errInfo := c.run.Info(ctx)
		stored, err := c.run.Cursors(ctx)
		if errInfo != nil || err != nil {
			continue // the loop meets it too
		}
		c.peers.SetBackpressure(slices.ContainsFunc(c.outputs.streaming(), func(f *feed) bool {
			cursor, _ := f.State()
			if i := slices.IndexFunc(stored, func(s frontier.Cursor) bool { return s.Sink == f.name }); i >= 0 && f.Shared() {
				cursor = stored[i] // other nodes may have moved it
			}
			return info.ItemCount()-cursor.Delivered > maxBacklog
		}))
		if err := c.outputs.trim(ctx); err != nil {
			c.halt(err)
		}
	}
}

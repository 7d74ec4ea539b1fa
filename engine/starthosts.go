package engine

import (
	"context"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/weburl"
)

// startHostsKey holds the start URLs' hosts and schemes, for a process that has not read them.
const startHostsKey = "start hosts"

// saveStartHosts is for a plan that has read its starts.
func (p *plan) saveStartHosts(ctx context.Context, run frontier.Run) error {
	return run.Put(ctx, startHostsKey, p.headers.Starts.Encode())
}

// loadStartHosts gives the plan the start hosts that the run began with. The plan must
// have the run's scope.
func (p *plan) loadStartHosts(ctx context.Context, run frontier.Run, info frontier.Info) error {
	stored, err := run.Get(ctx, startHostsKey)
	if err != nil {
		return err
	}
	p.headers.Starts = credential.DecodeHosts(stored)
	if len(stored) > 0 {
		return nil
	}
	// Version 0.1.0 stored no schemes, so they come from the starts that are at hand.
	was, err := identityOf(info)
	if err != nil {
		return err
	}
	p.headers.SchemesUnknown = true
	add := func(url string) {
		u, err := weburl.Typed(url)
		if err == nil && p.scope.IsHome(u) {
			p.headers.Starts.Add(u)
		}
	}
	add(was.FirstStart)
	for _, start := range p.Start {
		add(start.URL)
	}
	return nil
}

package plan

import (
	"context"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/weburl"
)

// startHostsKey holds the start URLs' hosts and schemes, for a process that has not read them.
const startHostsKey = "start hosts"

// SaveStartHosts stores the start hosts with the run. The plan must have read its starts.
func (p *Plan) SaveStartHosts(ctx context.Context, run frontier.Run) error {
	return run.Put(ctx, startHostsKey, p.StartHosts.Encode())
}

// LoadStartHosts gives the plan the start hosts that the run began with. The plan must
// have the run's scope.
func (p *Plan) LoadStartHosts(ctx context.Context, run frontier.Run, info frontier.Info) error {
	stored, err := run.Get(ctx, startHostsKey)
	if err != nil {
		return err
	}
	p.StartHosts = credential.DecodeHosts(stored)
	if len(stored) > 0 {
		return nil
	}
	// Version 0.1.0 stored no schemes, so they come from the starts that are known.
	was, err := IdentityOf(info)
	if err != nil {
		return err
	}
	p.SchemesUnknown = true
	add := func(url string) {
		u, err := weburl.Typed(url)
		if err == nil && p.Scope.IsHome(u) {
			p.StartHosts.Add(u)
		}
	}
	add(was.FirstStart)
	for _, start := range p.Spider.Start {
		add(start.URL)
	}
	return nil
}

package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/limits/hostdelay"
	"github.com/trawl/trawl/internal/web/action"
	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/remote/internal/dispatch"
	"github.com/trawl/trawl/remote/internal/wire"
)

// Job is what workers must know of a crawl.
type Job struct {
	// Spider's parsers of the type [Parser] run on the workers that have them.
	Spider *trawl.Spider
	// Source is JSON from which a [Worker]'s Load makes the other parsers. If it is
	// nil they run in this process, on the bodies that workers fetch.
	Source []byte
	// Bodies brings each body here before a worker parses it, for middleware that
	// reads them. It is slower.
	Bodies bool
	// PublicOnly has the workers refuse private addresses.
	PublicOnly bool
	// AllowPrivate lets every request connect to a private address. PublicOnly overrides it.
	AllowPrivate bool
}

type fetcher struct {
	client *dispatch.Client
	job    Job
}

// Fetcher returns the fetcher for one crawl. A page that a worker has parsed comes
// without its body, and with a Parser that gives the worker's output. Whatever is
// the fault of a worker or the carrier is a Blameless [trawl.Error].
func (c *Client) Fetcher(job Job) (trawl.Fetcher, error) {
	if job.Spider == nil || job.Source != nil && !json.Valid(job.Source) {
		return nil, errors.New("a remote job needs a spider, and JSON as its source if it has one")
	}
	for name, parser := range job.Spider.Parsers {
		if _, named := parser.(Parser); named {
			if err := (wire.Need{Stage: wire.Parsing, Name: name}).Check(); err != nil {
				return nil, err
			}
		}
	}
	return &fetcher{(*dispatch.Client)(c), job}, nil
}

// Trouble is what the engine looks for, to show in a run's status.
func (f *fetcher) Trouble() []string { return f.client.Trouble() }

func (f *fetcher) Fetch(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
	defer budget.From(ctx).Pause()() // the worker keeps the time
	parse, parser := f.parsing(req)
	// A request with secrets filled in is shown to no parser. Its page is sent in a
	// task of its own, once the engine has put back the URL as it is stored.
	apart := parse != nil && (len(req.Secrets) > 0 || f.job.Bodies)
	call := &wire.Call{Task: &wire.Task{Request: f.request(req)}, Needs: []wire.Need{{Stage: wire.Fetching, Name: req.Worker}}, Secret: len(req.Secrets) > 0}
	if parse != nil && !apart {
		call.Task.Parse, call.Needs = parse, append(call.Needs, parser)
	}
	reservation, err := reserveHost(ctx, req)
	if err != nil {
		return nil, err
	}
	call.Task.Request.DelayMS = max(call.Task.Request.DelayMS, reservation.Delay.Milliseconds())
	reply, failure := f.client.Fetch(ctx, call, req.Delay)
	reservation.Release()
	if failure != nil && failure.Reason == wire.ReasonUnknownLabel && req.Purpose == trawl.ForRobots {
		// One page's misspelt label must not cost the whole host its robots.txt.
		anywhere := *req
		anywhere.Worker = ""
		return f.Fetch(ctx, &anywhere)
	}
	if failure != nil {
		return nil, failure.Local()
	}

	got := reply.Response
	resp := &trawl.Response{
		Request: req, URL: req.URL, Status: got.Status, Header: got.Headers.HTTP(), Body: got.Body,
		Charset: got.Charset, FetchedAt: time.Now(), Took: max(got.Took(), time.Nanosecond), Private: got.Private,
		Partial: wire.Clip(got.Partial, 2000), ActionsDone: got.ActionsDone, Storage: got.Storage,
	}
	if apart {
		resp.Parser = trawl.ParserFunc(f.parse)
	} else if parse != nil {
		resp.Parser = parsed{reply}
	}
	return resp, nil
}

// reserveHost keeps all other requests from a host while a worker repeats a page's actions.
// The worker cannot ask the store before each request that they cause.
func reserveHost(ctx context.Context, req *trawl.Request) (hostdelay.Reservation, error) {
	if !slices.ContainsFunc(req.Actions, action.Repeats) {
		return hostdelay.Unreserved(), nil
	}
	u, err := weburl.Parse(req.URL)
	if err != nil {
		return hostdelay.Unreserved(), &trawl.Error{Reason: "bad request", Err: err}
	}
	return hostdelay.Reserve(ctx, u.HostPort())
}

// parsing returns how workers parse a request's page, or nil if they do not.
func (f *fetcher) parsing(req *trawl.Request) (*wire.Parse, wire.Need) {
	parser := f.job.Spider.Parsers[req.Parser]
	_, named := parser.(Parser)
	if parser == nil || req.Sitemap || !named && f.job.Source == nil {
		return nil, wire.Need{}
	}
	parse := &wire.Parse{Parser: req.Parser, Args: req.Args, Depth: req.Depth}
	if named {
		return parse, wire.Need{Stage: wire.Parsing, Name: req.Parser}
	}
	parse.Spider = f.job.Source
	return parse, wire.Need{Stage: wire.Parsing}
}

func (f *fetcher) request(req *trawl.Request) wire.Request {
	headers := wire.Header{"User-Agent": {"trawl/" + trawl.Version}} // robots.txt was read for this name
	for name, values := range wire.HeaderOf(req.Header) {
		headers[http.CanonicalHeaderKey(name)] = values
	}
	access := req.Private
	if f.job.AllowPrivate {
		access = trawl.PrivateAny
	}
	sent := wire.Request{
		URL: req.URL, Method: cmp.Or(req.Method, http.MethodGet), Headers: headers, Body: req.Body,
		TimeoutMS: max(cmp.Or(req.Timeout, 30*time.Second).Milliseconds(), 1), MaxBody: cmp.Or(req.MaxBody, 32<<20),
		CutBody: req.CutBody, HTMLOnly: req.HTMLOnly, KeepPDF: req.KeepPDF, PublicOnly: f.job.PublicOnly, Private: wire.PrivateName(access),
		Render: req.Render && !req.Sitemap, WaitFor: req.WaitFor, Actions: req.Actions, Capture: req.Capture, Storage: req.Storage,
	}
	if len(req.Actions) > 0 {
		sent.DelayMS = req.Delay.Milliseconds()
	}
	return sent
}

// parse has a worker parse a page that is here.
func (f *fetcher) parse(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
	parse, parser := f.parsing(page.Request)
	task := wire.Task{Parse: parse, Request: f.request(page.Request)}
	fetched := &wire.Response{Status: page.Status, Headers: wire.HeaderOf(page.Header), Body: page.Body, Charset: page.Charset, FetchedAt: page.FetchedAt}
	reply, failure := f.client.Send(ctx, &wire.Call{Task: task.Fetched(fetched), Needs: []wire.Need{parser}})
	if failure != nil {
		return failure.Local()
	}
	return parsed{reply}.Parse(ctx, page, out)
}

// parsed is a parser whose work is done.
type parsed struct{ reply *wire.Reply }

func (p parsed) Parse(_ context.Context, page *trawl.Response, out *trawl.Output) error {
	switch {
	case p.reply.Error != nil:
		return p.reply.Error.Local()
	case p.reply.Output == nil: // middleware has made a page of what was none
		return fmt.Errorf("the worker did not parse the page, which answered %d", p.reply.Response.Status)
	case p.reply.Output.NoFollow:
		page.KnownNoFollow = true
		page.LinksListed = true
	}
	return p.reply.Output.AddTo(out)
}

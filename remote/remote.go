// Package remote has a crawl's pages fetched and parsed by other processes, in
// any language.
//
// A carrier's package (jsonrpc, amqp, kafka or redis) dials a [Client], whose
// Fetcher goes into the engine's Config, and serves a [Worker]. The crawl alone
// holds the store, the cookies and the hosts' turns, and checks all that a worker
// returns, so a carrier may lose, repeat or delay messages without harm.
// docs/protocol.md describes the messages.
package remote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/remote/internal/dispatch"
	"github.com/trawl/trawl/remote/internal/wire"
)

// Config sets up a Client. The zero value is ready.
type Config struct {
	// Patience is how long a task may take to reach a fetcher, and again to be
	// parsed: 10s. The workers' clocks must be well within it of the crawl's.
	Patience time.Duration
	// Logger hears of workers that come, go and fail.
	Logger *slog.Logger
}

// Client sends tasks to workers. A carrier's Dial makes one, and any number of
// crawls may share it.
type Client dispatch.Client

// Close ends the client's connections. No crawl may be using it.
func (c *Client) Close() error { return (*dispatch.Client)(c).Close() }

// Worker says what a process does for crawls. It runs the stages whose fields are set.
type Worker struct {
	// Fetcher makes the requests.
	Fetcher trawl.Fetcher
	// PublicFetcher makes those that must not reach a private address. If it is
	// nil, they fail.
	PublicFetcher trawl.Fetcher
	// Labels brings it the requests whose Worker field names one of them, besides
	// those that name none.
	Labels []string

	// Parsers are those that a spider leaves to workers; see [Parser].
	Parsers map[string]trawl.Parser
	// Load makes the spider of a [Job]'s Source, for its parsers.
	Load func(source []byte) (*trawl.Spider, error)

	// Sink opens the place for a run's items, which come over JSON-RPC only. A sink
	// that is an io.Closer is closed when the run has ended.
	Sink func(ctx context.Context) (trawl.Sink, error)

	// Concurrency is the most tasks that it works on at once: 64. Of those, one for
	// each core is in a parser.
	Concurrency int
	// Logger hears of each task at the level Debug, and of trouble at Info and Warn.
	Logger *slog.Logger
}

// Check returns what is wrong with the worker, as serving it would.
func (w Worker) Check() error {
	switch {
	case w.Concurrency < 0:
		return errors.New("the worker's concurrency is negative")
	case w.Fetcher == nil && len(w.Labels) > 0:
		return errors.New("labels are for a worker that fetches")
	case w.Fetcher == nil && w.Load == nil && len(w.Parsers) == 0 && w.Sink == nil:
		return errors.New("the worker has no fetcher, parser or sink")
	}
	for _, label := range w.Labels {
		if err := (wire.Need{Stage: wire.Fetching, Name: label}).Check(); err != nil {
			return err
		}
	}
	for name := range w.Parsers {
		if err := (wire.Need{Stage: wire.Parsing, Name: name}).Check(); err != nil {
			return err
		}
	}
	return nil
}

// Parser stands in a spider's Parsers for one that workers have under that name.
type Parser struct{}

// Parse is only called in a crawl that has no workers, and fails the page.
func (Parser) Parse(_ context.Context, page *trawl.Response, _ *trawl.Output) error {
	return &trawl.Error{Reason: "unknown parser", Err: fmt.Errorf("only workers have the parser %q, and this crawl has none", page.Request.Parser)}
}

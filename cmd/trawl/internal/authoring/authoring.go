// Package authoring helps a server's clients to write spiders. It tries, learns and repairs
// a spider, and reads or previews a page. No call changes a job.
//
// What a client sends is confined like a submitted job.
package authoring

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/tempstore"
	"github.com/trawl/trawl/cmd/trawl/internal/try"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

const (
	// maxCalls is how many calls run at once. The others wait.
	maxCalls = 4
	// callTimeout includes that wait.
	callTimeout = 5 * time.Minute
)

// ErrFetch reports that a page which a call needs could not be fetched.
var ErrFetch = errors.New("the page could not be fetched")

// Config sets up a Service.
type Config struct {
	// Options are the server's. Only those for the network, the browser and secrets are used.
	Options jobspec.Options
	// Accept applies the server's rules to a submission.
	Accept func(context.Context, jobspec.Submission) (*jobspec.Served, error)
	Jobs   Jobs
	Store  frontier.Store
}

// Jobs has the server's jobs.
type Jobs interface {
	// Spec returns the settings of a job's next run. It fails for a job without a spider.
	Spec(ctx context.Context, job string) (*jobspec.Spec, error)
}

// Service answers the calls.
type Service struct {
	cfg   Config
	cache try.Cache // only for confined spiders, so that none gets a page that it may not fetch
	slots chan struct{}
}

// New returns a service. It holds nothing that must be closed.
func New(cfg Config) *Service {
	cfg.Options = jobspec.Options{
		Network: cfg.Options.Network, Browser: cfg.Options.Browser, Getenv: cfg.Options.Getenv, Logger: slog.New(slog.DiscardHandler),
		SharedLimits: tempstore.LimitsOf(cfg.Store),
	}
	return &Service{cfg: cfg, cache: try.NewMemoryCache(), slots: make(chan struct{}, maxCalls)}
}

// limited runs a call within the service's limits, and classifies its error.
func limited[T any](ctx context.Context, s *Service, call func(context.Context) (T, error)) (result T, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, fmt.Errorf("%w: the call took over %v", context.DeadlineExceeded, callTimeout))
	defer cancel()
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return result, context.Cause(ctx)
	}
	result, err = call(ctx)
	if err != nil && ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	_, notDone := errors.AsType[*frontier.PageError](err)
	if (notDone || errors.Is(err, tempstore.ErrRateLimited)) && !errors.Is(err, ErrFetch) {
		return result, fmt.Errorf("%w: %w", ErrFetch, err)
	}
	return result, err
}

// accept returns the confined spec of a submission.
func (s *Service) accept(ctx context.Context, sub jobspec.Submission) (*jobspec.Spec, error) {
	served, err := s.cfg.Accept(ctx, sub)
	if err != nil {
		return nil, err
	}
	return &served.Spec, nil
}

// absoluteURL completes the URL in a request's field, and leaves out its password.
func absoluteURL(field, typed string) (string, error) {
	if typed == "" {
		return "", invalid.Fieldf(field, "give the page's URL")
	}
	u, err := weburl.Typed(typed)
	if err != nil {
		return "", invalid.Field(field, err)
	}
	return u.Anonymous().String(), nil
}

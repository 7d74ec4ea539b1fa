package engine

import (
	"context"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	// jobPoll is how often a worker looks for jobs without a notification.
	jobPoll = 10 * time.Second
	// rejoinAfter is how long a worker waits before it rejoins a job that it left after an error.
	rejoinAfter = 30 * time.Second
)

// Worker describes a node that helps with the jobs of a shared store.
type Worker struct {
	// Config gives the Store, and may give a Fetcher, a Logger, and a Lease that
	// overrides the jobs' own. Its Sinks, each a [trawl.Sharer], take part in the
	// delivery of every job that has a sink of the same name and does not hold it.
	// The rest is for whoever starts a job.
	Config
	// Concurrency is the most requests in flight for all jobs together, which
	// share it fairly: 64 if zero. If the Config has a Pool, that decides instead.
	Concurrency int

	// Spiders are those that the node can run, each for the job with its Name. The
	// parsers' names and the Revision must be those that the job was started with.
	// Starts, scope and limits are the run's.
	Spiders []*trawl.Spider
	// Load, if set, is asked for the spider of any other job, given the job's
	// Config.Recipe, and may change the Config for that job. An error leaves the
	// job to other nodes. ctx ends once the node has left the job.
	Load func(ctx context.Context, job string, recipe []byte, cfg *Config) (*trawl.Spider, error)
}

// Work makes the process a node of a cluster until ctx ends, and then hands back
// what it has leased and returns nil. It joins each run that it has the spider
// for, and stays even if the process that started the run dies. That process
// alone publishes.
func Work(ctx context.Context, w Worker) error {
	n, err := newNode(w)
	if err != nil {
		return invalidError{err}
	}
	if err := checkStore(ctx, n.store, n.Logger); err != nil {
		return err
	}
	defer n.running.Wait()
	working, stop := context.WithCancel(ctx)
	defer stop()
	working = frontier.WithRetryPolicy(working, frontier.RetryPolicy{Until: working.Done(), Log: n.Logger})
	for first := true; ctx.Err() == nil; first = false {
		changed, err := n.store.Watch(working)
		if err == nil && first {
			n.Logger.Info("waiting for jobs")
		}
		if err == nil {
			err = n.scanJobs(working)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-changed:
		case <-n.left:
		case <-time.After(jobPoll):
		case <-ctx.Done():
		}
	}
	return nil
}

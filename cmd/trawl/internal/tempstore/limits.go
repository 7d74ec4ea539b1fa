package tempstore

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"github.com/trawl/trawl/internal/frontier"
)

// Limits gives temporary stores the rate limits of a store that has jobs.
//
// A store grants slots only to a run's queue. So Limits keeps an empty run there for each
// crawl that goes on at the same time, and uses it again for later ones. Their names are
// no valid job names, and are not listed.
type Limits struct {
	store frontier.Store
	inUse sync.Map // of the names that this process has claimed
}

// LimitsOf returns the limits of a store. It holds nothing that must be closed.
func LimitsOf(store frontier.Store) *Limits { return &Limits{store: store} }

// open returns a queue that has no pages.
func (l *Limits) open(ctx context.Context, policy frontier.Policy) (frontier.Queue, error) {
	name, release, err := l.claim(ctx)
	if err != nil {
		return nil, err
	}
	run, err := frontier.Latest(ctx, l.store, name)
	if errors.Is(err, frontier.ErrNoJob) {
		run, err = l.store.Create(ctx, name, []byte("{}"))
	}
	var queue frontier.Queue
	if err == nil {
		queue, err = run.Queue(ctx, frontier.Policy{PerHost: policy.PerHost, Delay: policy.Delay})
	}
	if err != nil {
		release()
		return nil, err
	}
	return claimedQueue{Queue: queue, release: release}, nil
}

// claim takes the first name that no process is using.
func (l *Limits) claim(ctx context.Context) (name string, release func(), err error) {
	for n := 1; ; n++ {
		name := ".slots-" + strconv.Itoa(n)
		if _, used := l.inUse.LoadOrStore(name, true); used {
			continue
		}
		unclaim, err := l.store.Claim(ctx, name)
		if err == nil {
			return name, sync.OnceFunc(func() {
				unclaim()
				l.inUse.Delete(name)
			}), nil
		}
		l.inUse.Delete(name)
		if _, busy := errors.AsType[*frontier.BusyError](err); !busy {
			return "", nil, err
		}
	}
}

type claimedQueue struct {
	frontier.Queue
	release func()
}

func (q claimedQueue) Close() error {
	defer q.release()
	return q.Queue.Close()
}

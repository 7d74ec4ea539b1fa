package redis

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	// claimLife is how long a claim outlasts its holder.
	claimTTL     = 5 * time.Second
	claimRenewal = 500 * time.Millisecond
	claimPoll    = 100 * time.Millisecond
)

// claim is a key that its holder renews. One that has lapsed, while its holder was
// frozen or cut off, is taken again unless someone else has been quicker.
type claim struct {
	store  *store
	key    string
	holder string // an id, a space, and a description
	rival  atomic.Pointer[string]
}

func errClaimLost(rival string) error {
	return fmt.Errorf("this process was out of touch with Redis for too long, and the job has been taken over by %s", describeHolder(rival))
}

func describeHolder(holder string) string {
	_, description, _ := strings.Cut(holder, " ")
	return description
}

func (s *store) newClaim(key string) *claim {
	return &claim{store: s, key: key, holder: fmt.Sprintf("%s the process %s, since %s", randomID(), s.name, time.Now().Format(time.DateTime))}
}

// set takes, renews or with zero ends the claim, or returns who has it until when.
func (c *claim) set(ctx context.Context, life time.Duration) (rival string, until int64, err error) {
	reply, err := c.store.eval(ctx, "claim", []string{c.key}, c.holder, life.Milliseconds())
	if found := list(reply); len(found) == 2 {
		return text(found[0]), number(found[1]), err
	}
	return "", 0, err
}

// take waits for the claim. If ifDead is set, it returns the holder as soon as
// that shows a sign of life.
func (c *claim) acquire(ctx context.Context, ifDead bool) (rival string, err error) {
	for first := int64(0); ; frontier.Sleep(ctx, nil, time.Now().Add(claimPoll)) {
		var until int64
		err := c.store.withRetry(ctx, func(ctx context.Context) (err error) {
			rival, until, err = c.set(ctx, claimTTL)
			return err
		})
		if err != nil || rival == "" || ifDead && first != 0 && until != first {
			return rival, err
		}
		first = until
	}
}

// keep renews the claim until release is called.
func (c *claim) keepAlive() (release func()) {
	ctx, stop := context.WithCancel(context.Background())
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			if frontier.Sleep(ctx, nil, time.Now().Add(claimRenewal)); ctx.Err() != nil {
				return
			}
			if rival, _, _ := c.set(ctx, claimTTL); rival != "" { // after an error, the next one may do
				c.rival.Store(&rival)
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		stop()
		renewing.Wait()
		_, _, _ = c.set(context.Background(), 0) // it lapses by itself
	})
}

func (s *store) claimKey(job string) string { return s.key("claim:" + job) }

func (s *store) Claim(ctx context.Context, job string) (func(), error) {
	c := s.newClaim(s.claimKey(job))
	if held := s.claimOn(job); held != nil {
		return nil, &frontier.BusyError{Job: job, Owner: describeHolder(held.holder)}
	}
	if rival, err := c.acquire(ctx, true); err != nil {
		return nil, err
	} else if rival != "" {
		return nil, &frontier.BusyError{Job: job, Owner: describeHolder(rival)}
	}
	release := c.keepAlive()
	if err := s.checkLatest(ctx, job); err != nil {
		release()
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.claims[job] = c
	return sync.OnceFunc(func() {
		s.mu.Lock()
		delete(s.claims, job)
		s.mu.Unlock()
		release()
	}), nil
}

// claimOn returns this store's claim on a job, or nil.
func (s *store) claimOn(job string) *claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.claims[job]
}

// id is what a script compares with the claim's key, to refuse an ousted owner.
func (c *claim) id() string {
	if c == nil {
		return ""
	}
	return c.holder
}

// check fails if the claim has gone to someone else.
func (c *claim) check() error {
	if c != nil && c.rival.Load() != nil {
		return errClaimLost(*c.rival.Load())
	}
	return nil
}

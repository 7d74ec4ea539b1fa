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
	// claimTTL is how long a claim lasts after its holder has died.
	claimTTL     = 5 * time.Second
	claimRenewal = 500 * time.Millisecond
	claimPoll    = 100 * time.Millisecond
)

// claim is a lock: a key with a TTL that its holder renews. If it expires while its holder
// is suspended or disconnected, the holder takes it again, unless another process has.
type claim struct {
	store   *store
	key     string
	holder  string                 // an ID, a space, and a description
	takenBy atomic.Pointer[string] // the new holder, if the claim is lost
}

func errClaimLost(holder string) error {
	return fmt.Errorf("this process could not reach Redis for too long, and the job has been taken over by %s", describeHolder(holder))
}

func describeHolder(holder string) string {
	_, description, _ := strings.Cut(holder, " ")
	return description
}

func (s *store) newClaim(key string) *claim {
	return &claim{store: s, key: key, holder: fmt.Sprintf("%s the process %s, since %s", randomID(), s.name, time.Now().Format(time.DateTime))}
}

// set takes or renews the claim, or with a zero ttl releases it. If another process
// holds it, set returns that holder and when its claim expires.
func (c *claim) set(ctx context.Context, ttl time.Duration) (other string, expires int64, err error) {
	reply, err := c.store.eval(ctx, "claim", []string{c.key}, c.holder, ttl.Milliseconds())
	if found := list(reply); len(found) == 2 {
		return text(found[0]), number(found[1]), err
	}
	return "", 0, err
}

// acquire waits for the claim. With onlyIfDead it waits only for a dead holder's claim
// to expire: if the holder renews it, acquire returns that holder.
func (c *claim) acquire(ctx context.Context, onlyIfDead bool) (other string, err error) {
	var previous int64
	for {
		var expires int64
		err := c.store.withRetry(ctx, func(ctx context.Context) (err error) {
			other, expires, err = c.set(ctx, claimTTL)
			return err
		})
		renewed := previous != 0 && expires != previous
		if err != nil || other == "" || onlyIfDead && renewed {
			return other, err
		}
		previous = expires
		frontier.Sleep(ctx, nil, time.Now().Add(claimPoll))
	}
}

// keepAlive renews the claim until release is called.
func (c *claim) keepAlive() (release func()) {
	ctx, stop := context.WithCancel(context.Background())
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			frontier.Sleep(ctx, nil, time.Now().Add(claimRenewal))
			if ctx.Err() != nil {
				return
			}
			other, _, _ := c.set(ctx, claimTTL) // after an error, the next renewal may succeed
			if other != "" {
				c.takenBy.Store(&other)
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		stop()
		renewing.Wait()
		_, _, _ = c.set(context.Background(), 0) // after an error, the claim expires
	})
}

func (s *store) claimKey(job string) string { return s.key("claim:" + job) }

func (s *store) Claim(ctx context.Context, job string) (func(), error) {
	c := s.newClaim(s.claimKey(job))
	if held := s.claimOn(job); held != nil {
		return nil, &frontier.BusyError{Job: job, Owner: describeHolder(held.holder)}
	}
	other, err := c.acquire(ctx, true)
	if err != nil {
		return nil, err
	}
	if other != "" {
		return nil, &frontier.BusyError{Job: job, Owner: describeHolder(other)}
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

// id is what a script compares with the claim's key, to refuse an owner that has lost the claim.
func (c *claim) id() string {
	if c == nil {
		return ""
	}
	return c.holder
}

// check fails if the claim is lost.
func (c *claim) check() error {
	if c != nil && c.takenBy.Load() != nil {
		return errClaimLost(*c.takenBy.Load())
	}
	return nil
}

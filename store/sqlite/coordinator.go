package sqlite

import (
	"fmt"
	"path/filepath"
	"sync"
	"time"
)

const (
	// aloneInterval is how often a process that is alone looks for others.
	aloneInterval = 100 * time.Millisecond
	// syncInterval is how often one that is not exchanges the state of hosts with them.
	syncInterval = 10 * time.Millisecond
	// idleInterval replaces syncInterval while it shares no host and nothing changes.
	idleInterval = 50 * time.Millisecond
	// coordinatorRetry is how long errors are retried before the crawls get them.
	coordinatorRetry = time.Minute
)

// coordinator makes the limits of hosts hold for all processes on a store. It works
// in the background while any queue is open, so leasing never waits for a file.
//
// A process that is alone only watches the folder of members. With others it
// starts requests only to the hosts that it owns; see hostRecord. A newcomer owns
// none until every member has noticed it and published what it is doing.
type coordinator struct {
	folder string
	hosts  *hosts

	mu     sync.Mutex
	queues int
	stop   func()

	// Used by one call of step at a time.
	member       *member
	table        *hostTable // nil while alone
	mustRejoin   bool
	failingSince time.Time
}

// addQueue must come before a queue's first lease, and be followed by removeQueue.
func (c *coordinator) addQueue() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queues == 0 {
		if err := c.rejoin(); err != nil {
			return c.wrap(err)
		}
		c.step()
		done := make(chan struct{})
		var running sync.WaitGroup
		running.Go(func() { c.run(done) })
		c.stop = func() { close(done); running.Wait() }
	}
	c.queues++
	return nil
}

func (c *coordinator) removeQueue() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queues--
	if c.queues > 0 {
		return
	}
	c.stop()
	c.step() // the others learn of the last requests and holds
	c.leave()
	c.failingSince = time.Time{}
	c.hosts.setFailure(nil)
}

func (c *coordinator) run(done <-chan struct{}) {
	timer := time.NewTimer(syncInterval)
	defer timer.Stop()
	for {
		select {
		case <-done:
			return
		case <-timer.C:
		}
		began := time.Now()
		c.step()
		switch {
		case c.table == nil:
			timer.Reset(aloneInterval)
		case c.table.idle:
			timer.Reset(idleInterval)
		default: // thousands of shared hosts must not take a whole core
			timer.Reset(min(max(syncInterval, 2*time.Since(began)), memberHeartbeat))
		}
	}
}

// step syncs once. While that fails, no request starts.
func (c *coordinator) step() {
	err := c.sync()
	if err == nil {
		if !c.failingSince.IsZero() {
			c.failingSince = time.Time{}
			c.hosts.setFailure(nil)
		}
		return
	}
	c.mustRejoin = true
	c.hosts.setShared(true)
	if c.failingSince.IsZero() {
		c.failingSince = time.Now()
	} else if time.Since(c.failingSince) > coordinatorRetry {
		c.hosts.setFailure(c.wrap(err))
	}
}

func (c *coordinator) sync() error {
	now := time.Now()
	if c.mustRejoin || c.member.stalled(now) {
		if err := c.rejoin(); err != nil {
			return err
		}
	}
	if err := c.member.beat(now); err != nil {
		return err
	}
	if c.table == nil {
		others, err := c.member.others(now)
		if err != nil {
			return err
		}
		c.hosts.setShared(len(others) > 0)
		if len(others) == 0 {
			return nil
		}
		if c.table, err = openHostTable(filepath.Join(c.folder, "hosts.db"), c.member, c.hosts); err != nil {
			return err
		}
	}
	shared, err := c.table.sync()
	// Under its old ID, a newcomer would take this process for one that publishes its hosts.
	c.mustRejoin = !shared
	return err
}

// rejoin starts over as a newcomer, with a new ID.
func (c *coordinator) rejoin() error {
	c.hosts.setShared(true)
	next, err := newMember(membersFolder(c.folder))
	if err != nil {
		return err
	}
	c.leave()
	c.member, c.mustRejoin = next, false
	return nil
}

func (c *coordinator) leave() {
	if c.table != nil {
		_ = c.table.close() // it holds nothing that must last
	}
	if c.member != nil {
		c.member.leave()
	}
	c.table, c.member = nil, nil
}

func (c *coordinator) wrap(err error) error {
	return fmt.Errorf("sharing rate limits with other processes, in %s: %w", c.folder, err)
}

// setShared blocks every host until its record says otherwise, or else frees them all.
func (hs *hosts) setShared(shared bool) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if !shared && hs.unpublished == nil {
		return
	}
	hs.unpublished = nil
	if shared {
		hs.unpublished = map[string]bool{}
	}
	for _, h := range hs.byName {
		h.share = hostShare{blocked: shared}
		hs.publish(h)
		h.reschedule()
	}
}

// publish has the next sync tell other processes of a change to a host.
func (hs *hosts) publish(h *host) {
	if hs.unpublished != nil {
		hs.unpublished[h.name] = true
	}
}

func (hs *hosts) setFailure(err error) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.failure = err
	for _, h := range hs.byName {
		h.reschedule() // it wakes those who wait
	}
}

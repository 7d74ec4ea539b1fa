package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/dispatch"
	"github.com/trawl/trawl/remote/internal/wire"
)

const (
	inboxCapacity = 256
	// unknownAfter, in units of Patience, is how long tasks wait for a label or a
	// named parser that has never had a worker. It is most likely misspelt.
	unknownAfter = 6
)

// client is the carrier: it sends tasks, and matches the replies in its inbox.
type client struct {
	Broker
	dispatch.Config
	inbox   string
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	pending map[string]*pending // by task
	stages  map[wire.Need]*presence
	slowest time.Duration // of the recent replies
	away    error         // why the inbox has no connection, or nil
}

// pending is a task that awaits its reply.
type pending struct {
	*wire.Call
	since time.Time // it has had workers to go to
	// cutOff is when it counts as lost if the broker went away while it had it.
	cutOff time.Time
	begun  bool
	done   chan *wire.Reply
}

// presence is what is known of the workers that meet a need.
type presence struct {
	seen         bool
	missingSince time.Time // zero unless there are none
}

// Dial returns a client whose tasks go through the broker at an address.
func Dial(ctx context.Context, address string, open Open, cfg remote.Config) (*remote.Client, error) {
	dialled, err := dispatch.New(dispatch.Config(cfg), func(cfg dispatch.Config) (wire.Carrier, error) {
		broker, err := connect(ctx, address, open)
		if err != nil {
			return nil, err
		}
		c := &client{Broker: broker, Config: cfg, inbox: broker.NewInbox(), pending: map[string]*pending{}, stages: map[wire.Need]*presence{}}
		c.life, c.stop = context.WithCancel(context.WithoutCancel(ctx))
		first := make(chan error, 1)
		var once sync.Once
		c.running.Go(func() {
			c.consume(c.life, c.inbox, Consumer{Capacity: inboxCapacity, Handle: c.receive}, func(err error) {
				report := c.connected
				once.Do(func() { report = func(err error) { first <- err } })
				report(err)
			})
		})
		select {
		case err = <-first:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.running.Go(c.watch)
		return c, nil
	})
	return (*remote.Client)(dialled), err
}

func (c *client) Close() error {
	c.stop()
	c.running.Wait()
	c.Transport.Close()
	return nil
}

// connected hears that the inbox has lost its connection, or has one again.
func (c *client) connected(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.away == nil {
		c.Logger.Warn(fmt.Sprintf("reconnecting: %v", err))
	} else if err == nil {
		c.Logger.Info("the broker is back")
		// It may have lost its messages, and workers drop their tasks with their connections.
		for _, p := range c.pending {
			p.cutOff = time.Now().Add(c.Patience / 2)
		}
	}
	c.away = err
}

// Send puts a task in the queue of its first stage, and waits.
func (c *client) Send(ctx context.Context, call *wire.Call) (*wire.Reply, error) {
	task := call.Task
	if task.ReplyTo = c.inbox; len(call.Needs) > 1 {
		task.ParseQueue = c.For(call.Needs[1])
	}
	body, err := wire.Encode(task)
	if err != nil {
		return nil, err
	}
	p := &pending{Call: call, since: time.Now(), done: make(chan *wire.Reply, 1)}
	c.mu.Lock()
	unknown := c.unknown(p)
	if unknown == nil {
		c.pending[task.ID] = p
	}
	c.mu.Unlock()
	if unknown != nil {
		return nil, unknown
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.pending, task.ID)
	}()

	// The connection is shared, so one crawl's end must not cut a message short.
	unsent := make(chan error, 1)
	go func() {
		sending, cancel := context.WithTimeout(c.life, c.Patience+sendingTime(body))
		defer cancel()
		if err := c.publish(sending, Message{Queue: c.For(call.Needs[0]), Body: body}); err != nil {
			unsent <- wire.ErrorOf(err, wire.Unavailable, "not sent")
		}
	}()
	select {
	case reply := <-p.done:
		return reply, nil
	case err := <-unsent:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// sendingTime allows for a slow line.
func sendingTime(body []byte) time.Duration { return time.Duration(len(body)>>20) * time.Second }

// receive takes a message from the inbox. One that nobody waits for is late, a
// repeat or, where the inbox is shared, another crawl's.
func (c *client) receive(_ context.Context, body []byte, _ bool) bool {
	reply := &wire.Reply{}
	failure := wire.Decode(body, reply)
	anonymous := reply.ID == ""
	if failure == nil && anonymous {
		failure = wire.Malformed(errors.New(`it has no "id"`))
	}
	c.mu.Lock()
	p := c.pending[reply.ID]
	notice := failure == nil && reply.Started && reply.Response == nil && reply.Output == nil && reply.Error == nil
	if p != nil && notice {
		p.begun = true
	} else if p != nil {
		c.slowest = max(time.Since(p.since), c.slowest-c.slowest/16)
		if failure != nil {
			reply = &wire.Reply{Worker: reply.Worker, Error: failure}
		} else if p.begun && reply.Error != nil && reply.Error.Kind == wire.Expired {
			reply.Error = errUnfinished()
		}
		if reply.Response != nil {
			c.presence(p.Needs[0]).seen = true
		}
		if reply.Output != nil {
			c.presence(p.Needs[len(p.Needs)-1]).seen = true
		}
		c.settle(p, reply)
	}
	c.mu.Unlock()
	if p != nil && notice && p.Started != nil {
		p.Started()
	}
	if failure != nil && (p != nil || anonymous) {
		sending, cancel := context.WithTimeout(c.life, c.Patience)
		defer cancel()
		_ = c.deadLetter(sending, c.Logger, c.inbox, body, failure) // its task is sent again either way
	}
	return true
}

// settle ends a task's wait. The caller holds c.mu.
func (c *client) settle(p *pending, reply *wire.Reply) {
	delete(c.pending, p.Task.ID)
	p.done <- reply
}

// presence returns the record for a need. The caller holds c.mu.
func (c *client) presence(need wire.Need) *presence {
	if c.stages[need] == nil {
		c.stages[need] = &presence{}
	}
	return c.stages[need]
}

func (c *client) missing(need wire.Need) bool { return !c.presence(need).missingSince.IsZero() }

// unknown returns the error of a task that needs a name which no worker has ever
// had, unless there may be no workers at all yet. The caller holds c.mu.
func (c *client) unknown(p *pending) (failure *wire.Error) {
	for _, need := range p.Needs {
		if !c.missing(need) {
			continue
		}
		if need.Name == "" {
			return nil
		}
		if stage := c.stages[need]; !stage.seen && time.Since(stage.missingSince) > unknownAfter*c.Patience {
			failure = need.Unknown()
		}
	}
	return failure
}

// watch asks who is there for the tasks that take a while, and gives up on those
// that are lost.
func (c *client) watch() {
	interval := min(500*time.Millisecond, c.Patience/8)
	for backoff.Sleep(c.life, interval) == nil {
		for _, need := range c.doubted(interval) {
			asking, cancel := context.WithTimeout(c.life, c.Patience)
			there, err := c.Consumers(asking, c.For(need))
			cancel()
			c.mu.Lock()
			switch stage := c.presence(need); {
			case there || err != nil: // a broker that will not say holds up no task
				stage.seen, stage.missingSince = stage.seen || there, time.Time{}
			case stage.missingSince.IsZero():
				stage.missingSince = time.Now()
			}
			c.mu.Unlock()
		}
		c.sweep()
	}
}

// doubted returns the needs that are not known to be met.
func (c *client) doubted(age time.Duration) []wire.Need {
	c.mu.Lock()
	defer c.mu.Unlock()
	needs := map[wire.Need]bool{}
	for _, p := range c.pending {
		for _, need := range p.Needs {
			if time.Since(p.since) >= age {
				needs[need] = true
			}
		}
	}
	for need := range c.stages {
		if c.missing(need) {
			needs[need] = true
		}
	}
	return slices.Collect(maps.Keys(needs))
}

func (c *client) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, p := range c.pending {
		// A task is not lost while it waits for a worker, or for the broker. To send
		// it again would only fetch its page again.
		if c.away != nil || slices.ContainsFunc(p.Needs, c.missing) {
			p.since = now
		}
		// Behind slow parsers every task is late, and none is lost.
		wait, failure := max(p.Wait, 2*c.slowest), c.unknown(p)
		switch {
		case failure != nil:
		case now.Sub(p.since) > wait:
			failure = &wire.Error{Kind: wire.Fault, Reason: wire.ReasonLost, Detail: fmt.Sprintf("no reply in %v", wait.Round(time.Second/10))}
		case now.After(p.Task.Expires), !p.cutOff.IsZero() && now.After(p.cutOff) && now.After(p.Task.StartBy):
			failure = &wire.Error{Kind: wire.Unavailable, Reason: wire.ReasonLost, Detail: "the broker or its workers were unavailable"}
		default:
			continue
		}
		c.settle(p, &wire.Reply{Error: failure})
	}
}

func (c *client) Trouble() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.away != nil {
		return []string{"reconnecting: " + c.away.Error()}
	}
	lines := map[string]bool{}
	for _, p := range c.pending {
		for _, need := range p.Needs {
			if c.missing(need) {
				lines[fmt.Sprintf("waiting: %s (the queue %s)", need.Missing(), c.For(need))] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(lines))
}

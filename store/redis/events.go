package redis

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/trawl/trawl/internal/frontier"
)

// events is a store's only subscription, which lets idle nodes sleep. A message is only
// a hint: everything that waits for one also polls, so any message may be lost. They are:
//
//	state RUN                          the run changed state, was deleted, or got a value by Put
//	wake RUN NODE PARTITION WAIT       NODE has seen that a lease is due sooner
//	host RUN HOST                      another run has released a slot at the host
//	slow HOST                          the host has a new hold or pace; see prefetch.go
//	values RUN VERSION                 see values.go
type events struct {
	moved frontier.Signal

	starting sync.Mutex
	sub      *goredis.PubSub
	reading  sync.WaitGroup

	mu     sync.Mutex
	queues map[*queue]bool
}

// listen subscribes, unless that has been done.
func (s *store) listen(ctx context.Context) error {
	e := &s.events
	return s.withRetry(ctx, func(ctx context.Context) error {
		e.starting.Lock()
		defer e.starting.Unlock()
		if e.sub != nil {
			return nil
		}
		sub := s.client.Subscribe(ctx, s.channel())
		if _, err := sub.ReceiveTimeout(ctx, s.server.ReadTimeout); err != nil {
			_ = sub.Close() // it holds nothing
			if !isTransient(err) {
				err = fmt.Errorf("subscribing to the channel %s: %w", s.channel(), err)
			}
			return err
		}
		e.sub = sub
		messages := sub.ChannelWithSubscriptions(goredis.WithChannelSize(1000))
		e.reading.Go(func() {
			for message := range messages {
				e.dispatch(message)
			}
		})
		return nil
	})
}

func (s *store) Watch(ctx context.Context) (<-chan struct{}, error) {
	err := s.listen(ctx)
	return s.events.moved.Next(), err
}

func (e *events) close() {
	e.starting.Lock()
	defer e.starting.Unlock()
	if e.sub != nil {
		_ = e.sub.Close() // nothing is lost with it
		e.reading.Wait()
	}
}

// add starts passing events to a queue.
func (e *events) add(q *queue) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.queues == nil {
		e.queues = map[*queue]bool{}
	}
	e.queues[q] = true
}

func (e *events) remove(q *queue) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.queues, q)
}

func (e *events) dispatch(event any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	message, ok := event.(*goredis.Message)
	if !ok { // resubscribed, so any message may have been missed
		e.moved.Raise()
		for q := range e.queues {
			q.node.wakeAll()
			q.table.slowDown("")
		}
		return
	}
	words := append(strings.SplitN(message.Payload, " ", 5), "", "", "", "")
	if words[0] == "state" {
		e.moved.Raise()
		return
	}
	for q := range e.queues {
		switch {
		case words[0] == "slow":
			q.table.slowDown(words[1])
		case q.node.run.id != words[1]:
		case words[0] == "wake" && words[2] != q.node.id:
			if p := atoi(words[3]); p >= 0 && p < int64(len(q.node.parts)) {
				q.node.wake(q.node.parts[p], time.Duration(atoi(words[4]))*time.Microsecond)
			}
		case words[0] == "host":
			q.node.hostFreed(words[2])
		case words[0] == "values":
			q.values.noteVersion(atoi(words[2]))
		}
	}
}

// atoi reads a number that a script wrote. A missing one reads as zero.
func atoi(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 64)
	return n
}

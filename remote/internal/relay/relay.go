// Package relay is all that the brokers have in common: which queue a message goes
// to, when a task counts as lost, and how a worker passes one on. A broker's own
// package only moves bytes.
package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/remote/internal/wire"
)

// A Transport is a broker's queues. It makes each when it is first used, but for
// an inbox, which only its consumer makes. Its methods are called concurrently,
// and connect again if they must.
type Transport interface {
	// Publish returns once the broker has the message. One for an inbox that is gone
	// is dropped. The error is a [*wire.Error] if another try is of no use.
	Publish(ctx context.Context, m Message) error
	// Consume hands a queue's messages to c until the connection fails or ctx ends,
	// and then waits for those under way.
	Consume(ctx context.Context, queue string, c Consumer) error
	// Consumers reports whether anyone takes from a queue.
	Consumers(ctx context.Context, queue string) (bool, error)
	// NewInbox returns the name of a queue for one client's replies.
	NewInbox() string
	Close()
}

// Message is on its way to a queue.
type Message struct {
	Queue string
	Body  []byte
	// Dead says why a message for the dead-letter queue is there.
	Dead string
}

// Consumer takes a queue's messages.
type Consumer struct {
	// Capacity is how many calls of Handle may be under way.
	Capacity int
	// Ready is called once no message for the queue can be missed.
	Ready func()
	// Handle returns true for a message that may be acknowledged. again says that
	// another consumer may have had it. Its context ends only if the connection does.
	Handle func(ctx context.Context, body []byte, again bool) bool
}

// Names are the queues of all who share a prefix.
type Names string

// DefaultPrefix is that of an address that gives none.
const DefaultPrefix = "trawl"

var validPrefix = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// NewNames checks a prefix, which may be empty.
func NewNames(prefix string) (Names, error) {
	if prefix == "" {
		return DefaultPrefix, nil
	}
	if !validPrefix.MatchString(prefix) {
		return "", address.Invalid("a prefix has up to 64 letters, digits, _ and -")
	}
	return Names(prefix), nil
}

// For returns the queue of the workers that meet a need.
func (n Names) For(need wire.Need) string {
	return strings.TrimSuffix(string(n)+"."+need.Stage+"."+need.Name, ".")
}

// Dead returns the queue of the messages that could not be read.
func (n Names) Dead() string { return string(n) + ".dead" }

// Inboxes returns what the name of every inbox begins with.
func (n Names) Inboxes() string { return string(n) + ".reply" }

// IsInbox reports whether a queue holds replies.
func (n Names) IsInbox(queue string) bool { return strings.HasPrefix(queue, n.Inboxes()) }

// Broker is an open transport.
type Broker struct {
	Transport
	Names
	address string
}

// Open is how a broker's package connects to an address.
type Open func(ctx context.Context, address string) (Transport, Names, error)

func connect(ctx context.Context, address string, open Open) (b Broker, err error) {
	b.address = address
	if b.Transport, b.Names, err = open(ctx, address); err != nil {
		return b, b.blame(err)
	}
	return b, nil
}

// blame names the broker in an error, and takes the address's secrets out of it.
func (b Broker) blame(err error) error {
	shown, _ := redact.URL(b.address)
	return redact.Error(fmt.Errorf("broker %s: %w", shown, err), b.address)
}

const retryPause = 250 * time.Millisecond

// publish tries until the broker has the message or ctx ends.
func (b Broker) publish(ctx context.Context, m Message) error {
	for {
		err := b.Publish(ctx, m)
		if e, final := errors.AsType[*wire.Error](err); err == nil {
			return nil
		} else if final {
			return e
		}
		if backoff.Sleep(ctx, retryPause) != nil {
			return b.blame(err)
		}
	}
}

// maxDead is how much of an unreadable message is kept, which every broker takes.
const maxDead = 256 << 10

// deadLetter puts a message in the dead-letter queue.
func (b Broker) deadLetter(ctx context.Context, log *slog.Logger, queue string, body []byte, why error) error {
	log.Warn(fmt.Sprintf("a message in %s goes to %s: %v", queue, b.Dead(), why))
	return b.publish(ctx, Message{Queue: b.Dead(), Body: body[:min(len(body), maxDead)], Dead: wire.Clip(fmt.Sprintf("%s: %v", queue, why), 500)})
}

// consume takes from a queue until ctx ends, over one connection after another.
// It tells report of each failure, and with nil of each new beginning.
func (b Broker) consume(ctx context.Context, queue string, c Consumer, report func(error)) {
	var failures int
	c.Ready = func() { failures = 0; report(nil) }
	for {
		err := b.Consume(ctx, queue, c)
		if ctx.Err() != nil {
			return
		}
		report(b.blame(err))
		failures++
		if backoff.Sleep(ctx, backoff.After(min(failures, 4))/4) != nil {
			return
		}
	}
}

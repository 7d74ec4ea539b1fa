// Package amqp publishes items to a RabbitMQ queue or exchange, each at least
// once, as a persistent JSON message with the ID as its message-id.
package amqp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/amqpconn"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/sink/internal/outbox"
)

// maxName is the longest name, routing key or message-id in AMQP.
const maxName = 255

// Sink is a [trawl.Sink] for one queue or exchange.
type Sink struct {
	outbox  outbox.Outbox
	broker  *amqpconn.Broker
	conn    *amqpconn.Conn // nil after a failure
	timeout time.Duration

	queue, queueType     string
	exchange, routingKey string
	confirmed            bool // the queue has been given something to lose
	made                 bool // the queue was made by Open, and no run has begun since
}

// Open returns the sink for amqp(s)://user:password@host:port/vhost?queue=NAME, or
// for ?exchange=NAME. It makes the queue if there is none, and checks that it may
// publish.
func Open(ctx context.Context, destination string) (*Sink, error) {
	s, err := parse(destination)
	if err == nil {
		err = s.send(ctx, nil)
	}
	if err != nil {
		return nil, redact.Error(err, destination)
	}
	return s, nil
}

func parse(destination string) (*Sink, error) {
	a, err := address.Parse(destination, amqpconn.Schemes()...)
	if err != nil {
		return nil, err
	}
	o := a.Options()
	s := &Sink{
		// A message that is too large closes the channel, and the confirmations of
		// those before it are lost. With this limit it is as a rule sent alone.
		outbox: outbox.Outbox{Destination: destination, MaxItems: 1000, MaxBytes: 1 << 20},
		queue:  o.Text("queue"), queueType: o.Choice("queue_type", "classic", "quorum", "stream"),
		exchange: o.Text("exchange"), routingKey: o.Text("routing_key"),
		timeout: o.Duration("timeout", time.Minute),
	}
	s.broker, err = amqpconn.New(a, o)
	switch {
	case err != nil:
		return nil, err
	case (s.queue == "") == (s.exchange == ""):
		return nil, address.Invalid("give either ?queue=NAME or ?exchange=NAME")
	case s.queue != "" && s.routingKey != "", s.exchange != "" && s.queueType != "":
		return nil, address.Invalid("routing_key goes with exchange, and queue_type with queue")
	case max(len(s.queue), len(s.exchange), len(s.routingKey), len(a.Name())) > maxName:
		return nil, address.Invalid("a name or routing key has at most %d bytes", maxName)
	}
	return s, nil
}

// Begin implements [trawl.Resumer]. If the queue had to be made again, it has lost the
// items that were not read, so it gets them all again.
func (s *Sink) Begin(_ context.Context, d trawl.Delivery) (resumed bool, err error) {
	lost := s.made && len(d.Checkpoint) > 0
	s.made = false
	return !lost, nil
}

// Checkpoint implements [trawl.Resumer].
func (s *Sink) Checkpoint() []byte { return []byte("sent") }

// Write returns once the broker has confirmed the items. One that is too large,
// or that the exchange routes to no queue, is rejected.
func (s *Sink) Write(ctx context.Context, items []trawl.Item) error {
	return s.outbox.Write(ctx, items, s.send)
}

// send connects if need be, and publishes. After a failure it drops the
// connection, so that the next try looks at the queue afresh.
func (s *Sink) send(ctx context.Context, messages []*outbox.Message) (err error) {
	fresh := s.conn == nil || s.conn.IsClosed()
	if fresh {
		if s.conn, err = s.broker.Connect(ctx); err != nil {
			return classify(err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	defer s.conn.CutWith(ctx)()
	if fresh {
		err = s.prepare()
	}
	if err == nil && len(messages) > 0 {
		err = s.conn.WithChannel(func(ch *amqp.Channel) error { return s.publish(ch, messages) })
		if amqpconn.Code(err) == amqp.PreconditionFailed {
			return outbox.Refused{Err: err}
		}
	}
	if err == nil {
		return nil
	}
	blocked, late := s.conn.Blocked(), ctx.Err() != nil
	_ = s.Close()
	switch {
	case blocked != "":
		return outbox.Busy(fmt.Errorf("the broker is %s", blocked))
	case late:
		return outbox.Away(fmt.Errorf("no answer in %v", s.timeout))
	}
	return classify(err)
}

func classify(err error) error {
	switch {
	case errors.Is(err, errNack):
		return outbox.Busy(err)
	case !errors.Is(err, errLost) && amqpconn.Passing(err):
		return outbox.Away(err)
	}
	return err
}

// prepare makes the queue, and tries the right to publish in a transaction that
// it rolls back, so that no consumer sees anything.
func (s *Sink) prepare() error {
	if s.queue != "" {
		made, err := s.conn.EnsureQueue(s.queue, s.queueType)
		if err != nil {
			return err
		}
		if made && s.confirmed {
			s.confirmed = false
			return errLost
		}
		s.made = s.made || made
	}
	return s.conn.WithChannel(func(ch *amqp.Channel) error {
		if err := ch.Tx(); err != nil {
			return err
		}
		if err := ch.Publish(s.exchange, s.key("page"), false, false, amqp.Publishing{}); err != nil {
			return err
		}
		return ch.TxRollback()
	})
}

func (s *Sink) key(itemType string) string { return cmp.Or(s.queue, s.routingKey, itemType) }

var (
	errNack = errors.New("the broker did not take every message; a queue may be full")
	errLost = errors.New("the queue has gone, and with it any items that were not yet read; " +
		`it has been made anew, and "trawl items JOB -o DEST" sends them all again`)
)

func (s *Sink) publish(ch *amqp.Channel, messages []*outbox.Message) (err error) {
	if err := ch.Confirm(false); err != nil {
		return err
	}
	// A message that reaches no queue is confirmed all the same. It is returned
	// first, if it was mandatory.
	returns := ch.NotifyReturn(make(chan amqp.Return, len(messages)))
	confirmations := make([]*amqp.DeferredConfirmation, len(messages))
	for i, m := range messages {
		if max(len(m.ID), len(m.Type)) > maxName {
			m.Settle(fmt.Errorf("its id or type has more than %d bytes", maxName))
			continue
		}
		confirmations[i], err = ch.PublishWithDeferredConfirm(s.exchange, s.key(m.Type), true, false, amqp.Publishing{
			MessageId: m.ID, Type: m.Type, AppId: "trawl", ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: m.Body,
		})
		if err != nil {
			break
		}
	}
	for _, confirmation := range confirmations {
		if confirmation != nil && !confirmation.Wait() {
			err = cmp.Or(err, errNack)
		}
	}
	returned := map[string]bool{}
	for range len(returns) {
		returned[(<-returns).MessageId] = true
	}
	for i, m := range messages {
		switch {
		case confirmations[i] == nil || !confirmations[i].Acked():
		case !returned[m.ID]:
			s.confirmed = true
			m.Settle(nil)
		case s.queue != "":
			err = cmp.Or(err, fmt.Errorf("the queue %q has gone", s.queue))
		default:
			m.Settle(fmt.Errorf("the exchange %q has no queue for the key %q", s.exchange, s.key(m.Type)))
		}
	}
	return err
}

// String returns the destination without its secrets.
func (s *Sink) String() string { return s.outbox.String() }

// Shared implements [trawl.Sharer].
func (s *Sink) Shared() bool { return true }

// Close ends the sink's connection.
func (s *Sink) Close() error {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
	return nil
}

// Package amqp carries a crawl's tasks to workers through RabbitMQ.
//
// An address is amqp://user:password@host/vhost, or amqps://, with the options of
// RabbitMQ's URIs. The option prefix names a set of queues other than "trawl".
package amqp

import (
	"context"
	"crypto/rand"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/amqpconn"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/relay"
)

// Dial returns a client whose tasks go to the workers at the broker.
func Dial(ctx context.Context, address string, cfg remote.Config) (*remote.Client, error) {
	return relay.Dial(ctx, address, open, cfg)
}

// Serve works on the broker's tasks until ctx ends.
func Serve(ctx context.Context, address string, worker remote.Worker) error {
	return relay.Serve(ctx, address, open, worker)
}

// transport has one connection for publishing and one for each consumer, so that
// a broker which blocks publishers still gets the acknowledgements that free it.
type transport struct {
	broker *amqpconn.Broker
	names  relay.Names
	// channels has a place for each publish that may be under way. An empty one is nil.
	channels chan *channel

	mu   sync.Mutex
	conn *amqpconn.Conn
}

func open(ctx context.Context, text string) (relay.Transport, relay.Names, error) {
	a, err := address.Parse(text, amqpconn.Schemes()...)
	if err != nil {
		return nil, "", err
	}
	o, t := a.Options(), &transport{channels: make(chan *channel, maxChannels)}
	if t.names, err = relay.NewNames(o.Text("prefix")); err != nil {
		return nil, "", err
	}
	if t.broker, err = amqpconn.New(a, o); err != nil {
		return nil, "", err
	}
	for range maxChannels {
		t.channels <- nil
	}
	_, err = t.connection(ctx)
	return t, t.names, err
}

func (t *transport) connection(ctx context.Context) (*amqpconn.Conn, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conn == nil || t.conn.IsClosed() {
		conn, err := t.broker.Connect(ctx)
		if err != nil {
			return nil, err
		}
		t.conn = conn
	}
	return t.conn, nil
}

func (t *transport) NewInbox() string { return t.names.Inboxes() + "." + rand.Text()[:16] }

// Consumers makes the queue if there is none, so that an operator sees where tasks go.
func (t *transport) Consumers(ctx context.Context, queue string) (bool, error) {
	conn, err := t.connection(ctx)
	if err != nil {
		return false, err
	}
	defer conn.CutWith(ctx)()
	var state amqp.Queue
	err = conn.WithChannel(func(ch *amqp.Channel) (err error) {
		state, err = ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		return err
	})
	if amqpconn.Code(err) == amqp.NotFound {
		_, err = conn.EnsureQueue(queue, "")
	}
	return state.Consumers > 0, err
}

func (t *transport) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conn != nil {
		t.conn.Close()
	}
}

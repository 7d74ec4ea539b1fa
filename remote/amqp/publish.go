package amqp

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/klauspost/compress/gzip"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/trawl/trawl/internal/conn/amqpconn"
	"github.com/trawl/trawl/remote/internal/relay"
	"github.com/trawl/trawl/remote/internal/wire"
)

const (
	maxChannels = 64
	// maxPlain is the largest message that RabbitMQ 4 takes unless told otherwise.
	maxPlain = 16 << 20
	// timeToLive, in milliseconds, clears away the tasks of a crawl that is gone.
	timeToLive = "3600000"
)

var errUnrouted = errors.New("the queue has gone")

// channel carries one message at a time, so that a return or a refusal is that
// message's, and costs no other.
type channel struct {
	*amqp.Channel
	returns chan amqp.Return
	closed  chan *amqp.Error
}

func (t *transport) Publish(ctx context.Context, m relay.Message) error {
	// A task is not worth a write to disk: the crawl sends a lost one again.
	p := amqp.Publishing{ContentType: "application/json", AppId: "trawl", Expiration: timeToLive, Body: m.Body}
	if m.Dead != "" {
		p.DeliveryMode, p.Expiration, p.Headers = amqp.Persistent, "", amqp.Table{"error": m.Dead}
	}
	if len(p.Body) > maxPlain {
		compress(&p)
	}
	var ch *channel
	select {
	case ch = <-t.channels:
		defer func() { t.channels <- ch }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		conn, err := t.connection(ctx)
		if err != nil {
			return err
		}
		release := conn.CutWith(ctx)
		if ch == nil || ch.IsClosed() {
			ch, err = newChannel(conn)
		}
		if err == nil {
			err = ch.publish(m.Queue, p)
		}
		unrouted := errors.Is(err, errUnrouted)
		if unrouted && !t.names.IsInbox(m.Queue) {
			_, err = conn.EnsureQueue(m.Queue, "")
		}
		release()
		switch refused := amqpconn.Code(err) == amqp.PreconditionFailed && !unrouted; {
		case unrouted && t.names.IsInbox(m.Queue):
			return nil
		case unrouted && err == nil:
		case refused && p.ContentEncoding == "":
			compress(&p)
		case refused:
			return wire.TooLarge(len(m.Body), fmt.Errorf("even compressed, the broker refuses it: %w", err))
		case err != nil && conn.Blocked() != "":
			return fmt.Errorf("it is %s", conn.Blocked())
		default:
			return err
		}
	}
}

func newChannel(conn *amqpconn.Conn) (*channel, error) {
	ch, err := conn.Channel()
	if err != nil {
		return nil, err
	}
	return &channel{ch, ch.NotifyReturn(make(chan amqp.Return, 1)), ch.NotifyClose(make(chan *amqp.Error, 1))}, ch.Confirm(false)
}

func (ch *channel) publish(queue string, p amqp.Publishing) error {
	confirmation, err := ch.PublishWithDeferredConfirm("", queue, true, false, p)
	if err == nil && !confirmation.Wait() {
		err = errors.New("it did not take a message; a queue may be full")
	}
	if err != nil && ch.IsClosed() {
		if reason := <-ch.closed; reason != nil {
			return reason
		}
	}
	select { // a message that reaches no queue is returned, and then confirmed
	case _, returned := <-ch.returns:
		if returned {
			return errUnrouted
		}
	default:
	}
	return err
}

func compress(p *amqp.Publishing) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(p.Body) // a buffer does not fail
	_ = w.Close()
	p.Body, p.ContentEncoding = packed.Bytes(), "gzip"
}

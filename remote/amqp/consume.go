package amqp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/trawl/trawl/internal/conn/amqpconn"
	"github.com/trawl/trawl/remote/internal/relay"
	"github.com/trawl/trawl/remote/internal/stage"
	"github.com/trawl/trawl/remote/internal/wire"
)

// inboxLife is how long the broker keeps the inbox of a crawl that was killed.
const inboxLife = 5 * time.Minute

func (t *transport) Consume(ctx context.Context, queue string, c relay.Consumer) error {
	conn, err := t.broker.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// A broker that has gone silent must not keep us from stopping.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stage.Grace+time.Second, conn.Cut) })()
	if !t.names.IsInbox(queue) {
		if _, err := conn.EnsureQueue(queue, ""); err != nil {
			return err
		}
	}
	return conn.WithChannel(func(ch *amqp.Channel) error {
		if !t.names.IsInbox(queue) {
			return take(ctx, conn, ch, queue, c)
		}
		// Not exclusive, so that the replies wait for a crawl that has to reconnect.
		if _, err := ch.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-expires": int32(inboxLife.Milliseconds())}); err != nil {
			return err
		}
		err := take(ctx, conn, ch, queue, c)
		if ctx.Err() != nil {
			_, _ = ch.QueueDelete(queue, false, false, false) // or it expires
		}
		return err
	})
}

func take(ctx context.Context, conn *amqpconn.Conn, ch *amqp.Channel, queue string, c relay.Consumer) error {
	if err := ch.Qos(min(c.Capacity, 1<<16-1), 0, false); err != nil {
		return err
	}
	deliveries, err := ch.ConsumeWithContext(ctx, queue, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	c.Ready()
	connected, lost := context.WithCancel(context.WithoutCancel(ctx))
	defer lost()
	var handling sync.WaitGroup
	defer handling.Wait()
	for d := range deliveries {
		handling.Go(func() {
			// Whatever fails here, the broker has the message again when the connection ends.
			if !c.Handle(connected, content(d), d.Redelivered) || d.Ack(false) != nil {
				conn.Cut()
			}
		})
	}
	if ctx.Err() == nil {
		lost()
	}
	return errors.New("it has ended the subscription")
}

// content returns a message's body. One that does not inflate is left as it is,
// to be found unreadable.
func content(d amqp.Delivery) []byte {
	if d.ContentEncoding == "gzip" {
		if r, err := gzip.NewReader(bytes.NewReader(d.Body)); err == nil {
			if body, err := io.ReadAll(io.LimitReader(r, wire.MaxMessage+1)); err == nil {
				return body
			}
		}
	}
	return d.Body
}

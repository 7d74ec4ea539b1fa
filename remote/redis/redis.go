// Package redis carries a crawl's tasks to workers through Redis Streams.
//
// An address is redis://user:password@host/db, in any form that the Redis store
// takes. The option prefix names a set of streams other than "trawl".
package redis

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redisconn"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/relay"
)

const (
	// field is the one in a stream's entry that holds the message.
	field = "message"
	// timeToLive clears away the tasks of a crawl that is gone.
	timeToLive = time.Hour
	maxDead    = 1000
)

// Dial returns a client whose tasks go to the workers at the server.
func Dial(ctx context.Context, address string, cfg remote.Config) (*remote.Client, error) {
	return relay.Dial(ctx, address, open, cfg)
}

// Serve works on the server's tasks until ctx ends.
func Serve(ctx context.Context, address string, worker remote.Worker) error {
	return relay.Serve(ctx, address, open, worker)
}

// transport has a stream for each queue. Every command is about one key, so a
// Cluster needs nothing more.
type transport struct {
	client redis.UniversalClient
	names  relay.Names
}

func open(ctx context.Context, text string) (relay.Transport, relay.Names, error) {
	a, err := address.Parse(text, redisconn.Schemes()...)
	if err != nil {
		return nil, "", err
	}
	o, t := a.Options(), &transport{}
	if t.names, err = relay.NewNames(o.Text("prefix")); err != nil {
		return nil, "", err
	}
	server, err := redisconn.New(a, o)
	if err != nil {
		return nil, "", err
	}
	// Each consumer blocks on a connection, and an entry may be a large page.
	server.PoolSize, server.ReadTimeout, server.ContextTimeoutEnabled = 128, 30*time.Second, true
	t.client, err = server.Connect(ctx)
	return t, t.names, err
}

func (t *transport) NewInbox() string { return t.names.Inboxes() + "." + rand.Text()[:16] }

func (t *transport) Publish(ctx context.Context, m relay.Message) error {
	entry := &redis.XAddArgs{Stream: m.Queue, Values: []any{field, m.Body}}
	switch {
	case m.Dead != "":
		entry.Values, entry.MaxLen = []any{field, m.Body, "error", m.Dead}, maxDead
	case t.names.IsInbox(m.Queue):
		entry.NoMkStream = true
	default:
		entry.MinID = strconv.FormatInt(time.Now().Add(-timeToLive).UnixMilli(), 10)
	}
	return unlessNil(t.client.XAdd(ctx, entry).Err())
}

func (t *transport) Consumers(ctx context.Context, queue string) (bool, error) {
	n, err := t.client.Exists(ctx, aliveKey(queue)).Result()
	return n > 0, err
}

func (t *transport) Close() { _ = t.client.Close() } // every write has been answered

// unlessNil takes Redis's answer "nothing" for a success.
func unlessNil(err error) error {
	if err == redis.Nil { //nolint:errorlint // the client returns it as it is
		return nil
	}
	return err
}

package amqp

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/carriertest"
	"github.com/trawl/trawl/remote/internal/relay"
	"github.com/trawl/trawl/remote/internal/wire"
)

func TestMain(m *testing.M) { carriertest.Main(m, carriertest.Broker(open, "")) }

func TestRabbitMQ(t *testing.T) {
	server := testserver.RabbitMQ(t)
	c := carriertest.Broker(open, "amqp://"+server.Addr+"/?prefix=PREFIX")
	c.Restart = func(t *testing.T) { server.Kill(); server.Start(t) }
	c.More["over the broker's limit"] = func(t *testing.T) { overLimit(t, "amqp://"+server.Addr) }
	c.More["Python fetcher and Java parser"] = func(t *testing.T) {
		carriertest.Python(t, "fetcher.py", "amqp://"+server.Addr+"/%2F")
		carriertest.Java(t, "java/ShopParser.java", "amqp://"+server.Addr+"/%2F")
		carriertest.Demo(t, c, "amqp://"+server.Addr+"/")
	}
	c.More["wrong password"] = func(t *testing.T) {
		_, err := Dial(t.Context(), "amqp://ann:hunter22@"+server.Addr, remote.Config{})
		if err == nil || strings.Contains(err.Error(), "hunter22") || !strings.Contains(err.Error(), "password not allowed") {
			t.Errorf("the error is %v", err)
		}
	}
	carriertest.Run(t, c)
}

func overLimit(t *testing.T, address string) {
	transport, _, err := open(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer transport.Close()
	noise, text := make([]byte, maxPlain+1), bytes.Repeat([]byte("text"), maxPlain/4+1)
	_, _ = rand.Read(noise)
	err = transport.Publish(t.Context(), relay.Message{Queue: "large", Body: noise})
	if e, ok := errors.AsType[*wire.Error](err); !ok || e.Reason != wire.ReasonTooLarge {
		t.Errorf("what cannot be compressed gave %v", err)
	}
	if err := transport.Publish(t.Context(), relay.Message{Queue: "large", Body: text}); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var got []byte
	_ = transport.Consume(ctx, "large", relay.Consumer{Capacity: 1, Ready: func() {}, Handle: func(_ context.Context, body []byte, _ bool) bool {
		got = body
		cancel()
		return true
	}})
	if !bytes.Equal(got, text) {
		t.Errorf("%d bytes arrived, want %d", len(got), len(text))
	}
}

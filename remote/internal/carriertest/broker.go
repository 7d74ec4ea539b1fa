package carriertest

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/relay"
	"github.com/trawl/trawl/remote/internal/wire"
)

// Broker returns the Carrier for a broker. In the address, PREFIX stands for one.
func Broker(open relay.Open, address string) Carrier {
	c := Carrier{
		Places: func(_ *testing.T, n int) []string {
			return slices.Repeat([]string{strings.Replace(address, "PREFIX", rand.Text()[:8], 1)}, n)
		},
		Dial: func(t *testing.T, places []string, cfg remote.Config, intercept Interceptor) (*remote.Client, error) {
			return relay.Dial(t.Context(), places[0], intercepted(open, intercept), cfg)
		},
		Serve: func(ctx context.Context, place string, w remote.Worker, intercept Interceptor) error {
			return relay.Serve(ctx, place, intercepted(open, intercept), w)
		},
	}
	c.More = map[string]func(*testing.T){"dead letters": func(t *testing.T) { deadLetters(&rig{T: t, Carrier: c}, open) }}
	return c
}

type intercepting struct {
	relay.Transport
	intercept Interceptor
}

func intercepted(open relay.Open, intercept Interceptor) relay.Open {
	if intercept == nil {
		return open
	}
	return func(ctx context.Context, address string) (relay.Transport, relay.Names, error) {
		transport, names, err := open(ctx, address)
		return intercepting{transport, intercept}, names, err
	}
}

func (m intercepting) Publish(ctx context.Context, message relay.Message) error {
	if message.Dead != "" {
		return m.Transport.Publish(ctx, message)
	}
	m.intercept(message.Body, func(body []byte) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		_ = m.Transport.Publish(ctx, relay.Message{Queue: message.Queue, Body: body}) // one more loss
	})
	return nil
}

func deadLetters(r *rig, open relay.Open) {
	site := testsite.Serve(r, testsite.Page("page"))
	r.reserve(1)
	transport, names, err := open(r.Context(), r.places[0])
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(transport.Close)
	unreadable := []string{
		"not JSON", "[]", "\xff\x00", `{"version":2}`,
		`{"version":1,"id":"1","reply_to":"orders","request":{"url":"` + site.URL + `/stray"}}`,
	}
	for _, body := range unreadable {
		if err := transport.Publish(r.Context(), relay.Message{Queue: names.For(wire.Need{Stage: wire.Fetching}), Body: []byte(body)}); err != nil {
			r.Fatal(err)
		}
	}
	r.worker(0, remote.Worker{Fetcher: r.fetcher(fetch.Config{}), Load: load})
	r.start(remote.Job{Spider: newSpider(site.URL)}, 0).ends(1, nil)

	var mu sync.Mutex
	var dead []string
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	err = transport.Consume(ctx, names.Dead(), relay.Consumer{Capacity: 8, Ready: func() {}, Handle: func(_ context.Context, body []byte, _ bool) bool {
		mu.Lock()
		defer mu.Unlock()
		if dead = append(dead, string(body)); len(dead) == len(unreadable) {
			cancel()
		}
		return true
	}})
	if slices.Sort(dead); !slices.Equal(dead, slices.Sorted(slices.Values(unreadable))) || site.Count("/stray") > 0 {
		r.Errorf("the dead letters are %s (%v)", strings.Join(dead, ", "), err)
	}
}

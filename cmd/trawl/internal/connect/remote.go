package connect

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/trawl/trawl/cmd/trawl/internal/token"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/amqp"
	"github.com/trawl/trawl/remote/jsonrpc"
	"github.com/trawl/trawl/remote/kafka"
	"github.com/trawl/trawl/remote/redis"
)

// Workers returns a client for JSON-RPC workers. One that is given as [HOST]:PORT
// speaks plain HTTP.
func Workers(ctx context.Context, workers []string, cfg remote.Config) (*remote.Client, error) {
	var urls []string
	for _, worker := range workers {
		worker = strings.TrimPrefix(strings.TrimSpace(worker), "jsonrpc+")
		switch {
		case worker == "":
		case worker[0] == ':':
			urls = append(urls, "http://localhost"+worker)
		case schemeOf(worker) == "":
			urls = append(urls, "http://"+worker)
		default:
			urls = append(urls, worker)
		}
	}
	for i, worker := range urls {
		var err error
		if urls[i], err = withToken(worker); err != nil {
			return nil, misspelt{err}
		}
	}
	client, err := jsonrpc.Dial(ctx, urls, token.FromEnvironment(), cfg)
	return client, usage(err)
}

// withToken adds the user's own token to the URL of a worker on this machine. It
// goes in the URL's options, since other workers of the crawl must not get it.
func withToken(worker string) (string, error) {
	u, err := url.Parse(worker)
	if err != nil || u.Query().Has("token") || token.FromEnvironment() != "" {
		return worker, nil // Dial reports a bad URL
	}
	secret, err := token.ForClient(worker)
	if secret == "" {
		return worker, err
	}
	escaped := strings.ReplaceAll(url.QueryEscape(secret), "+", "%20") // in an option, + is not a space
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&token="+escaped, "&")
	return u.String(), nil
}

// openSaver opens a jsonrpc+http or jsonrpc+https output.
func openSaver(ctx context.Context, destination string) (*jsonrpc.Sink, error) {
	secret, err := token.ForClient(destination)
	if err != nil {
		return nil, misspelt{err}
	}
	return jsonrpc.OpenSink(ctx, destination, secret)
}

// Broker returns a client for the workers at a broker.
func Broker(ctx context.Context, broker string, cfg remote.Config) (*remote.Client, error) {
	c, err := carrierOf(broker)
	if err != nil {
		return nil, err
	}
	client, err := c.dial(ctx, broker, cfg)
	return client, usage(err)
}

// ServeBroker works on a broker's tasks until ctx ends.
func ServeBroker(ctx context.Context, broker string, worker remote.Worker) error {
	c, err := carrierOf(broker)
	if err != nil {
		return err
	}
	return usage(c.serve(ctx, broker, worker))
}

type carrier struct {
	dial  func(context.Context, string, remote.Config) (*remote.Client, error)
	serve func(context.Context, string, remote.Worker) error
}

func carrierOf(broker string) (carrier, error) {
	switch schemeOf(broker) {
	case "amqp", "amqps":
		return carrier{amqp.Dial, amqp.Serve}, nil
	case "kafka":
		return carrier{kafka.Dial, kafka.Serve}, nil
	case "redis", "rediss", "redis+sentinel", "rediss+sentinel":
		quietRedis()
		return carrier{redis.Dial, redis.Serve}, nil
	}
	shown, _ := redact.URL(broker)
	return carrier{}, fmt.Errorf("%w kind of broker %q; give a URL that starts with amqp, kafka or redis", ErrUnknown, shown)
}

// usage makes a bad address count as bad usage.
func usage(err error) error {
	if errors.Is(err, address.ErrInvalid) {
		return misspelt{err}
	}
	return err
}

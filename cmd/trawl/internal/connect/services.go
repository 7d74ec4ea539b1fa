package connect

import (
	"context"
	"errors"
	"fmt"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/sink/amqp"
	"github.com/trawl/trawl/sink/elastic"
	"github.com/trawl/trawl/sink/kafka"
	"github.com/trawl/trawl/sink/mongo"
	"github.com/trawl/trawl/sink/webhook"
)

// serviceSink opens a sink that is neither a file nor an SQL database. It
// reports false for a scheme that it does not know.
func serviceSink(ctx context.Context, scheme, destination string) (sink trawl.Sink, known bool, err error) {
	switch scheme {
	case "mongodb", "mongodb+srv":
		sink, err = mongo.Open(ctx, destination)
	case "elastic+http", "elastic+https":
		sink, err = elastic.Open(ctx, destination)
	case "kafka":
		sink, err = kafka.Open(ctx, destination)
	case "amqp", "amqps":
		sink, err = amqp.Open(ctx, destination)
	case "webhook+http", "webhook+https":
		sink, err = webhook.Open(ctx, destination)
	case "jsonrpc+http", "jsonrpc+https":
		sink, err = openSaver(ctx, destination)
	case "elastic", "elasticsearch", "opensearch", "elasticsearch+http", "elasticsearch+https", "opensearch+http", "opensearch+https":
		return nil, true, fmt.Errorf("%w kind of output %s://; write elastic+http:// or elastic+https://", ErrUnknown, scheme)
	case "http", "https", "webhook":
		return nil, true, fmt.Errorf("%w kind of output %s://; to post items, write webhook+http:// or webhook+https://", ErrUnknown, scheme)
	default:
		return nil, false, nil
	}
	if errors.Is(err, address.ErrInvalid) {
		err = misspelt{err}
	}
	if err != nil {
		shown, _ := redact.URL(destination)
		return nil, true, fmt.Errorf("output %s: %w", shown, err)
	}
	return sink, true, nil
}

// misspelt makes a bad address count as bad usage, as an unknown one does.
type misspelt struct{ error }

func (m misspelt) Unwrap() []error { return []error{m.error, ErrUnknown} }

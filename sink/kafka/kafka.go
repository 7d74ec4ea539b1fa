// Package kafka produces items to a Kafka topic, each at least once, as JSON with
// the ID as its key. A compacted topic so keeps the latest of each.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/kafkaconn"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/sink/internal/outbox"
)

// Sink is a [trawl.Sink] for one topic.
type Sink struct {
	outbox   outbox.Outbox
	cluster  *kafkaconn.Cluster
	client   *kgo.Client  // nil after a failure
	maxBatch atomic.Int32 // read by the client's goroutines
}

// Open returns the sink for kafka://user:password@host:port,host:port/topic?options.
// It makes the topic if there is none, and checks that it may write to it.
func Open(ctx context.Context, destination string) (*Sink, error) {
	cluster, err := kafkaconn.Parse(destination)
	if err != nil {
		return nil, redact.Error(err, destination)
	}
	s := &Sink{outbox: outbox.Outbox{Destination: destination, MaxItems: 1000, MaxBytes: 8 << 20}, cluster: cluster}
	s.maxBatch.Store(1 << 20)
	if err := s.send(ctx, nil); err != nil {
		return nil, redact.Error(err, destination)
	}
	return s, nil
}

// Write returns once all in-sync replicas have the items. One that is larger than
// the topic's max.message.bytes is rejected.
func (s *Sink) Write(ctx context.Context, items []trawl.Item) error {
	return s.outbox.Write(ctx, items, s.send)
}

// send connects if need be, and produces. After a failure it drops the client, so
// that no record lingers in it and the next try looks at the topic afresh.
func (s *Sink) send(ctx context.Context, messages []*outbox.Message) error {
	ctx, cancel := s.cluster.Limit(ctx)
	defer cancel()
	err := s.connect(ctx)
	if err == nil {
		err = s.produce(ctx, messages)
	}
	if _, refused := errors.AsType[outbox.Refused](err); err == nil || refused {
		return err
	}
	_ = s.Close()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if kafkaconn.Passing(err) {
		return outbox.Away(err)
	}
	return err
}

func (s *Sink) connect(ctx context.Context) (err error) {
	if s.client != nil {
		return nil
	}
	s.client, err = s.cluster.Connect(ctx, kgo.ProducerBatchMaxBytesFn(func(string) int32 { return s.maxBatch.Load() }))
	if err != nil {
		return err
	}
	if err := kafkaconn.EnsureWritable(ctx, s.client, s.cluster.Topic); err != nil {
		return err
	}
	s.maxBatch.Store(kafkaconn.MaxBatch(ctx, s.client, s.cluster.Topic))
	return nil
}

func (s *Sink) produce(ctx context.Context, messages []*outbox.Message) error {
	records := make([]*kgo.Record, len(messages))
	sources := make(map[*kgo.Record]*outbox.Message, len(messages))
	for i, m := range messages {
		records[i] = &kgo.Record{
			Topic: s.cluster.Topic, Key: []byte(m.ID), Value: m.Body,
			Headers: []kgo.RecordHeader{{Key: "type", Value: []byte(m.Type)}},
		}
		sources[records[i]] = m
	}
	// A request that is under way ends only with its connection.
	stop := context.AfterFunc(ctx, s.client.Close)
	results := s.client.ProduceSync(ctx, records...)
	if !stop() {
		s.client = nil
	}

	var refusal, failure error
	for _, r := range results {
		switch {
		case r.Err == nil:
			sources[r.Record].Settle(nil)
		// A broker refuses a whole batch, and the client fails all that follow it.
		case errors.Is(r.Err, kerr.MessageTooLarge), errors.Is(r.Err, kerr.RecordListTooLarge):
			refusal = fmt.Errorf("it has %d bytes, and the topic's max.message.bytes does not allow that", len(r.Record.Value))
		case errors.Is(r.Err, kerr.InvalidRecord):
			refusal = r.Err
		default:
			failure = r.Err
		}
	}
	if failure == nil && refusal != nil {
		return outbox.Refused{Err: refusal}
	}
	return failure
}

// String returns the destination without its secrets.
func (s *Sink) String() string { return s.outbox.String() }

// Shared implements [trawl.Sharer].
func (s *Sink) Shared() bool { return true }

// Close ends the sink's connections.
func (s *Sink) Close() error {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
	return nil
}

package jsonrpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/lib/jsonl"
	"github.com/trawl/trawl/remote/internal/wire"
)

const (
	batchBytes = 4 << 20
	// saveTimeout allows for a saver that converts a large file when it publishes.
	saveTimeout = 10 * time.Minute
)

// Sink delivers items to a worker that saves them. The worker's own sink gets the
// run's checkpoints and its end, so it keeps the promises that it would keep here.
type Sink struct {
	saver    *endpoint
	name     string
	methods  []string
	delivery trawl.Delivery

	deletesRemoved bool
}

var _ interface {
	trawl.Resumer
	trawl.Publisher
	trawl.Database
} = (*Sink)(nil)

// OpenSink connects to the saver at a jsonrpc+http or jsonrpc+https address.
func OpenSink(ctx context.Context, address, token string) (*Sink, error) {
	saver, err := newEndpoint(address, token, "jsonrpc+http", "jsonrpc+https")
	if err != nil {
		return nil, redact.Error(err, address)
	}
	s := &Sink{saver: saver}
	s.name, _ = redact.URL(address)
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	description, err := saver.describe(ctx)
	if err == nil && !slices.Contains(description.Methods, methodSave) {
		err = errors.New("the worker saves nothing; give it an output, as in 'trawl worker --listen ADDR -o DEST'")
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.methods = description.Methods
	return s, nil
}

// String returns the address without its secrets.
func (s *Sink) String() string { return s.name }

// Begin implements [trawl.Resumer].
func (s *Sink) Begin(ctx context.Context, d trawl.Delivery) (resumed bool, err error) {
	s.delivery = d
	receipt, err := s.send(ctx, wire.Batch{Begin: true, Checkpoint: d.Checkpoint})
	if err != nil {
		return false, err
	}
	s.delivery.Checkpoint = receipt.Checkpoint
	return !receipt.StartOver, nil
}

// Checkpoint implements [trawl.Resumer].
func (s *Sink) Checkpoint() []byte { return s.delivery.Checkpoint }

// Write implements [trawl.Sink].
func (s *Sink) Write(ctx context.Context, items []trawl.Item) error {
	rejections := trawl.Rejections{}
	batch := wire.Batch{Checkpoint: s.delivery.Checkpoint}
	var indexes []int // of the batch's items
	var size int
	flush := func() error {
		if len(indexes) == 0 {
			return nil
		}
		receipt, err := s.send(ctx, batch)
		if e, ok := errors.AsType[*trawl.Error](err); ok && e.Reason == wire.ReasonTooLarge && len(indexes) == 1 {
			receipt = &wire.Receipt{Checkpoint: batch.Checkpoint, Rejected: []wire.Rejection{{Reason: e.Error()}}}
		} else if err != nil {
			return err
		}
		for _, r := range receipt.Rejected {
			if r.Index < 0 || r.Index >= len(indexes) {
				return fmt.Errorf("it rejected item %d of a batch of %d", r.Index, len(indexes))
			}
			rejections[indexes[r.Index]] = errors.New(wire.Clip(r.Reason, 2000))
		}
		batch, indexes, size = wire.Batch{Checkpoint: receipt.Checkpoint}, nil, 0
		return nil
	}
	for i, item := range items {
		line, err := jsonl.AppendItem(nil, item)
		if err != nil {
			rejections[i] = fmt.Errorf("its data is not JSON: %w", err)
			continue
		}
		if size+len(line) > batchBytes {
			if err := flush(); err != nil {
				return err
			}
		}
		batch.Items, indexes, size = append(batch.Items, bytes.TrimSpace(line)), append(indexes, i), size+len(line)
	}
	if err := flush(); err != nil {
		return err
	}
	// Only now: a Write that is tried again begins where this one did.
	if s.delivery.Checkpoint = batch.Checkpoint; len(rejections) > 0 {
		return rejections
	}
	return nil
}

// Publish implements [trawl.Publisher].
func (s *Sink) Publish(ctx context.Context, outcome trawl.Outcome) error {
	_, err := s.send(ctx, wire.Batch{Outcome: (*wire.Outcome)(&outcome), Checkpoint: s.delivery.Checkpoint})
	return err
}

func (s *Sink) send(ctx context.Context, batch wire.Batch) (*wire.Receipt, error) {
	batch.Job, batch.Run, batch.Started = s.delivery.Job, s.delivery.Run, s.delivery.Started.UTC()
	if batch.Items == nil {
		batch.Items = []json.RawMessage{}
	}
	calling, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	var receipt wire.Receipt
	err := s.saver.call(calling, methodSave, &batch, &receipt)
	if err == nil && receipt.Error != nil {
		err = receipt.Error
	}
	if err != nil {
		return nil, sinkError(ctx, err)
	}
	return &receipt, nil
}

// sinkError turns the error of a call into that of a sink.
func sinkError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if e, answered := errors.AsType[*wire.Error](err); answered {
		local := e.Local()
		return &trawl.Error{Reason: local.Reason, Err: local.Err, Retry: e.Kind == wire.Retry || e.Kind == wire.Unavailable}
	}
	return &trawl.Error{Reason: "unavailable", Err: err, Retry: !is[refusal](err)}
}

// Close ends the sink's connections.
func (s *Sink) Close() error {
	s.saver.transport.CloseIdleConnections()
	return nil
}

// Package outbox is what the sinks that send items to a service as JSON have in
// common. It cuts a batch into requests, finds the item at fault when a request
// is refused as a whole, and keeps secrets out of errors. When a batch is tried
// again it sends only what is still open, so a service that takes a few items at
// a time gets each once, and the batch does end.
package outbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/lib/jsonl"
)

// Message is an item on its way.
type Message struct {
	ID, Type string
	Body     []byte // the item as JSON, on one line, without the line's end
	// Delete asks a database to delete the item. There is then no Body.
	Delete bool

	settled bool
	refusal error
}

// Settle records that the service has the message, or, with a reason, that it
// will never take it.
func (m *Message) Settle(refusal error) { m.settled, m.refusal = true, refusal }

// Send makes one request. It settles the messages whose own fate it learns. If it
// returns nil, all the others have arrived.
type Send func(ctx context.Context, messages []*Message) error

// Refused is the error of a [Send] whose request was refused for its content or
// its size. The open messages are sent again in halves, and one that is refused
// by itself is rejected.
type Refused struct{ Err error }

func (r Refused) Error() string { return r.Err.Error() }

// Away marks an error as that of a service that may come back.
func Away(err error) error {
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("the server closed the connection (%w); if it always does, check the port and whether it wants TLS", err)
	}
	return &trawl.Error{Reason: "unavailable", Err: err, Retry: true}
}

// Busy marks an error as that of a service that asks for time.
func Busy(err error) error { return &trawl.Error{Reason: "busy", Err: err, Retry: true} }

// Changes says what a destination does with items that say how they have changed.
type Changes int

const (
	// PassOn is for streams, whose readers get each change as it is.
	PassOn Changes = iota
	// Upsert is for databases, which hold the items and not their changes. Removed
	// items are passed over.
	Upsert
	// UpsertAndDelete also deletes removed items.
	UpsertAndDelete
)

// Applied returns what a database does, by its option "removals".
func Applied(options *address.Options) Changes {
	if options.Choice("removals", "keep", "delete") == "delete" {
		return UpsertAndDelete
	}
	return Upsert
}

// Outbox delivers one sink's batches, one at a time.
type Outbox struct {
	Destination string
	// A request has at most MaxItems messages, and at most MaxBytes of them unless
	// it has only one.
	MaxItems, MaxBytes int
	Changes            Changes

	unfinished []Message
}

// String returns the destination without its secrets.
func (o *Outbox) String() string {
	shown, _ := redact.URL(o.Destination)
	return shown
}

// Write does what [trawl.Sink] asks, by calls of send.
func (o *Outbox) Write(ctx context.Context, items []trawl.Item, send Send) error {
	messages := o.encode(items)
	if err := o.sendAll(ctx, messages, send); err != nil {
		if e, ok := errors.AsType[*trawl.Error](err); !ok || !e.Retry {
			reopenRefused(messages)
		}
		o.unfinished = messages
		return err
	}
	o.unfinished = nil
	rejections := trawl.Rejections{}
	for i, m := range messages {
		if m.refusal != nil {
			rejections[i] = redact.Error(m.refusal, o.Destination)
		}
	}
	if len(rejections) > 0 {
		return rejections
	}
	return nil
}

// reopenRefused forgets refusals, since the destination may be put right before
// a batch that has halted the run comes again.
func reopenRefused(messages []Message) {
	for i := range messages {
		if m := &messages[i]; m.refusal != nil {
			m.settled, m.refusal = false, nil
		}
	}
}

// Delete does what [trawl.Database] asks, by calls of send.
func (o *Outbox) Delete(ctx context.Context, items []trawl.Item, send Send) error {
	messages := make([]Message, len(items))
	for i, item := range items {
		messages[i] = Message{ID: item.ID, Type: item.Type, Delete: true}
	}
	if err := o.sendAll(ctx, messages, send); err != nil {
		return err
	}
	for _, m := range messages {
		if m.refusal != nil {
			return o.Failure(ctx, fmt.Errorf("cannot delete the item %s: %w", m.ID, m.refusal))
		}
	}
	return nil
}

// sendAll settles the messages that are open.
func (o *Outbox) sendAll(ctx context.Context, messages []Message, send Send) error {
	open := make([]*Message, len(messages))
	for i := range messages {
		open[i] = &messages[i]
	}
	for open = unsettled(open); len(open) > 0; {
		n := o.fitting(open)
		if err := bisect(ctx, open[:n], send); err != nil {
			return o.Failure(ctx, err)
		}
		open = open[n:]
	}
	return nil
}

// Failure returns a request's error without secrets, or the cause if ctx has ended.
func (o *Outbox) Failure(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= 0 {
		<-ctx.Done() // a socket with the same deadline may notice it first
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return redact.Error(err, o.Destination)
}

func (o *Outbox) encode(items []trawl.Item) []Message {
	messages := make([]Message, len(items))
	for i, item := range items {
		m := &messages[i]
		if o.Changes != PassOn {
			if item.Removed() {
				*m = Message{ID: item.ID, Type: item.Type, Delete: true, settled: o.Changes == Upsert}
				continue
			}
			item.Change, item.ChangedFields = "", nil
		}
		line, err := jsonl.AppendItem(nil, item)
		*m = Message{ID: item.ID, Type: item.Type, Body: bytes.TrimSuffix(line, []byte("\n"))}
		switch {
		case err != nil:
			m.Settle(fmt.Errorf("its data is not JSON: %w", err))
		case !utf8.Valid(m.Body):
			m.Settle(errors.New("its data is not valid UTF-8"))
		case i < len(o.unfinished) && bytes.Equal(o.unfinished[i].Body, m.Body):
			*m = o.unfinished[i]
		}
	}
	return messages
}

// fitting returns how many of the messages go into the next request.
func (o *Outbox) fitting(messages []*Message) int {
	size := 0
	for n, m := range messages {
		if size += len(m.Body); n > 0 && (n == o.MaxItems || size > o.MaxBytes) {
			return n
		}
	}
	return len(messages)
}

func bisect(ctx context.Context, messages []*Message, send Send) error {
	if len(messages) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	err := send(ctx, messages)
	open := unsettled(messages)
	refused, isRefused := errors.AsType[Refused](err)
	switch {
	case err == nil || isRefused && len(messages) == 1:
		for _, m := range open {
			m.Settle(refused.Err)
		}
		return nil
	case !isRefused:
		return err
	}
	if err := bisect(ctx, open[:len(open)/2], send); err != nil {
		return err
	}
	return bisect(ctx, open[len(open)/2:], send)
}

func unsettled(messages []*Message) []*Message {
	return slices.DeleteFunc(slices.Clone(messages), func(m *Message) bool { return m.settled })
}

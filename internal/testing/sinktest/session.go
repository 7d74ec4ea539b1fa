package sinktest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
)

// session drives a sink as package deliver does.
type session struct {
	trawl.Sink
	closed bool
}

// begin opens a sink for a run. A checkpoint must be resumed from.
func (open Opener) begin(ctx context.Context, dest string, run int, checkpoint []byte) (*session, error) {
	var sink trawl.Sink
	err := withRetry(func() (err error) {
		sink, err = open(ctx, dest)
		return err
	})
	if err != nil {
		return nil, err
	}
	if resumer, ok := sink.(trawl.Resumer); ok {
		started := time.Date(2026, 1, 2, 3, 0, run, 0, time.UTC)
		resumed, err := resumer.Begin(ctx, trawl.Delivery{Job: "suite", Run: run, Started: started, Checkpoint: checkpoint})
		if err != nil {
			return nil, err
		}
		if checkpoint != nil && !resumed {
			return nil, fmt.Errorf("the sink did not resume from %q", checkpoint)
		}
	}
	return &session{Sink: sink}, nil
}

func (b Backend) begin(t testing.TB, dest string, run int, checkpoint []byte) *session {
	t.Helper()
	s, err := b.Open.begin(t.Context(), dest, run, checkpoint)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.close(t) })
	return s
}

func asksForRetry(err error) bool {
	e, ok := errors.AsType[*trawl.Error](err)
	return ok && e.Retry
}

// withRetry repeats what asks for a retry, for as long as a slow server may need to come up.
func withRetry(try func() error) error {
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := try(); !asksForRetry(err) || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *session) persist(ctx context.Context, items []trawl.Item) error {
	return withRetry(func() error { return s.Write(ctx, items) })
}

func (s *session) mustWrite(t testing.TB, items []trawl.Item) {
	t.Helper()
	err := s.persist(t.Context(), items)
	if rejections, ok := errors.AsType[trawl.Rejections](err); ok {
		t.Fatalf("Write rejected %.300v", map[int]error(rejections))
	} else if err != nil {
		t.Fatalf("Write: %v", err)
	}
}

func (s *session) checkpoint() []byte {
	if resumer, ok := s.Sink.(trawl.Resumer); ok {
		return resumer.Checkpoint()
	}
	return nil
}

func (s *session) publish(t testing.TB) {
	t.Helper()
	if publisher, ok := s.Sink.(trawl.Publisher); ok {
		if err := publisher.Publish(t.Context(), trawl.Outcome{Published: true}); err != nil {
			t.Fatalf("Publish: %v", err)
		}
	}
	s.close(t)
}

func (s *session) close(t testing.TB) {
	t.Helper()
	if closer, ok := s.Sink.(io.Closer); ok && !s.closed {
		s.closed = true
		if err := closer.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	}
}

// expect checks that a destination holds the items and no others.
func (b Backend) expect(t *testing.T, dest string, items []trawl.Item) {
	t.Helper()
	arrivals := map[string]int{}
	for _, item := range items {
		arrivals[describe(t, item)] = 0
	}
	for _, item := range b.Read(t, dest) {
		text := describe(t, item)
		n, wanted := arrivals[text]
		if !wanted {
			t.Fatalf("this arrived, but was not sent: %.300q", text)
		} else if n > 0 && !b.Stream {
			t.Fatalf("this arrived twice: %.300q", text)
		}
		arrivals[text]++
	}
	maps.DeleteFunc(arrivals, func(_ string, n int) bool { return n > 0 })
	if missing := slices.Sorted(maps.Keys(arrivals)); len(missing) > 0 {
		t.Fatalf("%d of %d items did not arrive, such as %.300q", len(missing), len(items), missing[0])
	}
}

// describe returns a text that is the same for an item however it was kept.
func describe(t *testing.T, item trawl.Item) string {
	t.Helper()
	var data map[string]any
	dec := json.NewDecoder(strings.NewReader(abridge(string(item.Data))))
	dec.UseNumber()
	if err := dec.Decode(&data); err != nil {
		t.Fatalf("the data of item %s is not valid: %v", item.ID, err)
	}
	for name, value := range data {
		if value == nil {
			delete(data, name)
		}
	}
	return fmt.Sprint(item.Type, " ", item.ID, " ", item.URL, " ", item.Job, " ", item.FetchedAt.Unix(), " ",
		item.Change, " ", item.ChangedFields, " ", data)
}

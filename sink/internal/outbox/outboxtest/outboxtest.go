// Package outboxtest has the checks that the tests of the services' sinks share,
// beyond those of the conformance suite.
package outboxtest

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
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/testing/sinktest"
)

// Opener adapts a package's Open to the conformance suite.
func Opener[S trawl.Sink](open func(context.Context, string) (S, error)) sinktest.Opener {
	return func(ctx context.Context, destination string) (trawl.Sink, error) { return open(ctx, destination) }
}

// Open returns a sink that is closed with the test. It waits for a slow server.
func Open(t *testing.T, open sinktest.Opener, destination string) trawl.Sink {
	t.Helper()
	sink, err := open(t.Context(), destination)
	for deadline := time.Now().Add(time.Minute); Retries(err) && time.Now().Before(deadline); sink, err = open(t.Context(), destination) {
		time.Sleep(100 * time.Millisecond)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sink.(io.Closer).Close() })
	discreet(t, fmt.Sprint(sink))
	return sink
}

// discreet checks a text for the start of every password in these tests.
func discreet(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, "s3cr3t") {
		t.Errorf("a secret shows in %q", text)
	}
}

// Malformed checks that each destination is a bad address, whose error has the text.
func Malformed(t *testing.T, open sinktest.Opener, texts map[string]string) {
	t.Helper()
	fails(t, open, texts, true)
}

// Unusable checks that each destination is well formed but does not open, with an
// error that has the text.
func Unusable(t *testing.T, open sinktest.Opener, texts map[string]string) {
	t.Helper()
	fails(t, open, texts, false)
}

func fails(t *testing.T, open sinktest.Opener, texts map[string]string, malformed bool) {
	t.Helper()
	for destination, text := range texts {
		_, err := open(t.Context(), destination)
		// A slow server may not have got as far as its refusal.
		for deadline := time.Now().Add(time.Minute); Retries(err) && !strings.Contains(err.Error(), text) && time.Now().Before(deadline); {
			time.Sleep(100 * time.Millisecond)
			_, err = open(t.Context(), destination)
		}
		if err == nil || !strings.Contains(err.Error(), text) || errors.Is(err, address.ErrInvalid) != malformed {
			t.Errorf("Open(%q): %v; want %q, and as a bad address: %v", destination, err, text, malformed)
		}
		discreet(t, fmt.Sprint(err))
	}
}

// Retries reports whether an error asks for another try.
func Retries(err error) bool {
	e, ok := errors.AsType[*trawl.Error](err)
	return ok && e.Retry
}

// Deliver writes a batch, with retries, and checks that just the items at the given
// indexes are rejected, each for a reason that has the text.
func Deliver(t *testing.T, sink trawl.Sink, items []trawl.Item, rejected map[int]string) {
	t.Helper()
	err := sink.Write(t.Context(), items)
	for deadline := time.Now().Add(time.Minute); Retries(err) && time.Now().Before(deadline); err = sink.Write(t.Context(), items) {
		time.Sleep(100 * time.Millisecond)
	}
	var rejections trawl.Rejections
	if err != nil && !errors.As(err, &rejections) {
		t.Fatalf("Write: %v", err)
	}
	if !slices.Equal(slices.Sorted(maps.Keys(rejections)), slices.Sorted(maps.Keys(rejected))) {
		t.Fatalf("Write rejected %.300v, want %v", map[int]error(rejections), rejected)
	}
	for i, text := range rejected {
		if !strings.Contains(rejections[i].Error(), text) {
			t.Errorf("item %d was rejected for %q, want %q", i, rejections[i], text)
		}
	}
}

// Text returns an item's data that is a title of so many bytes.
func Text(size int) json.RawMessage {
	return json.RawMessage(`{"title":"` + strings.Repeat("x", size) + `"}`)
}

// Decode returns the item that a message holds.
func Decode(t *testing.T, message []byte) (item trawl.Item) {
	t.Helper()
	if err := json.Unmarshal(message, &item); err != nil {
		t.Fatalf("%.100q is not an item: %v", message, err)
	}
	return item
}

// Count checks that n items have arrived, each once.
func Count(t *testing.T, items []trawl.Item, n int) {
	t.Helper()
	ids := map[string]bool{}
	for _, item := range items {
		ids[item.ID] = true
	}
	if len(items) != n || len(ids) != n {
		t.Errorf("%d items with %d ids arrived, want %d", len(items), len(ids), n)
	}
}

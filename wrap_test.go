package trawl_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/sink/file"
)

type (
	resumingSink struct {
		trawl.Sink
		trawl.Resumer
	}
	notifyingSink struct {
		trawl.Sink
		trawl.Publisher
		trawl.Sharer
	}
	databaseSink struct {
		trawl.Sink
		trawl.Resumer
		trawl.Sharer
		trawl.Database
	}
)

func implements[T any](sink trawl.Sink) bool {
	_, ok := sink.(T)
	return ok
}

func interfacesOf(sink trawl.Sink) [6]bool {
	return [6]bool{
		implements[trawl.Resumer](sink), implements[trawl.Publisher](sink), implements[trawl.Sharer](sink),
		implements[trawl.Database](sink), implements[fmt.Stringer](sink), implements[interface{ Files() []string }](sink),
	}
}

func TestWrapSinkHasExactlyTheInnerInterfaces(t *testing.T) {
	for _, inner := range []trawl.Sink{trawl.SinkFunc(nil), file.Stream(io.Discard), &file.Sink{}, resumingSink{}, notifyingSink{}, databaseSink{}} {
		once := trawl.WrapSink(inner, nil)
		twice := trawl.WrapSink(once, nil)
		if want := interfacesOf(inner); interfacesOf(once) != want || interfacesOf(twice) != want {
			t.Errorf("%T has %v, and wrapped it has %v", inner, want, interfacesOf(once))
		}
	}
}

func TestAWrappedFileIsPublished(t *testing.T) {
	path := filepath.Join(t.TempDir(), "items.jsonl")
	inner, err := file.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	sink := trawl.WrapSink(inner, func(ctx context.Context, items []trawl.Item) error { return inner.Write(ctx, items[:1]) })
	defer sink.(io.Closer).Close()
	if _, err := sink.(trawl.Resumer).Begin(t.Context(), trawl.Delivery{}); err != nil {
		t.Fatal(err)
	}
	if err := sink.Write(t.Context(), sinktest.Items(0, 2)); err != nil {
		t.Fatal(err)
	}
	if err := sink.(trawl.Publisher).Publish(t.Context(), trawl.Outcome{Published: true}); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(path)
	if err != nil || strings.Count(string(content), "\n") != 1 {
		t.Errorf("the file has %q: %v", content, err)
	}
	if files := sink.(interface{ Files() []string }).Files(); !slices.Equal(files, []string{path}) || fmt.Sprint(sink) != path {
		t.Errorf("the sink %s wrote %q", sink, files)
	}
}

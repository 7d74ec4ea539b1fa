package stage

import (
	"context"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/wire"
)

func TestAParserSeesWhenItsPageWasFetched(t *testing.T) {
	var got time.Time
	parser := trawl.ParserFunc(func(_ context.Context, page *trawl.Response, _ *trawl.Output) error {
		got = page.FetchedAt
		return nil
	})
	r, err := New(remote.Worker{Parsers: map[string]trawl.Parser{"p": parser}})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	want := time.Date(2026, 3, 4, 7, 0, 0, 0, time.UTC)
	reply := r.Parse(t.Context(), &wire.Task{
		Request: wire.Request{URL: "http://h.test/"}, Parse: &wire.Parse{Parser: "p"}, Response: &wire.Response{Status: 200, FetchedAt: want},
	})
	if reply.Error != nil || !got.Equal(want) {
		t.Errorf("got %v, %v; want %v", got, reply.Error, want)
	}
}

package trawl_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
)

func TestParseLimitsOutput(t *testing.T) {
	args := json.RawMessage(`"` + strings.Repeat("x", 1<<20) + `"`)
	for name, c := range map[string]struct {
		fill   func(*trawl.Output)
		reason string
	}{
		"emitted items": {func(out *trawl.Output) {
			for out.Err() == nil {
				out.Emit("t", json.RawMessage("{}"))
			}
		}, "too many items"},
		"appended items": {func(out *trawl.Output) { out.Items = slices.Repeat([]trawl.Item{{Data: args}}, 200) }, "output too large"},
		"inherited args": {func(out *trawl.Output) { out.FollowAll(make([]string, 200)) }, "output too large"},
		"requests":       {func(out *trawl.Output) { out.Requests = make([]trawl.Request, 250_001) }, "too many links"},
	} {
		parser := trawl.ParserFunc(func(_ context.Context, _ *trawl.Response, out *trawl.Output) error {
			c.fill(out)
			return nil
		})
		err := trawl.Parse(t.Context(), parser, &trawl.Response{Request: &trawl.Request{Args: args}}, new(trawl.Output))
		if e, ok := errors.AsType[*trawl.Error](err); !ok || e.Reason != c.reason || e.Retry {
			t.Errorf("%s: got %v, want %s", name, err, c.reason)
		}
	}
}

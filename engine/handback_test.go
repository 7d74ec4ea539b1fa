package engine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/trawl/trawl/engine/internal/flow"
)

func TestOnlyAnInterruptedNodeCutsItsRequestsOffAtOnce(t *testing.T) {
	node := sharedCoordinator{}
	for name, c := range map[string]struct {
		cluster coordinator
		cause   error
		atOnce  bool
	}{
		"a node":                   {node, context.Canceled, true},
		"a node with new settings": {node, errSpecChanged, false},
		"a lone process":           {soloCoordinator{}, context.Canceled, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			interrupt, cancel := context.WithCancelCause(t.Context())
			working, stop := flow.WithGrace(interrupt)
			defer stop()
			requesting, cutOff := requestContext(interrupt, working, c.cluster)
			defer cutOff()
			cancel(c.cause)
			synctest.Wait()
			if (requesting.Err() != nil) != c.atOnce || working.Err() != nil {
				t.Errorf("%s: its requests have %v, and its parsers %v", name, requesting.Err(), working.Err())
			}
		})
	}
}

func TestANodeLeavesARunOnlyIfItsSettingsChange(t *testing.T) {
	for name, c := range map[string]struct {
		spec clusterSpec
		want error
	}{
		"the same spec":                 {clusterSpec{ID: "b", Since: "a"}, nil},
		"a new spec, the same settings": {clusterSpec{ID: "c", Since: "a"}, nil},
		"new settings":                  {clusterSpec{ID: "c", Since: "c"}, errSpecChanged},
		"no spec":                       {clusterSpec{}, errSpecChanged},
	} {
		ctx, leave := context.WithCancelCause(t.Context())
		a := &assignment{id: "b", since: "a", leave: leave, done: make(chan struct{})}
		a.leaveIfChanged(c.spec)
		if got := context.Cause(ctx); !errors.Is(got, c.want) || a.replaceable(c.spec) {
			t.Errorf("%s: left with %v, replaceable %v", name, got, a.replaceable(c.spec))
		}
		leave(nil)
	}
}

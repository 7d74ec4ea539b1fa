package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

type namedSink struct {
	trawl.Sink
	name string
}

func (s namedSink) String() string { return s.name }

// to makes the nights' items go to a sink with a name.
func (n *nights) to(name string) *nights {
	sink := n.cfg.Sinks[0]
	if named, ok := sink.(namedSink); ok {
		sink = named.Sink
	}
	n.cfg.Sinks = []trawl.Sink{namedSink{sink, name}}
	return n
}

// rejecting makes the rig's sink reject the items for which reject is true.
func (r *rig) rejecting(reject func(trawl.Item) bool) {
	inner := r.cfg.Sinks[0]
	r.cfg.Sinks[0] = trawl.SinkFunc(func(ctx context.Context, items []trawl.Item) error {
		rejections := trawl.Rejections{}
		for i, item := range items {
			if reject(item) {
				rejections[i] = errors.New("bad signature")
			}
		}
		if err := inner.Write(ctx, slices.DeleteFunc(slices.Clone(items), reject)); err != nil || len(rejections) == 0 {
			return err
		}
		return rejections
	})
}

func TestEachOutputHasItsOwnPosition(t *testing.T)        { playPositions(t) }
func TestEachOutputHasItsOwnPositionOnRedis(t *testing.T) { playPositions(t) }

func playPositions(t *testing.T) {
	t.Parallel()
	n := newNights(t, shop)
	n.cfg.Changes, n.cfg.KeepRuns = true, 1
	n.to("nightly").night(nil)
	n.to("by hand").night(nil, "/a", "a=2", "/b", "404")
	n.changes("~a=2 -b=1")
	n.night(nil, "/c", "c=1 e=1")
	n.changes("+e=1")
	n.to("nightly").night(nil, "/d", "d=2")
	n.changes("~a=2 -b=1 +e=1 ~d=2")
	n.night(nil)
	n.changes("")
	n.to("by hand").night(nil)
	n.changes("~d=2")

	// What an output has missed is not lost on a night with failures.
	n.night(nil, "/a", "a=2 new=1", "/list/2", "/c x=1")
	n.changes("+new=1 -y=1")
	n.to("nightly").night(nil, "/list/1", "403")
	n.changes("+new=1")
	n.night(nil, "/list/1", shop["/list/1"])
	n.changes("-y=1")
}

func TestAnOutputThatIsTooFarBehindGetsEverything(t *testing.T) {
	t.Parallel()
	n := newNights(t, shop)
	n.cfg.Changes, n.cfg.KeepRuns = true, 1
	for i := range 8 {
		n.to(fmt.Sprint("output ", i)).night(nil)
	}
	n.to("output 0").night(nil, "/a", "a=2")
	n.changes("~a=2 +b=1 +c=1 +d=1 +x=1 +y=1")
	n.night(nil)
	n.changes("")
}

func TestARejectedChangeIsOfferedAgain(t *testing.T) {
	t.Parallel()
	n := newNights(t, shop)
	n.cfg.Changes, n.cfg.KeepRuns = true, 1
	var broken bool
	n.rejecting(func(trawl.Item) bool { return broken })
	n.night(nil)
	broken = true
	n.equal("rejected", n.night(nil, "/a", "a=2 e=1", "/b", "404", "/d", "d=2").Rejected, int64(4))
	// Old rejections are no sign that the destination has broken, however many they are.
	n.equal("rejected", n.night(nil, "/c", "c=1 f=1 g=1 h=1 i=1 j=1 k=1 l=1").Rejected, int64(11))
	broken = false
	n.night(nil, "/d", "403")
	n.changes("~a=2 +e=1 -b=1 ~d=2 +f=1 +g=1 +h=1 +i=1 +j=1 +k=1 +l=1")
	n.night(nil)
	n.changes("")
}

func TestASinkThatRejectsEverythingHaltsTheRun(t *testing.T) {
	for name, delay := range map[string]time.Duration{"in one batch": 0, "item by item": 2 * time.Second} {
		onFakeClock(t, name, func(t *testing.T) {
			r := newRig(t, "http://site.test/0").inMemory(testsite.Tree(15))
			r.spider.Limits.Delay = &delay
			broken := true
			r.rejecting(func(trawl.Item) bool { return broken })
			status, err := engine.Run(t.Context(), r.spider, r.cfg)
			if status.State != "interrupted" || !strings.Contains(fmt.Sprint(err), "in a row") || !strings.Contains(err.Error(), "bad signature") {
				t.Fatalf("the run is %s: %v", status.State, err)
			}
			broken = false
			status = r.run(nil)
			r.equal("the result", []any{status.Run, status.Rejected, len(r.items)}, []any{1, int64(0), 15})
		})
	}
}

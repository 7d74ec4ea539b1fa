package engine

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/internal/frontier"
)

// oddsBusy says of the odd tokens that their hosts have many pages queued.
type oddsBusy struct{ frontier.SharedQueue }

func (oddsBusy) HasBacklog(token uint64) bool { return token%2 == 1 }

func TestOnlyResultsThatNothingWaitsForAreHeldLong(t *testing.T) {
	busy := frontier.Result{Token: 1, State: frontier.PageDone}
	for name, c := range map[string]struct {
		second frontier.Result
		wait   time.Duration
	}{
		"of a busy host":        {busy, relaxedCommitDelay},
		"of a host with little": {frontier.Result{Token: 2, State: frontier.PageDone}, 0},
		"with a hop to come":    {frontier.Result{Token: 3, State: frontier.PageQueued}, 0},
		"with an urgent link":   {frontier.Result{Token: 3, Children: []frontier.Entry{{Priority: 1}}}, 0},
		"with a large item":     {frontier.Result{Token: 3, Items: []frontier.Item{{Data: make([]byte, 1<<20)}}}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			node := &commitStage{cluster: sharedCoordinator{queue: oddsBusy{}}, slots: flow.NewSlots(2, commitGroup)}
			ch, began := make(chan frontier.Result, 1), time.Now()
			node.slots.Take()
			node.slots.Take()
			ch <- c.second
			if group := node.gather([]frontier.Result{busy}, ch); len(group) != 2 || time.Since(began) != c.wait {
				t.Errorf("a result %s: %d went after %v", name, len(group), time.Since(began))
			}
		})
	}
}

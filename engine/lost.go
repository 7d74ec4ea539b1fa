package engine

import (
	"context"
	"errors"

	"github.com/trawl/trawl/internal/frontier"
)

// blameLostWrites returns frontier.ErrLostWrites in place of a run's error, if that
// is its cause. The loss may have shown as a stop, by the node that found it, or as an
// output that is ahead of the item log.
func blameLostWrites(ctx context.Context, run frontier.Run, err error) error {
	if !errors.Is(err, ErrStopped) && !errors.Is(err, frontier.ErrRewound) && !errors.Is(err, frontier.ErrNoJob) {
		return err
	}
	if lost := frontier.CheckWrites(ctx, run); errors.Is(lost, frontier.ErrLostWrites) {
		return lost
	}
	return err
}

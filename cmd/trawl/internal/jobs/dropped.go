package jobs

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/trawl/trawl/internal/frontier"
)

// ExportDropped is Export for the items that were dropped because a different one had their ID.
func (r *Results) ExportDropped(ctx context.Context, job string, destinations []string, stdout io.Writer, on ExportEvents) error {
	run, err := frontier.Latest(ctx, r.store.frontier, job)
	if err != nil {
		return err
	}
	return ExportLog(ctx, droppedLog{run}, destinations, stdout, on)
}

// droppedLog reads a run's dropped items as if they were its item log.
type droppedLog struct{ frontier.Run }

func (l droppedLog) Info(ctx context.Context) (frontier.Info, error) {
	info, err := l.Run.Info(ctx)
	info.Trimmed = 0 // dropped items are never trimmed
	return info, err
}

func (l droppedLog) Items(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	dropped, next, err := l.Dropped(ctx, after, limit)
	items := make([]frontier.Item, len(dropped))
	for i, d := range dropped {
		items[i] = asItem(d)
	}
	return items, next, err
}

// asItem gives a dropped item a type and an ID of its own. In a database it then
// replaces neither the item that was kept nor another that was dropped.
func asItem(d frontier.Dropped) frontier.Item {
	kept, _ := json.Marshal(struct { // strings always have a JSON form
		ID  string `json:"_kept_id"`
		URL string `json:"_kept_url,omitempty"`
	}{d.ID.String(), d.KeptURL})
	item := d.Item
	item.Type += "_dropped"
	item.ID = frontier.NewKey(d.ID.String(), d.URL, string(d.Data))
	item.Data = kept
	if len(d.Data) > len("{}") { // both are compact objects
		item.Data = slices.Concat(d.Data[:len(d.Data)-1], []byte(","), kept[1:])
	}
	return item
}

// CheckWrites returns frontier.ErrLostWrites if the store has lost a part of a job's latest run.
func (r *Results) CheckWrites(ctx context.Context, job string) error {
	run, err := frontier.Latest(ctx, r.store.frontier, job)
	if err != nil {
		return err
	}
	return frontier.CheckWrites(ctx, run)
}

package changes

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	hiddenKey = "hidden"
	// maxHiddenBytes bounds hiddenItems, which on a site with a new failure every night
	// would never shrink.
	maxHiddenBytes = 4 << 20
	// itemOverhead is about what an item takes in JSON, besides its URL and data.
	itemOverhead = 150
)

// hiddenItems is what Settle would have stored with a run that was only compared. It is
// kept apart from the carried items, because the run's outputs do not have these.
type hiddenItems struct {
	Items  []frontier.Item `json:"items,omitempty"`
	Unread storedUnread    `json:"unread"`
	bytes  int
}

func (h *hiddenItems) add(item frontier.Item) {
	h.bytes += itemOverhead + len(item.URL) + len(item.Data)
	if h.bytes <= maxHiddenBytes {
		h.Items = append(h.Items, item)
	}
}

// store stores the items with a run, or none if they are too many.
func (h *hiddenItems) store(ctx context.Context, run frontier.Run) error {
	if h.bytes > maxHiddenBytes {
		h = nil
	}
	return frontier.PutJSON(ctx, run, hiddenKey, h)
}

// hidingRun is a run that lists its hidden items as carried.
type hidingRun struct {
	frontier.Run
	hidden *hiddenItems
}

func (r hidingRun) Get(ctx context.Context, key string) ([]byte, error) {
	if key == unreadKey {
		return json.Marshal(r.hidden.Unread)
	}
	return r.Run.Get(ctx, key)
}

func (r hidingRun) Carried(_ context.Context, after string, limit int) ([]frontier.Item, string, error) {
	start, err := strconv.Atoi(cmp.Or(after, "0"))
	if err != nil || start < 0 || start > len(r.hidden.Items) {
		return nil, "", frontier.ErrPosition
	}
	end := min(start+limit, len(r.hidden.Items))
	return slices.Clone(r.hidden.Items[start:end]), strconv.Itoa(end), nil
}

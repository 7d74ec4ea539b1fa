package changes

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/frontier"
)

// positionPrefix starts every position, to tell it from one in an item log.
const positionPrefix = "changes:"

// The lists that a Diff reads. Each has its own position, because a retry makes the
// run's log longer.
const (
	runLog = iota
	baseLog
	baseCarried
	runCarried
	pendingRemovals
	listCount
)

// position has an offset in each list.
type position [listCount]string

// IsPosition reports whether a position is one that Read returned.
func IsPosition(position string) bool { return strings.HasPrefix(position, positionPrefix) }

// InLog returns the position in the run's item log that any position stands for.
func InLog(after string) string {
	if at, err := parse(after); err == nil {
		return at[runLog]
	}
	return after
}

func parse(after string) (at position, err error) {
	if after == "" {
		return at, nil
	}
	text, ok := strings.CutPrefix(after, positionPrefix)
	if !ok {
		return at, frontier.ErrPosition
	}
	if err := json.Unmarshal([]byte(text), &at); err != nil {
		return at, frontier.ErrPosition
	}
	return at, nil
}

// Diff is the list of changes. It is for one goroutine at a time.
type Diff struct {
	run     frontier.Run
	base    frontier.Run // nil if there is none
	unread  *Unread
	emptied map[string]bool
	all     bool
	pending []Change
	byID    map[frontier.Key]Change // of pending
}

// New compares run with base, which may be nil: then every item is added.
func New(run, base frontier.Run) *Diff {
	return &Diff{run: run, base: base, unread: NewUnread(run, base)}
}

// IncludeUnchanged makes the diff list unchanged items too, as added.
func (d *Diff) IncludeUnchanged() { d.all = true }

// Withhold leaves the changes of [Postponed.Emptied] for [Diff.Pending].
func (d *Diff) Withhold(emptied map[string]bool) { d.emptied = emptied }

// OfferAgain adds changes that an output did not get with the base; see [Diff.Pending].
func (d *Diff) OfferAgain(pending []Change) {
	d.pending, d.byID = pending, map[frontier.Key]Change{}
	for _, change := range pending {
		d.byID[change.ID] = change
	}
}

// Read returns changes after a position, which is "" at the start, and the
// position after them. No changes means that there are no more.
func (d *Diff) Read(ctx context.Context, after string, limit int) ([]Change, string, error) {
	at, err := parse(after)
	if err != nil {
		return nil, "", err
	}
	for {
		batch, more, err := d.step(ctx, &at, limit)
		batch = slices.DeleteFunc(batch, func(c Change) bool { return !c.isDelivered() })
		if err != nil || !more || len(batch) > 0 {
			next, _ := json.Marshal(at)
			return batch, positionPrefix + string(next), err
		}
	}
}

// each visits every change, also those that are not delivered, a batch at a time.
func (d *Diff) each(ctx context.Context, visit func([]Change) error) error {
	var at position
	for {
		batch, more, err := d.step(ctx, &at, batchSize)
		if err != nil || !more {
			return err
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
}

// step compares the next batch of whichever list has one.
func (d *Diff) step(ctx context.Context, at *position, limit int) (batch []Change, more bool, err error) {
	for list := range listCount {
		items, next, err := d.readList(ctx, list, at[list], limit)
		if err != nil {
			return nil, false, err
		}
		if len(items) == 0 {
			continue
		}
		at[list] = next
		batch, err = d.compare(ctx, list, items)
		return batch, true, err
	}
	return nil, false, nil
}

func (d *Diff) readList(ctx context.Context, list int, after string, limit int) ([]frontier.Item, string, error) {
	switch {
	case list == runLog:
		return d.run.Items(ctx, after, limit)
	case list == runCarried:
		return d.run.Carried(ctx, after, limit)
	case list == pendingRemovals:
		return d.readPending(after, limit)
	case d.base == nil:
		return nil, "", nil
	case list == baseLog:
		return d.base.Items(ctx, after, limit)
	}
	return d.base.Carried(ctx, after, limit)
}

// readPending lists the items that the output has and the base has not.
func (d *Diff) readPending(after string, limit int) (items []frontier.Item, next string, err error) {
	i, _ := strconv.Atoi(after) // "" is the start
	for ; i < len(d.pending) && len(items) < limit; i++ {
		if kind := d.pending[i].Kind; kind == Removed || kind == unjudged {
			items = append(items, d.pending[i].Item)
		}
	}
	return items, strconv.Itoa(i), nil
}

func (d *Diff) compare(ctx context.Context, list int, items []frontier.Item) (_ []Change, err error) {
	switch list {
	case runLog:
		return d.present(ctx, items)
	case runCarried:
		items, err = notInLog(ctx, d.run, items)
		if err != nil {
			return nil, err
		}
		return d.present(ctx, items)
	case baseCarried:
		items, err = notInLog(ctx, d.base, items)
		if err != nil {
			return nil, err
		}
	}
	return d.absent(ctx, items, list != baseLog)
}

// notInLog leaves out the carried items that a retry has brought into the run's log.
func notInLog(ctx context.Context, run frontier.Run, carried []frontier.Item) ([]frontier.Item, error) {
	logged, err := run.Has(ctx, frontier.IDs(carried))
	return slices.DeleteFunc(carried, func(item frontier.Item) bool { return logged[item.ID] }), err
}

// present returns those of the run's items that are new or different.
func (d *Diff) present(ctx context.Context, items []frontier.Item) (batch []Change, err error) {
	before, err := frontier.FindAll(ctx, d.base, items)
	if err == nil && len(before) > 0 {
		err = d.dropUnpublished(ctx, before)
	}
	for _, item := range items {
		was, known := before[item.ID]
		pending, again := d.byID[item.ID]
		change := Change{Item: item, Kind: Added, Again: again}
		if known && pending.Kind != Added {
			change.Fields = union(Differing(was.Data, item.Data), pending.Fields)
			if len(change.Fields) > 0 {
				change.Kind = Changed
			} else if !d.all {
				continue
			}
		}
		if change.Kind == Changed && d.emptied[item.ID.String()] {
			change.Kind = emptied
		}
		batch = append(batch, change)
	}
	return batch, err
}

func union(a, b []string) []string {
	if len(b) == 0 {
		return a
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// dropUnpublished leaves out what a retry added to the base and never published.
func (d *Diff) dropUnpublished(ctx context.Context, items map[frontier.Key]frontier.Item) error {
	published, err := frontier.Reopened(ctx, d.base)
	if err != nil || published.IsZero() {
		return err
	}
	info, err := d.base.Info(ctx)
	if info.State != frontier.Finished {
		maps.DeleteFunc(items, func(_ frontier.Key, item frontier.Item) bool { return item.FetchedAt.Unix() >= published.Unix() })
	}
	return err
}

// absent returns those of the earlier items that the run lacks. older says that they
// are not from the base's own log.
func (d *Diff) absent(ctx context.Context, items []frontier.Item, older bool) (batch []Change, err error) {
	now, err := frontier.FindAll(ctx, d.run, items)
	if err != nil {
		return nil, err
	}
	var copies map[frontier.Key]bool
	if deduped, ok := d.run.(Deduped); ok {
		if copies, err = deduped.Copies(ctx, frontier.IDs(items)); err != nil {
			return nil, err
		}
	}
	for _, item := range items {
		if _, present := now[item.ID]; present {
			continue
		}
		pending := d.byID[item.ID]
		change := Change{Item: item, Kind: Removed, Again: pending.Kind == Removed}
		hidden, err := d.unread.MayHide(ctx, item.URL, older)
		if err != nil {
			return nil, err
		}
		if hidden && !change.Again && !copies[item.ID] {
			change.Kind = unjudged
		}
		batch = append(batch, change)
	}
	return batch, nil
}

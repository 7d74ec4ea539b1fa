package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// droppedKind marks the notes that hold dropped items. Such a note's item is its
// number in the run, and its text is the frontier.Dropped as JSON.
const droppedKind frontier.NoteKind = "dropped"

// droppedNumber pads a number, so that the index of the notes sorts by it.
func droppedNumber(n int64) string { return fmt.Sprintf("%012d", n) }

// writeDropped counts an item whose ID a different one has, and keeps it.
func (b *batch) writeDropped(item *frontier.Item, keptURL string) error {
	b.ledger.Collisions++
	n := b.ledger.Collisions
	if n <= frontier.MaxCollisionNotes {
		err := b.writeNotes(frontier.Collision, frontier.Note{ID: item.ID.String(), URL: item.URL, Text: keptURL})
		if err != nil {
			return err
		}
	}
	if n > frontier.MaxDropped {
		return nil
	}
	dropped := frontier.Dropped{Item: *item, KeptURL: keptURL}
	dropped.FetchedAt = item.FetchedAt.UTC().Truncate(time.Second)
	text, err := json.Marshal(dropped)
	if err != nil {
		return err
	}
	return b.writeNotes(droppedKind, frontier.Note{ID: droppedNumber(n), Text: string(text)})
}

func (r *run) Dropped(ctx context.Context, after string, limit int) (all []frontier.Dropped, next string, err error) {
	var last int64
	if after != "" {
		last, err = strconv.ParseInt(after, 10, 64)
		if err != nil || last < 0 {
			return nil, "", fmt.Errorf("%w: %q", frontier.ErrPosition, after)
		}
	}
	const query = "SELECT CAST(item AS INTEGER), text FROM notes WHERE run = ? AND kind = ? AND sink = '' AND item > ? ORDER BY item LIMIT ?"
	var size int
	err = r.store.each(ctx, func(rows *sql.Rows) error {
		if size > maxBatchBytes {
			return errBatchFull
		}
		var text []byte
		if err := rows.Scan(&last, &text); err != nil {
			return err
		}
		var dropped frontier.Dropped
		if err := json.Unmarshal(text, &dropped); err != nil {
			return err
		}
		all = append(all, dropped)
		size += len(text)
		return nil
	}, query, r.id, string(droppedKind), droppedNumber(last), limit)
	if err != nil && !errors.Is(err, errBatchFull) {
		return nil, "", err
	}
	return all, strconv.FormatInt(last, 10), nil
}

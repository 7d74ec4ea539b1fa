package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// maxBatchBytes ends a batch of items early.
const maxBatchBytes = 4 << 20

var errBatchFull = errors.New("the batch is full")

const itemColumns = "id, key, type, url, fetched, data"

func scanItem(rows *sql.Rows, id *int64) (item frontier.Item, err error) {
	var key sql.RawBytes
	var fetched int64
	err = rows.Scan(id, &key, &item.Type, &item.URL, &fetched, &item.Data)
	copy(item.ID[:], key)
	item.FetchedAt = time.Unix(fetched, 0).UTC()
	return item, err
}

func (r *run) Items(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	id, err := r.position(after)
	if err != nil {
		return nil, "", err
	}
	if items := r.tail.take(id, limit); items != nil {
		return items, formatPosition(id + int64(len(items))), nil
	}
	return r.readItems(ctx, "items", after, limit)
}

func (r *run) Carried(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	return r.readItems(ctx, "carried", after, limit)
}

func (r *run) readItems(ctx context.Context, table, after string, limit int) (items []frontier.Item, next string, err error) {
	id, err := r.position(after)
	if err != nil {
		return nil, "", err
	}
	_, high := r.ids()
	var size int
	err = r.store.each(ctx, func(rows *sql.Rows) error {
		if size > maxBatchBytes {
			return errBatchFull
		}
		item, err := scanItem(rows, &id)
		items, size = append(items, item), size+len(item.Data)
		return err
	}, "SELECT "+itemColumns+" FROM "+table+" WHERE id > ? AND id < ? ORDER BY id LIMIT ?", id, high, limit)
	if err != nil && !errors.Is(err, errBatchFull) {
		return nil, "", err
	}
	return items, formatPosition(id), nil
}

func (r *run) Find(ctx context.Context, ids []frontier.Key) (items []frontier.Item, err error) {
	if err := r.completeKeys(ctx, itemKeys); err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(ids, 500) {
		missing := make(map[frontier.Key]bool, len(chunk))
		args := []any{r.id}
		for _, id := range chunk {
			missing[id], args = true, append(args, id[:])
		}
		for _, table := range []string{"item_keys CROSS JOIN items USING (id, key)", "carried"} {
			err := r.store.each(ctx, func(rows *sql.Rows) error {
				item, err := scanItem(rows, new(int64))
				if missing[item.ID] {
					delete(missing, item.ID)
					items = append(items, item)
				}
				return err
			}, "SELECT "+itemColumns+" FROM "+table+" WHERE run = ? AND key IN (?"+strings.Repeat(",?", len(chunk)-1)+")", args...)
			if err != nil {
				return nil, err
			}
			if len(missing) == 0 {
				break
			}
		}
	}
	return items, nil
}

func (r *run) Has(ctx context.Context, ids []frontier.Key) (map[frontier.Key]bool, error) {
	if err := r.completeKeys(ctx, itemKeys); err != nil {
		return nil, err
	}
	found := map[frontier.Key]bool{}
	note := func(rows *sql.Rows) error {
		var key []byte
		if err := rows.Scan(&key); err != nil {
			return err
		}
		found[frontier.Key(key)] = true
		return nil
	}
	for chunk := range slices.Chunk(ids, 500) {
		args := []any{r.id}
		for _, id := range chunk {
			args = append(args, id[:])
		}
		query := "SELECT key FROM item_keys WHERE run = ? AND key IN (?" + strings.Repeat(",?", len(chunk)-1) + ")"
		if err := r.store.each(ctx, note, query, args...); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (r *run) Carry(_ context.Context, items []frontier.Item) error {
	w := r.store.w
	low, high := r.ids()
	return w.transact(func() error {
		var id int64
		err := w.each(into(&id), "SELECT coalesce(max(id), ?1) FROM carried WHERE id > ?1 AND id < ?2", low, high)
		for i := 0; err == nil && i < len(items); i++ {
			item := &items[i]
			id++
			_, err = w.exec("INSERT OR IGNORE INTO carried VALUES (?, ?, ?, ?, ?, ?, ?)",
				id, r.id, item.ID[:], item.Type, item.URL, item.FetchedAt.Unix(), item.Data)
		}
		return err
	})
}

func (r *run) Memo(ctx context.Context, key frontier.Key, _ string) (memo []byte, err error) {
	const query = "SELECT memo FROM page_keys JOIN memos USING (id) WHERE run = ? AND key = ?"
	if err := r.store.eachPrepared(ctx, into(&memo), query, r.id, key[:]); err != nil || memo != nil {
		return memo, err
	}
	if err := r.completeKeys(ctx, pageKeys); err != nil {
		return nil, err
	}
	err = r.store.eachPrepared(ctx, into(&memo), query, r.id, key[:])
	return memo, err
}

func (r *run) Cursors(ctx context.Context) ([]frontier.Cursor, error) {
	return collect(ctx, r.store, func(c *frontier.Cursor) []any {
		return []any{&c.Sink, &c.Position, &c.Checkpoint, &c.Delivered, &c.Rejected}
	}, "SELECT sink, position, checkpoint, delivered, rejected FROM cursors WHERE run = ? ORDER BY sink", r.id)
}

func (r *run) SaveCursor(_ context.Context, c frontier.Cursor, rejected []frontier.Note) error {
	return r.store.w.transact(func() error {
		_, err := r.store.w.exec("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?, ?, ?)",
			r.id, c.Sink, c.Position, c.Checkpoint, c.Delivered, c.Rejected)
		if err != nil {
			return err
		}
		return r.writeNotes(frontier.Rejection, rejected...)
	})
}

func (r *run) Notes(ctx context.Context, kind frontier.NoteKind, limit int) ([]frontier.Note, error) {
	return collect(ctx, r.store, func(n *frontier.Note) []any { return []any{&n.Sink, &n.ID, &n.URL, &n.Text} },
		"SELECT sink, item, url, text FROM notes WHERE run = ? AND kind = ? ORDER BY rowid LIMIT ?", r.id, string(kind), limit)
}

func (r *run) writeNotes(kind frontier.NoteKind, notes ...frontier.Note) error {
	for _, n := range notes {
		if _, err := r.store.w.exec("INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?, ?)", r.id, string(kind), n.Sink, n.ID, n.URL, n.Text); err != nil {
			return err
		}
	}
	return nil
}

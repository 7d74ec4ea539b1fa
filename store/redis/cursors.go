package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/frontier"
)

// cursorStore keeps each sink's position in a run's item log, and the notes on items.
type cursorStore struct{ *runKeys }

func (s *cursorStore) Cursors(ctx context.Context) ([]frontier.Cursor, error) {
	stored, err := withRetryValue(ctx, s.store, func(ctx context.Context) ([]string, error) {
		return s.store.client.HVals(ctx, s.key("cursors")).Result()
	})
	if err != nil {
		return nil, err
	}
	cursors, err := decodeAll[frontier.Cursor](stored)
	slices.SortFunc(cursors, func(a, b frontier.Cursor) int { return strings.Compare(a.Sink, b.Sink) })
	return cursors, err
}

func (s *cursorStore) SaveCursor(ctx context.Context, cursor frontier.Cursor, rejected []frontier.Note) error {
	return s.store.withRetry(ctx, func(ctx context.Context) error { return s.saveCursor(ctx, cursor, s.store.claimOn(s.job), rejected) })
}

// saveCursor stores only the notes if the cursor names no sink.
func (s *cursorStore) saveCursor(ctx context.Context, cursor frontier.Cursor, owner *claim, rejected []frontier.Note) error {
	keys := []string{s.key("run"), s.key("cursors"), s.key("noted"), s.key("notes"), s.key("loans"), s.store.claimKey(s.job)}
	_, err := s.store.evalDurably(ctx, "cursor", keys, appendNotes([]any{cursor.Sink, mustJSON(cursor), owner.id()}, rejected)...)
	return err
}

// appendNotes adds the identity and the text of each note to a script's arguments.
func appendNotes(args []any, notes []frontier.Note) []any {
	for _, note := range notes {
		id := frontier.NewKey(note.Sink, note.ID)
		args = append(args, id[:], mustJSON(note))
	}
	return args
}

// mustJSON is for the contract's plain structs, which always have a JSON form.
func mustJSON[T frontier.Cursor | frontier.Note | frontier.Node](value T) []byte {
	raw, _ := json.Marshal(value)
	return raw
}

func (s *cursorStore) Notes(ctx context.Context, kind frontier.NoteKind, limit int) ([]frontier.Note, error) {
	first := func(key string) ([]string, error) {
		return withRetryValue(ctx, s.store, func(ctx context.Context) ([]string, error) {
			return s.store.client.LRange(ctx, key, 0, int64(limit)-1).Result()
		})
	}
	if limit <= 0 {
		return nil, nil
	}
	if kind == frontier.Rejection {
		stored, err := first(s.key("notes"))
		notes, errNotes := decodeAll[frontier.Note](stored)
		return notes, cmp.Or(err, errNotes)
	}
	var notes []frontier.Note
	for p := range s.tags {
		samples, err := first(s.partKey(p, "samples"))
		if err != nil {
			return nil, err
		}
		for _, sample := range samples {
			var id frontier.Key
			in := reader{rest: sample}
			copy(id[:], in.take(len(id)))
			note := frontier.Note{ID: id.String(), URL: in.take(int(in.fixed(4)))}
			note.Text = cmp.Or(in.rest, "a page whose item has been trimmed")
			if !slices.ContainsFunc(notes, func(n frontier.Note) bool { return n.ID == note.ID }) {
				notes = append(notes, note)
			}
		}
	}
	return notes[:min(len(notes), limit, frontier.MaxCollisionNotes)], nil
}

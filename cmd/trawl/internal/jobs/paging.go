package jobs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/internal/corpus"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	defaultBatch = 100
	// MaxBatch is the most items, pages or notes in one answer. A higher limit is lowered to it.
	MaxBatch = 5000
)

// Window is a part of a long list.
type Window struct {
	Limit  int    // 100 if zero
	Cursor string // from the part before, or "" for the first
	Run    int    // the latest if zero; a cursor keeps to its own run
	// Dropped asks ListItems for the dropped items.
	Dropped bool
	// Reason asks ListPages for the pages that failed or were skipped for this reason.
	Reason string
}

// Size returns how many entries the window takes at most.
func (w Window) Size() int { return min(cmp.Or(w.Limit, defaultBatch), MaxBatch) }

// ItemBatch is a part of a run's items.
type ItemBatch struct {
	Items []trawl.Item `json:"items"`
	// Next is the cursor of the next part, or "" if there are no more items for now.
	Next string `json:"next"`
	// After is the cursor after these items in any case, for following a running job.
	After string `json:"after"`
}

// PageBatch is a part of a run's pages.
type PageBatch struct {
	Pages []frontier.Page `json:"pages"`
	Next  string          `json:"next"`
}

// runPosition is a position in a run. A cursor holds both, so that a client stays
// on its run when a new one starts.
type runPosition struct {
	run      frontier.Run
	number   int
	position string
}

func (p runPosition) cursor(position string) string { return strconv.Itoa(p.number) + "." + position }

// nextCursor is cursor for a position that is "" at the end.
func (p runPosition) nextCursor(position string) string {
	if position == "" {
		return ""
	}
	return p.cursor(position)
}

var errCursor = invalid.Fieldf("cursor", "this server did not issue it")

func (r *Results) locate(ctx context.Context, job string, w Window) (p runPosition, err error) {
	switch {
	case w.Limit < 0:
		return p, invalid.Fieldf("limit", "give a whole number, 1 or more")
	case w.Cursor != "":
		number, position, ok := strings.Cut(w.Cursor, ".")
		w.Run, err = strconv.Atoi(number)
		if err != nil || !ok || w.Run < 1 {
			return p, errCursor
		}
		p.position = position
	}
	run, info, err := r.store.Run(ctx, job, w.Run)
	p.run, p.number = run, info.Number
	return p, err
}

func cursorError(err error) error {
	if errors.Is(err, frontier.ErrPosition) {
		return errCursor
	}
	return err
}

// ListItems returns a part of a job's items.
func (r *Results) ListItems(ctx context.Context, job string, w Window) (ItemBatch, error) {
	p, err := r.locate(ctx, job, w)
	if err != nil {
		return ItemBatch{}, err
	}
	switch {
	case w.Dropped:
		p.run = droppedLog{p.run}
	case w.Run != 0 && !corpus.IsPosition(p.position):
		p.run, err = corpus.OwnItems(ctx, p.run)
	default:
		p.run, err = corpus.View(ctx, p.run)
	}
	if err != nil {
		return ItemBatch{}, err
	}
	items, after, err := p.run.Items(ctx, p.position, w.Size())
	if err != nil {
		return ItemBatch{}, cursorError(err)
	}
	batch := ItemBatch{Items: deliver.Items(job, items), After: p.cursor(after)}
	more, _, err := p.run.Items(ctx, after, 1)
	if len(more) > 0 {
		batch.Next = batch.After
	}
	return batch, err
}

// ListPages returns a part of a job's pages in a state, or in any if it is "".
func (r *Results) ListPages(ctx context.Context, job string, state frontier.PageState, w Window) (PageBatch, error) {
	if state != "" && !slices.Contains(frontier.PageStates(), state) {
		return PageBatch{}, invalid.Fieldf("state", "unknown state %q; it is one of %v", state, frontier.PageStates())
	}
	p, err := r.locate(ctx, job, w)
	if err != nil {
		return PageBatch{}, err
	}
	pages, next, err := readPages(ctx, p, state, w)
	return PageBatch{Pages: append([]frontier.Page{}, pages...), Next: p.nextCursor(next)}, cursorError(err)
}

func readPages(ctx context.Context, p runPosition, state frontier.PageState, w Window) ([]frontier.Page, string, error) {
	if w.Reason == "" {
		return p.run.Pages(ctx, state, p.position, w.Size())
	}
	return readFiltered(p.position, w.Size(), func(after string) ([]frontier.Page, string, error) {
		pages, next, err := p.run.Pages(ctx, state, after, scanStep)
		return slices.DeleteFunc(pages, func(page frontier.Page) bool { return page.Reason != w.Reason }), next, err
	})
}

// ListNotes returns the first notes of a kind on a job's items.
func (r *Results) ListNotes(ctx context.Context, job string, kind frontier.NoteKind, w Window) ([]frontier.Note, error) {
	if kind != frontier.Rejection && kind != frontier.Collision {
		return nil, invalid.Fieldf("kind", "it is %s or %s", frontier.Rejection, frontier.Collision)
	}
	p, err := r.locate(ctx, job, w)
	if err != nil {
		return nil, err
	}
	notes, err := p.run.Notes(ctx, kind, w.Size())
	return append([]frontier.Note{}, notes...), err
}

package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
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
}

// Size returns how many entries the window takes at most.
func (w Window) Size() int { return min(cmp.Or(w.Limit, defaultBatch), MaxBatch) }

// ItemBatch is a part of a run's items.
type ItemBatch struct {
	Items []trawl.Item `json:"items"`
	// Next is the cursor of the next part, or "" if there are no more items for now.
	Next string `json:"next"`
	// After is the cursor after these items in any case, for following a run that is going.
	After string `json:"after"`
}

// PageBatch is a part of a run's pages.
type PageBatch struct {
	Pages []frontier.Page `json:"pages"`
	Next  string          `json:"next"`
}

// place is a position in a run. A cursor holds both, so that a new run cannot
// slip in under someone who is paging.
type place struct {
	run      frontier.Run
	number   int
	position string
}

func (p place) cursor(position string) string { return strconv.Itoa(p.number) + "." + position }

var errCursor = InvalidField("cursor", "it is not one that this server gave out")

func (s *Service) locate(ctx context.Context, job string, w Window) (p place, err error) {
	switch {
	case w.Limit < 0:
		return p, InvalidField("limit", "give a whole number, 1 or more")
	case w.Cursor != "":
		number, position, ok := strings.Cut(w.Cursor, ".")
		if w.Run, err = strconv.Atoi(number); err != nil || !ok || w.Run < 1 {
			return p, errCursor
		}
		p.position = position
	}
	run, info, err := s.numbered(ctx, job, w.Run)
	p.run, p.number = run, info.Number
	return p, err
}

func blameCursor(err error) error {
	if errors.Is(err, frontier.ErrPosition) {
		return errCursor
	}
	return err
}

// ListItems returns a part of a job's items.
func (s *Service) ListItems(ctx context.Context, job string, w Window) (ItemBatch, error) {
	p, err := s.locate(ctx, job, w)
	if err != nil {
		return ItemBatch{}, err
	}
	if w.Dropped {
		p.run = droppedLog{p.run}
	}
	items, after, err := p.run.Items(ctx, p.position, w.Size())
	if err != nil {
		return ItemBatch{}, blameCursor(err)
	}
	batch := ItemBatch{Items: deliver.Items(job, items), After: p.cursor(after)}
	more, _, err := p.run.Items(ctx, after, 1)
	if len(more) > 0 {
		batch.Next = batch.After
	}
	return batch, err
}

// ListPages returns a part of a job's pages in a state, or in any if it is "".
func (s *Service) ListPages(ctx context.Context, job string, state frontier.PageState, w Window) (PageBatch, error) {
	if state != "" && !slices.Contains(frontier.PageStates(), state) {
		return PageBatch{}, InvalidField("state", "unknown state %q; it is one of %v", state, frontier.PageStates())
	}
	p, err := s.locate(ctx, job, w)
	if err != nil {
		return PageBatch{}, err
	}
	pages, next, err := p.run.Pages(ctx, state, p.position, w.Size())
	batch := PageBatch{Pages: append([]frontier.Page{}, pages...)}
	if next != "" {
		batch.Next = p.cursor(next)
	}
	return batch, blameCursor(err)
}

// ListNotes returns the first notes of a kind on a job's items.
func (s *Service) ListNotes(ctx context.Context, job string, kind frontier.NoteKind, w Window) ([]frontier.Note, error) {
	if kind != frontier.Rejection && kind != frontier.Collision {
		return nil, InvalidField("kind", "it is %s or %s", frontier.Rejection, frontier.Collision)
	}
	p, err := s.locate(ctx, job, w)
	if err != nil {
		return nil, err
	}
	notes, err := p.run.Notes(ctx, kind, w.Size())
	return append([]frontier.Note{}, notes...), err
}

// Explain is Why for a URL that must be known.
func (s *Service) Explain(ctx context.Context, job, url string) ([]Explanation, error) {
	if url == "" {
		return nil, InvalidField("url", "give the URL to explain")
	}
	found, err := s.Why(ctx, job, url)
	if err == nil && len(found) == 0 {
		err = notFound{fmt.Errorf("%s has no record of %s: it is not a start URL, and no link to it was followed or skipped", job, url)}
	}
	return found, err
}

// Download writes all of a job's items as "jsonl" or "csv". It fails rather than
// leave one out.
func (s *Service) Download(ctx context.Context, job, format string, to io.Writer) error {
	var refused error
	export := func(destination string) error {
		err := s.Export(ctx, job, []string{destination}, to, ExportEvents{
			Rejected: func(note frontier.Note) {
				refused = fmt.Errorf("item %s cannot be written as %s: %s", note.ID, format, note.Text)
			},
			Retrying: func(string, error, time.Duration) {},
			Done:     func(engine.Output) {},
		})
		return cmp.Or(err, refused)
	}
	switch format {
	case "jsonl":
		return export("-")
	case "csv":
	default:
		return InvalidField("format", "it is jsonl or csv")
	}
	// A table's columns are known only once every item has been seen.
	dir, err := os.MkdirTemp("", "trawl-download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "items.csv")
	if err := export(path); err != nil {
		return err
	}
	table, err := os.Open(path)
	if err != nil {
		return err
	}
	defer table.Close()
	_, err = io.Copy(to, table)
	return err
}

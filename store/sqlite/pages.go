package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"

	"github.com/trawl/trawl/internal/frontier"
)

// rowState is a page's state as stored. A lease is not stored, so after a kill
// every page that was active is queued, with no recovery to do.
type rowState = int64

const (
	rowFresh    rowState = iota // queued and never tried
	rowUnderway                 // queued for a hop or a retry
	rowDone
	rowMissing
	rowFailed
	rowSkipped
)

// noStatus is the status of a new page. It takes the three bytes that a state and a real status
// will, so SQLite can overwrite the row. A row that grew would split its page of the file.
const noStatus int64 = -1 << 16

var pageStates = [...]frontier.PageState{
	frontier.PageQueued, frontier.PageQueued, frontier.PageDone, frontier.PageMissing, frontier.PageFailed, frontier.PageSkipped,
}

// rowStateOf returns the stored form of a result's state.
func rowStateOf(state frontier.PageState) rowState {
	return rowUnderway + int64(slices.Index(pageStates[rowUnderway:], state))
}

type pageRow struct {
	frontier.Page
	id, parent int64
}

// pagesWhere reads pages by a condition on p, in which "active" says whether
// the page is leased.
func (r *run) pagesWhere(ctx context.Context, condition string, args ...any) (pages []pageRow, err error) {
	live, err := r.store.claimed(r.job)
	if err != nil {
		return nil, err
	}
	err = r.store.each(ctx, func(rows *sql.Rows) error {
		var p pageRow
		var state rowState
		var active bool
		err := rows.Scan(&p.id, &p.parent, &state, &active, &p.URL, &p.Depth, &p.Parent, &p.Status, &p.Final, &p.Reason, &p.Detail, &p.Attempts)
		if p.State = pageStates[state]; active {
			p.State = frontier.PageActive
		}
		pages = append(pages, p)
		return err
	}, `SELECT p.id, p.parent, p.state,
			? AND p.id IN (SELECT value FROM json_each((SELECT active FROM runs WHERE id = ?))) AS active,
			p.url, p.depth, coalesce((SELECT url FROM pages WHERE id = p.parent), ''), max(p.status, 0), p.final, p.reason, p.detail, p.attempts
		FROM pages p WHERE `+condition, append([]any{live, r.id}, args...)...)
	return pages, err
}

// position reads a place in the run's pages or items.
func (r *run) position(after string) (id int64, err error) {
	if after != "" {
		if id, err = strconv.ParseInt(after, 10, runShift+1); err != nil || id < 0 {
			return 0, fmt.Errorf("%w: %q", frontier.ErrPosition, after)
		}
	}
	return r.id<<runShift + id, nil
}

func formatPosition(id int64) string { return strconv.FormatInt(id&(1<<runShift-1), 10) }

func (r *run) Pages(ctx context.Context, state frontier.PageState, after string, limit int) ([]frontier.Page, string, error) {
	from, err := r.position(after)
	if err != nil {
		return nil, "", err
	}
	var inState string
	switch state {
	case "":
		inState = "1"
	case frontier.PageActive:
		inState = "active"
	case frontier.PageQueued:
		inState = fmt.Sprintf("p.state <= %d AND NOT active", rowUnderway)
	default:
		inState = fmt.Sprintf("p.state = %d", rowStateOf(state))
	}
	_, high := r.ids()
	rows, err := r.pagesWhere(ctx, "p.id > ? AND p.id < ? AND (NOT p.aux OR p.state = ?) AND "+inState+" ORDER BY p.id LIMIT ?",
		from, high, rowFailed, limit+1)
	var next string
	if len(rows) > limit {
		rows = rows[:limit]
		next = formatPosition(rows[limit-1].id)
	}
	pages := make([]frontier.Page, len(rows))
	for i, row := range rows {
		pages[i] = row.Page
	}
	return pages, next, err
}

// PathsTo scans the run's pages: an index on URLs would cost every page of
// every crawl more than this costs the rare question.
func (r *run) PathsTo(ctx context.Context, url string) (trails [][]frontier.Page, err error) {
	low, high := r.ids()
	ends, err := r.pagesWhere(ctx, "p.id > ? AND p.id < ? AND ? IN (p.url, p.final) ORDER BY p.id LIMIT 100", low, high, url)
	if err != nil {
		return nil, err
	}
	for _, at := range ends {
		trail := []frontier.Page{at.Page}
		for at.parent != 0 {
			parents, err := r.pagesWhere(ctx, "p.id = ?", at.parent)
			if err != nil {
				return nil, err
			}
			if len(parents) == 0 {
				return nil, r.errGone()
			}
			at = parents[0]
			trail = append(trail, at.Page)
		}
		slices.Reverse(trail)
		trails = append(trails, trail)
	}
	return trails, nil
}

package sqlite

import (
	"cmp"
	"slices"
)

// outcome is what a result changes in its page's row.
type outcome struct {
	state                 rowState
	reason, detail, final string
	status, attempts      int
}

type pageOutcome struct {
	id int64
	outcome
}

// writeOutcomes updates pages. Pages are fetched in about the order of their ids and most
// end alike, so one statement does for each such range.
func writeOutcomes(w *writer, pages []pageOutcome) error {
	slices.SortFunc(pages, func(a, b pageOutcome) int { return cmp.Compare(a.id, b.id) })
	for len(pages) > 0 {
		first, n := &pages[0], 1
		for n < len(pages) && pages[n].id == first.id+int64(n) && pages[n].outcome == first.outcome {
			n++
		}
		_, err := w.exec("UPDATE OR FAIL pages SET state = ?, reason = ?, detail = ?, status = ?, final = ?, attempts = ? WHERE id BETWEEN ? AND ?",
			first.state, first.reason, first.detail, int64(first.status), first.final, int64(first.attempts), first.id, pages[n-1].id)
		if err != nil {
			return err
		}
		pages = pages[n:]
	}
	return nil
}

package spider

import (
	"time"

	"github.com/trawl/trawl/internal/values"
)

// readDate reads a date. now is zero for one that is not from a page.
func (w *way) readDate(text string, now time.Time) (string, error) {
	reference := values.Reference{Now: now, Zone: w.zone}
	if w.format == "" {
		return reference.Date(text, w.locale)
	}
	date, err := w.format.Date(text)
	return reference.WithOffset(date), err
}

// madeAt returns the time that the page's relative dates count from.
func (p *page) madeAt() time.Time {
	return values.PageTime(p.Header, p.FetchedAt, p.Request != nil && p.Request.Render)
}

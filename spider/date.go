package spider

import (
	"net/http"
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

// madeAt returns the time that the page's relative dates count from. The server wrote them
// by its own clock, and a cache may have kept them since, so its Date header comes first.
// A rendered page's scripts wrote them when it was fetched.
func (p *page) madeAt() time.Time {
	rendered := p.Request != nil && p.Request.Render && !p.FetchedAt.IsZero()
	if date, err := http.ParseTime(p.Header.Get("Date")); err == nil && !rendered {
		return date
	}
	return p.FetchedAt
}

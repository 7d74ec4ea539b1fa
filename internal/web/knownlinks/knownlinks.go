// Package knownlinks lets a parser of trawl's own get only those links of a page that may be new.
// Most links are on earlier pages too, and no URL or request need be made for them.
package knownlinks

import (
	"context"

	"github.com/trawl/trawl/internal/web/weburl"
)

// A Set has URLs that need not be requested again for the current parser.
type Set interface {
	// AppendOthers appends to others the references whose URLs it lacks, or cannot find quickly.
	AppendOthers(others []string, base *weburl.Base, refs []string) []string
}

// A Filter is the engine's offer of a Set, for one page.
type Filter struct {
	Set
	enabled bool
}

// Enabled reports whether the parser has called [Omit]. A nil Filter is never enabled.
func (f *Filter) Enabled() bool { return f != nil && f.enabled }

type filterKey struct{}

// With returns the context for a parser that may use a filter.
func With(ctx context.Context, f *Filter) context.Context {
	return context.WithValue(ctx, filterKey{}, f)
}

// From returns the filter in a parser's context, or nil.
func From(ctx context.Context) *Filter {
	f, _ := ctx.Value(filterKey{}).(*Filter)
	return f
}

// Omit lets the page's method Links leave out what the run already has. That depends on timing,
// so the parser must only pass the links to FollowAll, and must not change those requests.
func Omit(ctx context.Context) {
	if f := From(ctx); f != nil {
		f.enabled = true
	}
}

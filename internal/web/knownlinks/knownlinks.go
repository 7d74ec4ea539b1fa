// Package knownlinks lets the engine tell a parser's output which links the run already has.
// Nine links in ten are such, and no URL or request need be made for them.
package knownlinks

import (
	"context"

	"github.com/trawl/trawl/internal/web/weburl"
)

// A Set has canonical URLs that need not be requested again for the current parser.
type Set interface {
	// AppendOthers appends to others the references whose URLs it does not have, or cannot
	// tell quickly.
	AppendOthers(others []string, base *weburl.Base, refs []string) []string
}

type setKey struct{}

// With returns the context for a parser whose output may leave out the links in a set.
func With(ctx context.Context, set Set) context.Context {
	return context.WithValue(ctx, setKey{}, set)
}

// From returns the set in a parser's context, or nil.
func From(ctx context.Context) Set {
	set, _ := ctx.Value(setKey{}).(Set)
	return set
}

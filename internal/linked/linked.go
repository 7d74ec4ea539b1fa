// Package linked is how a parser gets values from other pages than the one that it reads.
//
// The parser asks its context's Source for a link. If the answer is not ready, the parser goes
// on without it, and its output is discarded. The engine then fetches each link, gives the
// response to the same parser with [Readers] set, and at last runs the parser on the first page
// again. So a parser keeps no state, and never waits for the network.
package linked

import (
	"context"
	"encoding/json"

	"github.com/trawl/trawl"
)

// Link is a page that a parser needs, and what it needs from it.
type Link struct {
	Request trawl.Request // its URL is absolute
	Reader  string        // the parser's name for what to read there
	// FromPrivate says that the link was found on a page from a private address.
	FromPrivate bool
	// Optional says that the item does without the page, so it is not reported if that cannot be read.
	Optional bool
	// Guessed says that the parser reads the page only to learn how its own page fits in.
	Guessed bool
	// ToFollow says that the parser wants the page only if it could also follow the link.
	ToFollow bool
}

// State is what became of a link.
type State string

// The states of a link.
const (
	Pending   State = ""
	Done      State = "done"
	Missing   State = "missing" // 404 or 410
	Failed    State = "failed"
	Skipped   State = "skipped" // by the scope or robots.txt
	OverLimit State = "over limit"
)

// Result is the answer for a link.
type Result struct {
	State   State           `json:"state"`
	Reason  string          `json:"reason,omitempty"`
	URL     string          `json:"url,omitempty"`     // where redirects ended
	Partial string          `json:"partial,omitempty"` // see trawl.Response
	Private bool            `json:"private,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"` // what the reader gave
}

// Source answers the links of one run of a parser.
type Source interface {
	Get(link Link) Result
	// NoStore says that the page holds a secret, so it must not be stored while it waits.
	NoStore()
	// ContinuesOn says that the page's own item has the values of a later page.
	ContinuesOn(later Page)
	// EndItem says that the links since the last call were for one item, and returns what
	// the parser must do with it.
	EndItem() Verdict
}

// Verdict is what a parser must do with an item that it has read.
type Verdict int

// The verdicts.
const (
	// Give is for an ordinary item.
	Give Verdict = iota
	// Defer is for an item that needs a page that failed. A later parse gives it. If it has no
	// key, the parser emits a Placeholder, so that the later items keep their positions.
	Defer
	// Repeat is for an item that an earlier parse has probably given and counted. The parser
	// emits it with KeepFirst.
	Repeat
)

// Placeholder is the data of an item that takes a position, but is not stored.
const Placeholder = `{"trawl:deferred":true}`

type (
	sourceKey  struct{}
	readersKey struct{}
)

// WithSource returns the context for a parser that may ask for links.
func WithSource(ctx context.Context, source Source) context.Context {
	return context.WithValue(ctx, sourceKey{}, source)
}

// SourceOf returns the source of a parser's context, or nil.
func SourceOf(ctx context.Context) Source {
	source, _ := ctx.Value(sourceKey{}).(Source)
	return source
}

// WithReaders returns the context for a parser that is given a linked page.
func WithReaders(ctx context.Context, readers []string) context.Context {
	return context.WithValue(ctx, readersKey{}, readers)
}

// Readers returns nil, unless the parser is given a linked page. It must then emit one item for
// each reader, with the reader as its type. The item's data becomes the link's Result.
func Readers(ctx context.Context) []string {
	readers, _ := ctx.Value(readersKey{}).([]string)
	return readers
}

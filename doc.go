// Package trawl is the vocabulary of the trawl web crawler.
//
// A [Spider] says where to start and names the [Parser] for each kind of page.
// A parser reads a [Response] and puts each [Item] and further [Request] in an
// [Output]. A [Fetcher] gets the responses and a [Sink] takes the items.
// Package engine runs it all, with its state in a [Store].
//
// Parser, Fetcher and Sink have one method each, and middleware is one that
// wraps another.
package trawl

import "github.com/trawl/trawl/internal/frontier"

// Version is trawl's version, which its User-Agent header carries. Its value
// changes with each release.
const Version = "0.2.0"

// Store holds jobs: their queues, page outcomes and items. A package under
// store/ opens one, and package engine uses it. Any number of jobs may share it.
type Store frontier.Handle

// Close releases the store. Jobs that use it must have ended.
func (s *Store) Close() error { return frontier.Unwrap(s).Close() }

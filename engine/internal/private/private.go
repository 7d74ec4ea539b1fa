// Package private decides which requests of a run may connect to a private address:
// those for a host that the user named, and those that are trusted. A request is trusted
// if the page that gave it came from a private address itself.
//
// The fetcher enforces the decision when it dials, since only then is the address known.
package private

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// markedKey is set in each run that has marked its trusted requests from the start.
const markedKey = "private marks"

// A mark is the first member of a stored request's JSON object. It is not a field of
// trawl.Request, so no parser can set it.
const (
	trustedMark   = `{"trusted":true`
	untrustedMark = `{"trusted":false`
)

// Rule is the rule for one run. It may be used concurrently.
type Rule struct {
	isNamed func(weburl.URL) bool
	// trustUnmarked is set for a run that trawl 0.1.0 began. It did not record where a
	// link came from, and its intranet crawls must be able to finish.
	trustUnmarked bool
}

// Values is where a run keeps its settings.
type Values interface {
	Get(ctx context.Context, key string) ([]byte, error)
	Put(ctx context.Context, key string, value []byte) error
}

// Open returns the rule for a run. isNew says that it has not been seeded yet. isNamed
// reports whether the user named a URL's host and port.
func Open(ctx context.Context, run Values, isNew bool, isNamed func(weburl.URL) bool) (Rule, error) {
	if isNew {
		return Rule{isNamed: isNamed}, run.Put(ctx, markedKey, []byte("1"))
	}
	marked, err := run.Get(ctx, markedKey)
	return Rule{isNamed: isNamed, trustUnmarked: len(marked) == 0}, err
}

// Access returns what a request for u may connect to.
func (r Rule) Access(u weburl.URL, trusted bool) trawl.PrivateAccess {
	if trusted || r.isNamed(u) {
		return trawl.PrivateHost
	}
	return trawl.PrivateNone
}

// Trusts reports whether a stored request is trusted.
func (r Rule) Trusts(stored []byte) bool {
	if r.trustUnmarked {
		return !bytes.HasPrefix(stored, []byte(untrustedMark))
	}
	return bytes.HasPrefix(stored, []byte(trustedMark))
}

// Mark records in a page's new requests whether it came from a private address. Those of
// a public page, and those for a named host, stay as they are.
func (r Rule) Mark(entries []frontier.Entry, fromPrivate bool) {
	if fromPrivate == r.trustUnmarked {
		return
	}
	mark := untrustedMark
	if fromPrivate {
		mark = trustedMark
	}
	// Most links have the host and the request of the one before.
	var origin string
	var named bool
	var plain, marked []byte
	for i := range entries {
		e := &entries[i]
		if e.Skip != "" {
			continue
		}
		if !hasOrigin(e.URL, origin) {
			u, err := weburl.Parse(e.URL)
			if err != nil {
				continue
			}
			origin, named = u.Origin(), r.isNamed(u)
		}
		if named {
			continue
		}
		if !bytes.Equal(e.Request, plain) {
			plain, marked = e.Request, withMark(e.Request, mark)
		}
		e.Request = marked
	}
}

func hasOrigin(url, origin string) bool {
	return len(url) > len(origin) && url[:len(origin)] == origin && url[len(origin)] == '/'
}

// withMark returns a copy of a compact JSON object that begins with a mark.
func withMark(object []byte, mark string) []byte {
	members := bytes.TrimPrefix(object, []byte("{"))
	if string(members) != "}" {
		mark += ","
	}
	return slices.Concat([]byte(mark), members)
}

// Login returns the fetcher for one run of a spider's Login, which sends its requests
// through next. The user named the origin of the first one. The others may come from a
// form's action, so they are trusted only after a page from a private address, or if
// the Login has set [trawl.PrivateAny] on them.
func Login(next func(ctx context.Context, req *trawl.Request, trusted bool) (*trawl.Response, error)) trawl.Fetcher {
	var mu sync.Mutex
	var named string
	var lastWasPrivate bool
	return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		var origin string
		if u, err := weburl.Parse(req.URL); err == nil { // next reports a bad URL
			origin = u.Origin()
		}
		mu.Lock()
		if named == "" {
			named = origin
		}
		trusted := origin == named || lastWasPrivate || req.Private == trawl.PrivateAny
		mu.Unlock()

		resp, err := next(ctx, req, trusted)
		if err == nil {
			mu.Lock()
			lastWasPrivate = resp.Private
			mu.Unlock()
		}
		return resp, err
	})
}

package plan

import (
	"context"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/knownlinks"
	"github.com/trawl/trawl/internal/web/weburl"
)

// WithKnownLinks returns the context for the parser of a page. It offers the links that Children
// would drop, unless the run needs them for something else.
func (l *Linker) WithKnownLinks(ctx context.Context, page *trawl.Request) context.Context {
	linksArePlain := !page.Render && len(page.Args) == 0 && len(page.Distinct) == 0
	if !l.dropsRepeats || !linksArePlain || l.plan.Spider.Incremental { // a memo has all of a page's links
		return ctx
	}
	l.known.parser = page.Parser
	l.filter = knownlinks.Filter{Set: &l.known}
	return knownlinks.With(ctx, &l.filter)
}

// knownLinks is the part of a cache that leads to one parser.
type knownLinks struct {
	cache  *linkCache
	parser string
	text   []byte // the URLs of one batch
}

func (k *knownLinks) AppendOthers(others []string, base *weburl.Base, refs []string) []string {
	var hashes [linkBatch]uint64
	var ends [linkBatch + 1]int
	for batch := range slices.Chunk(refs, linkBatch) {
		text := k.text[:0]
		for i, ref := range batch {
			if start, end := base.Guess(ref); len(start)+len(end) <= maxCachedLink {
				text = append(append(text, start...), end...)
			}
			ends[i+1] = len(text)
		}
		for i := range batch {
			hashes[i] = k.cache.hashBytes(text[ends[i]:ends[i+1]])
		}
		k.cache.prefetch(hashes[:len(batch)])
		for i, ref := range batch {
			if !k.cache.has(hashes[i], text[ends[i]:ends[i+1]], k.parser) {
				others = append(others, ref)
			}
		}
		k.text = text
	}
	return others
}

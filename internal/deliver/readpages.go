package deliver

import (
	"cmp"
	"context"
	"hash/maphash"

	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// readPages is the URLs that a run has read, or one pass's share of them.
type readPages struct {
	run, base    frontier.Run // base may be nil
	clean        func(url string) string
	seed         maphash.Seed
	pass, passes uint64
	urls         map[uint64]bool // nil until they are needed
}

// has is valid after load.
func (p *readPages) has(url string) bool { return p.urls[maphash.String(p.seed, url)] }

// load reads the URLs once in a pass. It leaves out one for which another request was not read,
// as when the pages of a list differ only in what is posted, and one whose changes are postponed.
func (p *readPages) load(ctx context.Context) error {
	if p.urls != nil {
		return nil
	}
	postponed, err := changes.PostponedBy(ctx, p.run)
	if err != nil {
		return err
	}
	p.urls = map[uint64]bool{}
	if err := p.addPostponedEarlier(ctx); err != nil {
		return err
	}
	for _, state := range []frontier.PageState{frontier.PageDone, frontier.PageFailed, frontier.PageSkipped} {
		for page, err := range frontier.AllPages(ctx, p.run, state) {
			if err != nil {
				return err
			}
			hash := maphash.String(p.seed, p.clean(cmp.Or(page.Final, page.URL)))
			if state != frontier.PageDone || page.Reason == frontier.Partial || postponed.Pages[page.URL] {
				delete(p.urls, hash)
			} else if hash%p.passes == p.pass {
				p.urls[hash] = true
			}
		}
	}
	return nil
}

// addPostponedEarlier adds the pages whose rows the base kept, since the run may not reach them.
func (p *readPages) addPostponedEarlier(ctx context.Context) error {
	if p.base == nil {
		return nil
	}
	earlier, err := changes.PostponedBy(ctx, p.base)
	for url := range earlier.Pages {
		p.urls[maphash.String(p.seed, p.clean(url))] = true
	}
	return err
}

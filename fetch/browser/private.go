package browser

import (
	"context"
	"errors"
	"log/slog"

	"github.com/trawl/trawl"
)

// subresourceFetcher returns the fetcher for what a page loads. A page from a public
// address may load nothing from a private one. That holds for its own host too, whose
// name may have moved since the page was fetched.
func (f *Fetcher) subresourceFetcher(page *trawl.Request, document *trawl.Response) trawl.Fetcher {
	access := trawl.PrivateNone
	if page.Private == trawl.PrivateAny {
		access = trawl.PrivateAny
	} else if document.Private {
		access = trawl.PrivateHost
	}
	return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		req.Private = access
		resp, err := f.next.Fetch(ctx, req)
		if isRefusal(err) {
			level := slog.LevelWarn
			if f.warnedOfRefusal.Swap(true) { // some sites try a local port on every page
				level = slog.LevelDebug
			}
			// The page's URL is left out, since it may have secrets filled in.
			f.log.Log(ctx, level, "refused a request of a rendered page", slog.String("error", err.Error()))
		}
		return resp, err
	})
}

func isRefusal(err error) bool {
	e, ok := errors.AsType[*trawl.Error](err)
	return ok && e.Reason == trawl.ReasonPrivateAddress
}

package corpus

import (
	"cmp"
	"context"
	"strings"

	"github.com/trawl/trawl/internal/corpus/internal/dedupe"
	"github.com/trawl/trawl/internal/frontier"
)

// canonicalDetail starts the detail of a page that is done and names a canonical URL.
const canonicalDetail = "its canonical URL is "

// CanonicalDetail returns the detail that a page's record needs for Update to know its
// canonical URL, which may be "".
func CanonicalDetail(url string) string {
	if url == "" {
		return ""
	}
	return canonicalDetail + url
}

// readCanonicals gives an index the canonical URL of each page of a run.
func readCanonicals(ctx context.Context, run frontier.Run, index *dedupe.Index, clean func(url string) string) error {
	byPage := map[string]string{}
	for page, err := range frontier.AllPages(ctx, run, frontier.PageDone) {
		if err != nil {
			return err
		}
		canonical, named := strings.CutPrefix(page.Detail, canonicalDetail)
		if !named {
			canonical = ""
		}
		byPage[clean(cmp.Or(page.Final, page.URL))] = canonical
		if len(byPage) < batchSize {
			continue
		}
		if err := index.SetCanonicals(byPage); err != nil {
			return err
		}
		clear(byPage)
	}
	return index.SetCanonicals(byPage)
}

package authoring

import (
	"context"
	"fmt"

	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/sample"
	"github.com/trawl/trawl/cmd/trawl/internal/try"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/learn"
)

// cachedSource is a learn.Source that shares its pages with other calls. So the learner sees
// the very page that the user clicked in, and learning again makes no request.
type cachedSource struct {
	*sample.Sampler
	cache   try.Cache
	content jobspec.Content
	// scope is checked here, because the sampler does not know the way to a link on a cached page.
	scope linkScope
	fresh bool // it only fills the cache
}

// openSource returns a source that fetches as a spec of bare URLs would. The caller closes it.
func (s *Service) openSource(spec *jobspec.Spec, fresh bool) (*cachedSource, error) {
	opts := spec.Confine(s.cfg.Options)
	spider, err := spec.NewSpider(opts)
	if err != nil {
		return nil, err
	}
	spider.HTMLOnly = false
	sampler, err := sample.Open(spider, opts)
	return &cachedSource{Sampler: sampler, cache: s.cache, content: spec.Content, scope: scopeOf(spec.Scope.Mode, spec.URLs...), fresh: fresh}, err
}

func (s *cachedSource) key(url string) string { return fmt.Sprintf("sample %+v %s", s.content, url) }

// Fetch implements learn.Source.
func (s *cachedSource) Fetch(ctx context.Context, links []learn.Link) ([]learn.Fetched, error) {
	results := make([]learn.Fetched, len(links))
	var missing []learn.Link
	var places []int // of the missing ones in results
	for i, link := range links {
		if link.From != "" && s.scope.refuses(link.URL) {
			results[i].Err = fmt.Errorf("%s: %s", link.URL, frontier.OutOfScope)
			continue
		}
		if !s.fresh {
			results[i].Response = s.cache.Load(s.key(link.URL))
		}
		if results[i].Response == nil {
			missing, places = append(missing, link), append(places, i)
		}
	}
	if len(missing) == 0 {
		return results, nil
	}
	fetched, err := s.Sampler.Fetch(ctx, missing)
	for i, one := range fetched {
		results[places[i]] = one
		if one.Response != nil { // a cache in memory cannot fail
			_ = s.cache.Save(s.key(missing[i].URL), one.Response)
			_ = s.cache.Save(s.key(one.Response.URL), one.Response)
		}
	}
	return results, err
}

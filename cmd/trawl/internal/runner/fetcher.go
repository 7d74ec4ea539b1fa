package runner

import (
	"context"
	"maps"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/fetch/browser"
	"github.com/trawl/trawl/remote"
)

// OpenFetcher opens a fetcher that uses this machine's network and browser.
func OpenFetcher(opts jobspec.Options, opened *connect.Closers) (trawl.Fetcher, error) {
	client, err := fetch.New(opts.Network)
	if err != nil {
		return nil, invalid.Input(err)
	}
	opts.Browser.Logger = opts.Logger
	renderer := browser.New(client, opts.Browser)
	*opened = append(*opened, renderer, client)
	return renderer, nil
}

// openJobFetcher opens a job's source of pages: an archive, remote workers or the network.
func openJobFetcher(ctx context.Context, spec *jobspec.Spec, spider *trawl.Spider, opts jobspec.Options, opened *connect.Closers) (fetcher trawl.Fetcher, err error) {
	switch {
	case spec.Replay != "":
		fetcher, err = openReplay(ctx, spec.Replay, opened)
	case opts.Remote != nil:
		fetcher, err = remoteFetcher(spec, spider, opts)
	default:
		if err := checkParsersAreLocal(spider); err != nil {
			return nil, err
		}
		fetcher, err = OpenFetcher(opts, opened)
	}
	if err != nil {
		return nil, err
	}
	return fetcher, spec.CheckContent(ctx, spider, fetcher)
}

func checkParsersAreLocal(spider *trawl.Spider) error {
	for _, name := range slices.Sorted(maps.Keys(spider.Parsers)) {
		if _, isRemote := spider.Parsers[name].(remote.Parser); isRemote {
			return invalid.Errorf("the parser %q is remote, so the crawl needs --workers or --broker", name)
		}
	}
	return nil
}

func remoteFetcher(spec *jobspec.Spec, spider *trawl.Spider, opts jobspec.Options) (trawl.Fetcher, error) {
	job := remote.Job{Spider: spider, PublicOnly: opts.Network.PublicOnly, AllowPrivate: opts.Network.AllowPrivate, Bodies: spec.Archive != ""}
	if !job.Bodies {
		job.Source = spec.ParserSource()
	}
	fetcher, err := opts.Remote.Fetcher(job)
	if err != nil {
		return nil, invalid.Input(err)
	}
	return fetcher, nil
}

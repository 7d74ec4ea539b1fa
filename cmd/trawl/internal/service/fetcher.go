package service

import (
	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/fetch/browser"
)

func openFetcher(_ *trawl.Spider, opts Options, opened *closers) (trawl.Fetcher, error) {
	client, err := fetch.New(opts.Network)
	if err != nil {
		return nil, InputError{err}
	}
	opts.Browser.Logger = opts.Logger
	renderer := browser.New(client, opts.Browser)
	*opened = append(*opened, renderer, client)
	return renderer, nil
}

// Package sample fetches a few pages at a time for the learner, as a crawl would: within
// the rate limits, the scope, robots.txt and the rule on private addresses.
//
// Each batch is a small run of the engine. It starts at URLs that the user named, and
// reaches a linked page through the pages that led to it, which come from memory.
package sample

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/cmd/trawl/internal/tempstore"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/learn/repair"
)

const parserName = "sample"

// A Sampler is a [learn.Source] and a [repair.Source]. It is for one goroutine at a time.
type Sampler struct {
	spider   trawl.Spider
	config   engine.Config
	deadline time.Time                // zero if there is none
	visits   map[string]*repair.Visit // of each link, by its URL
	memory   *memory
	batches  int

	opened connect.Closers
}

// Open returns a sampler that fetches with a spider's headers, cookies, login, scope and
// limits. The spider's starts, parsers and page limit are not used, and its time limit is
// for all batches together.
func Open(spider *trawl.Spider, opts jobspec.Options) (*Sampler, error) {
	var opened connect.Closers
	fetcher, err := runner.OpenFetcher(opts, &opened)
	if err != nil {
		return nil, err
	}
	s, err := New(spider, fetcher, opts)
	if err != nil {
		opened.CloseAll()
		return nil, err
	}
	s.opened = append(s.opened, opened...)
	return s, nil
}

// New is Open with a fetcher, which the caller closes.
func New(spider *trawl.Spider, fetcher trawl.Fetcher, opts jobspec.Options) (*Sampler, error) {
	// One store for all batches keeps a host's delay and holds from one to the next.
	store, err := tempstore.Open(opts.SharedLimits)
	if err != nil {
		return nil, err
	}
	s := &Sampler{spider: *spider, visits: map[string]*repair.Visit{}, memory: newMemory(spider.Wrap), opened: connect.Closers{store}}
	s.config = engine.Config{Store: store, Fetcher: fetcher, Logger: opts.Logger, Pool: opts.Pool}
	s.spider.Wrap = s.memory.wrap
	if limit := spider.Limits.MaxTime; limit > 0 {
		s.deadline = time.Now().Add(limit)
	}
	return s, nil
}

// Close releases the fetcher, and removes the sampler's files.
func (s *Sampler) Close() error {
	s.opened.CloseAll()
	return nil
}

// Fetch implements [learn.Source].
func (s *Sampler) Fetch(ctx context.Context, links []learn.Link) ([]learn.Fetched, error) {
	visits := make([]*repair.Visit, len(links))
	for i, link := range links {
		visits[i] = &repair.Visit{Request: trawl.Request{URL: link.URL}, From: s.visits[link.From]}
		s.visits[link.URL] = visits[i]
	}
	return s.Visit(ctx, visits)
}

// Visit implements [repair.Source]. If a request names one of the spider's parsers, that
// parser says whether the response is a block page.
func (s *Sampler) Visit(ctx context.Context, visits []*repair.Visit) ([]learn.Fetched, error) {
	b := newBatch(visits, s.spider.Parsers, s.memory)
	records, err := s.run(ctx, b)
	if err != nil {
		return nil, err
	}
	results := make([]learn.Fetched, len(visits))
	for i, visit := range visits {
		results[i].Response = b.pages[visit]
		if results[i].Response != nil {
			continue
		}
		for visit.From != nil && b.pages[visit.From] == nil {
			visit = visit.From // which is the cause
		}
		results[i].Err = failure(visit.Request.URL, records)
	}
	return results, nil
}

// run crawls a batch, and returns the records of its pages.
func (s *Sampler) run(ctx context.Context, b *batch) ([]frontier.Page, error) {
	s.batches++
	spider := s.spider
	spider.Name = "sample-" + strconv.Itoa(s.batches)
	spider.Parsers, spider.StartParser = map[string]trawl.Parser{parserName: b}, parserName
	spider.Start, spider.MoreStart, spider.Sitemaps = b.requests(nil), nil, false
	spider.Incremental, spider.Once, spider.KeyArgs = false, nil, nil
	spider.Check, spider.Gate = nil, trawl.Gate{}
	spider.Limits.MaxPages = 0
	spider.Limits.Retries = cmp.Or(spider.Limits.Retries, new(1))
	spider.Limits.MaxOutage = cmp.Or(spider.Limits.MaxOutage, new(time.Duration(0))) // someone is waiting
	if !s.deadline.IsZero() {
		if spider.Limits.MaxTime = time.Until(s.deadline); spider.Limits.MaxTime <= 0 {
			return nil, nil
		}
	}
	_, err := engine.Run(ctx, &spider, s.config)
	if _, isPage := errors.AsType[*frontier.PageError](err); err != nil && !isPage && !errors.Is(err, engine.ErrNotGood) {
		return nil, err
	}
	run, err := frontier.Latest(ctx, frontier.Unwrap(s.config.Store), spider.Name)
	if err != nil {
		return nil, err
	}
	const maxRecords = 10_000
	records, _, err := run.Pages(ctx, "", "", maxRecords)
	return records, err
}

// failure says why a URL gave no page.
func failure(url string, records []frontier.Page) error {
	i := slices.IndexFunc(records, func(p frontier.Page) bool { return p.URL == url })
	if i < 0 {
		return fmt.Errorf("%s: not fetched within the limits", url)
	}
	record := records[i]
	reason := cmp.Or(record.Reason, "HTTP "+strconv.Itoa(record.Status))
	if reason == "robots.txt" {
		reason = "the site's robots.txt forbids it"
	}
	if record.Detail != "" {
		reason += ": " + record.Detail
	}
	return fmt.Errorf("%s: %s", url, reason)
}

// copyOf returns a response that shares no memory with the engine.
func copyOf(r *trawl.Response) *trawl.Response {
	return &trawl.Response{
		URL: r.URL, Status: r.Status, Header: maps.Clone(r.Header), FetchedAt: r.FetchedAt,
		Body: bytes.Clone(r.Body), Charset: r.Charset, Private: r.Private,
	}
}

package engine

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/headers"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/setting"
	"github.com/trawl/trawl/internal/limits"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/weburl"
)

// plan is a spider that has been checked, with its defaults filled in.
type plan struct {
	*trawl.Spider
	name     string
	limits   runLimits
	scope    *scope.Scope
	identity identity
	headers  *headers.Builder
}

// runLimits are a spider's limits, checked and with their defaults.
type runLimits struct {
	frontier.Policy
	maxTime, timeout     time.Duration
	maxOutage            time.Duration
	concurrency, retries int
	maxBody              int64
	maxFailed            float64
}

func newLimits(l trawl.Limits) (runLimits, error) {
	for name, negative := range map[string]bool{
		"depth": setting.Or(l.Depth, 0) < 0, "max pages": l.MaxPages < 0, "max time": l.MaxTime < 0,
		"concurrency": l.Concurrency < 0, "per-host": l.PerHost < 0, "delay": setting.Or(l.Delay, 0) < 0,
		"timeout": l.Timeout < 0, "retries": setting.Or(l.Retries, 0) < 0, "max body": l.MaxBody < 0,
		"max outage": setting.Or(l.MaxOutage, 0) < 0,
	} {
		if negative {
			return runLimits{}, fmt.Errorf("the %s limit is negative", name)
		}
	}
	l = limits.WithDefaults(l)
	out := runLimits{
		Policy:  frontier.Policy{PerHost: l.PerHost, Delay: *l.Delay, MaxDepth: setting.Or(l.Depth, -1), MaxPages: l.MaxPages},
		maxTime: l.MaxTime, timeout: l.Timeout, concurrency: l.Concurrency, retries: *l.Retries,
		maxBody: min(l.MaxBody, 1<<40), maxFailed: *l.MaxFailed,
	}
	if out.retries > 0 {
		out.maxOutage = *l.MaxOutage
	}
	if out.concurrency > maxConcurrency {
		return out, fmt.Errorf("the concurrency limit is over %d", maxConcurrency)
	}
	if drop := setting.Or(l.MaxDrop, 0); !(drop >= 0 && drop <= 1) {
		return out, fmt.Errorf("the share by which a count may fall is %v; it lies between 0 and 1", drop)
	}
	if out.maxFailed >= 0 && out.maxFailed <= 1 {
		return out, nil
	}
	return out, fmt.Errorf("the share of pages that may fail is %v; it lies between 0 and 1", out.maxFailed)
}

// maxConcurrency catches a slip of the finger before it takes all memory.
const maxConcurrency = 100_000

func newPlan(spider *trawl.Spider) (*plan, error) {
	if spider == nil || len(spider.Parsers) == 0 {
		return nil, errors.New("the spider has no parsers")
	}
	for name, parser := range spider.Parsers {
		if name == "" || parser == nil {
			return nil, fmt.Errorf("the parser %q is nil or has no name", name)
		}
	}
	for _, name := range spider.Once {
		if spider.Parsers[name] == nil {
			return nil, fmt.Errorf("the parser %q is to fetch once, but the spider has no such parser", name)
		}
	}
	if err := checkHeader(spider.Header); err != nil {
		return nil, err
	}
	for _, credential := range spider.Credentials {
		if err := checkHeader(credential.Header); err != nil {
			return nil, err
		}
	}
	if err := checkHeader(map[string][]string{"User-Agent": {spider.UserAgent}}); err != nil {
		return nil, err
	}
	p := &plan{Spider: spider, name: spider.Name}
	var err error
	if p.limits, err = newLimits(spider.Limits); err != nil {
		return nil, err
	}
	if p.headers, err = headers.New(spider); err != nil {
		return nil, err
	}
	p.limits.SlowStart = !spider.IgnoreRobots
	p.identity = identity{
		Sitemaps: spider.Sitemaps, Scope: spider.Scope, Depth: p.limits.MaxDepth,
		Parsers: slices.Sorted(maps.Keys(spider.Parsers)), Revision: spider.Revision, KeyArgs: spider.KeyArgs,
	}
	p.identity.Scope.Mode = cmp.Or(spider.Scope.Mode, "host")
	p.scope, err = scope.New(spider.Scope)
	return p, err
}

// start is a start request that has been checked.
type start struct {
	trawl.Request
	url weburl.URL
	// unusable, if set, is why it is only recorded as skipped.
	unusable *trawl.Error
}

// startParser returns the parser for the starts that name none.
func (p *plan) startParser() string {
	if len(p.Parsers) == 1 {
		return cmp.Or(p.StartParser, p.identity.Parsers[0])
	}
	return cmp.Or(p.StartParser, "page")
}

// starts yields the spider's start requests, and ends after an error.
func (p *plan) starts(ctx context.Context) iter.Seq2[start, error] {
	parser := p.startParser()
	return func(yield func(start, error) bool) {
		next := func(req trawl.Request, err error) bool {
			s := start{Request: req}
			s.Parser = cmp.Or(s.Parser, parser)
			if s.unusable, _ = errors.AsType[*trawl.Error](err); s.unusable != nil && s.unusable.Reason != "" && req.URL != "" {
				err = context.Cause(ctx)
			} else if err = cmp.Or(err, context.Cause(ctx)); err == nil {
				err = p.checkStart(&s)
			}
			return yield(s, err) && err == nil
		}
		for _, req := range p.Start {
			if !next(req, nil) {
				return
			}
		}
		if p.MoreStart != nil {
			p.MoreStart(next)
		}
	}
}

func (p *plan) checkStart(s *start) (err error) {
	if s.url, err = weburl.Typed(s.URL); err == nil && s.url.Userinfo() != "" {
		// It would be stored, logged and delivered with every item.
		return fmt.Errorf("the start URL %s has a user name or password; send an Authorization header instead", s.url.Anonymous())
	}
	if err == nil {
		err = p.checkRequest(&s.Request)
	}
	if err != nil {
		return fmt.Errorf("start URL %q: %w", s.URL, err)
	}
	s.url = p.scope.Clean(s.url)
	s.Sitemap = s.Sitemap || p.Sitemaps && namedLikeSitemap.MatchString(s.url.Path())
	return nil
}

// survey reads the starts once, for the scope, the identity and the job's name.
func (p *plan) survey(ctx context.Context) error {
	var sum [2]uint64 // a sum, so that their order does not matter
	var urlSum uint64
	var first weburl.URL
	oneHost := true
	var unusable error
	for s, err := range p.starts(ctx) {
		if err != nil {
			return err
		}
		if s.unusable != nil {
			if unusable == nil {
				unusable = fmt.Errorf("none of the start URLs can be used, such as %s: %w", s.URL, s.unusable)
			}
			continue
		}
		p.headers.Starts.Add(s.url)
		if s.Sitemap { // what it lists need not be in its folder
			root, _ := s.url.Resolve("/")
			p.scope.AddStart(root)
		} else {
			p.scope.AddStart(s.url)
		}
		key := frontier.NewKey(s.Method, s.url.String(), string(s.Body), s.Parser, string(s.Args))
		sum[0] += binary.LittleEndian.Uint64(key[:])
		sum[1] += binary.LittleEndian.Uint64(key[8:])
		urlSum += xxhash.Sum64String(s.url.String())
		oneHost = oneHost && (p.identity.StartCount == 0 || s.url.Host() == first.Host())
		if p.identity.StartCount++; p.identity.StartCount == 1 || s.url.String() < first.String() {
			first = s.url
		}
	}
	if p.identity.StartCount == 0 {
		return cmp.Or(unusable, errors.New("there are no start URLs"))
	}
	p.identity.FirstStart, p.identity.Starts = first.String(), fmt.Sprintf("%016x%016x", sum[0], sum[1])
	p.identity.StartURLs, p.identity.OneHost = fmt.Sprintf("%016x", urlSum), oneHost
	if p.name == "" {
		p.name = strings.Trim(notInName.ReplaceAllString(first.Host(), "-"), "-._")
		if p.name = p.name[:min(len(p.name), 80)]; p.identity.StartCount > 1 || first.Target() != "/" || p.name == "" {
			p.name = cmp.Or(p.name, "job") + "-" + p.identity.Starts[:6]
		}
	}
	return nil
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

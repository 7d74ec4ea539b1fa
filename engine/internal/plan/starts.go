package plan

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/action"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Start is a start request that has been checked.
type Start struct {
	trawl.Request
	Parsed weburl.URL
	// Unusable, if set, is why the start is only recorded as skipped.
	Unusable *trawl.Error
}

// namedLikeSitemap matches a start URL that Spider.Sitemaps takes for a sitemap itself.
var namedLikeSitemap = regexp.MustCompile(`(?i)\.(xml|rss|atom)(\.gz)?$|/sitemap[^/]*\.(txt|gz|txt\.gz)$|/(feed|rss|atom)/?$`)

// StartParser returns the parser for the starts that name none.
func (p *Plan) StartParser() string {
	if len(p.Spider.Parsers) == 1 {
		return cmp.Or(p.Spider.StartParser, p.Identity.Parsers[0])
	}
	return cmp.Or(p.Spider.StartParser, "page")
}

// Starts yields the spider's start requests, and ends after an error.
func (p *Plan) Starts(ctx context.Context) iter.Seq2[Start, error] {
	parser := p.StartParser()
	return func(yield func(Start, error) bool) {
		next := func(req trawl.Request, err error) bool {
			s := Start{Request: req}
			s.Parser = cmp.Or(s.Parser, parser)
			s.Unusable, _ = errors.AsType[*trawl.Error](err)
			skipped := s.Unusable != nil && s.Unusable.Reason != "" && req.URL != ""
			if skipped || err == nil {
				err = context.Cause(ctx)
			}
			if !skipped && err == nil {
				err = p.checkStart(&s)
			}
			more := yield(s, err)
			return more && err == nil
		}
		for _, req := range p.Spider.Start {
			if !next(req, nil) {
				return
			}
		}
		if p.Spider.MoreStart != nil {
			p.Spider.MoreStart(next)
		}
	}
}

func (p *Plan) checkStart(s *Start) (err error) {
	s.Parsed, err = weburl.Typed(s.URL)
	if err == nil && s.Parsed.Userinfo() != "" {
		// It would be stored, logged and delivered with every item.
		return fmt.Errorf("the start URL %s has a user name or password; send an Authorization header instead", s.Parsed.Anonymous())
	}
	if err == nil {
		err = p.checkRequest(&s.Request)
	}
	if err != nil {
		return fmt.Errorf("start URL %q: %w", s.URL, err)
	}
	s.Parsed = p.Scope.Clean(p.ApplyRender(&s.Request, s.Parsed.WithRoute(s.URL)))
	s.Sitemap = s.Sitemap || p.Spider.Sitemaps && namedLikeSitemap.MatchString(s.Parsed.Path())
	return nil
}

// ScanStarts reads the starts once, for the scope, the identity and the job's name.
func (p *Plan) ScanStarts(ctx context.Context) error {
	var sum [2]uint64 // a sum, so that their order does not matter
	var urlSum uint64
	var first weburl.URL
	oneHost := true
	var unusable error
	for s, err := range p.Starts(ctx) {
		if err != nil {
			return err
		}
		if s.Unusable != nil {
			if unusable == nil {
				unusable = fmt.Errorf("none of the start URLs can be used, such as %s: %w", s.URL, s.Unusable)
			}
			continue
		}
		p.StartHosts.Add(s.Parsed)
		if s.Sitemap { // what it lists need not be in its folder
			root, _ := s.Parsed.Resolve("/")
			p.Scope.AddStart(root)
		} else {
			p.Scope.AddStart(s.Parsed)
		}
		key := frontier.NewKey(s.Method, s.Parsed.String(), string(s.Body), s.Parser, string(s.Args)+action.Identity(&s.Request))
		sum[0] += binary.LittleEndian.Uint64(key[:])
		sum[1] += binary.LittleEndian.Uint64(key[8:])
		urlSum += xxhash.Sum64String(s.Parsed.String())
		oneHost = oneHost && (p.Identity.StartCount == 0 || s.Parsed.Host() == first.Host())
		p.Identity.StartCount++
		if p.Identity.StartCount == 1 || s.Parsed.String() < first.String() {
			first = s.Parsed
		}
	}
	if p.Identity.StartCount == 0 {
		return cmp.Or(unusable, errors.New("there are no start URLs"))
	}
	p.Identity.FirstStart, p.Identity.Starts = first.String(), fmt.Sprintf("%016x%016x", sum[0], sum[1])
	p.Identity.StartURLs, p.Identity.OneHost = fmt.Sprintf("%016x", urlSum), oneHost
	if p.Name == "" {
		p.Name = strings.Trim(notInName.ReplaceAllString(first.Host(), "-"), "-._")
		p.Name = p.Name[:min(len(p.Name), 80)]
		if p.Identity.StartCount > 1 || first.Target() != "/" || p.Name == "" {
			p.Name = cmp.Or(p.Name, "job") + "-" + p.Identity.Starts[:6]
		}
	}
	return nil
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

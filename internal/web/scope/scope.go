// Package scope decides which URLs belong to a crawl. A verdict depends on the
// URL and the start URLs alone, never on what has been crawled.
package scope

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Scope is a compiled trawl.Scope. Once its starts are in, it may be used
// concurrently.
type Scope struct {
	mode             string
	include, exclude []*regexp.Regexp
	dropped          *regexp.Regexp // the names of parameters to drop, or nil
	// roots holds a hash of each start URL's host, and of its domain or folder if
	// the mode needs that. A million starts then take a few megabytes.
	roots map[uint64]struct{}
}

// New compiles a scope that has no starts yet.
func New(def trawl.Scope) (*Scope, error) {
	s := &Scope{mode: def.Mode, roots: map[uint64]struct{}{}}
	if !slices.Contains([]string{"", "host", "domain", "prefix", "any"}, s.mode) {
		return nil, fmt.Errorf("unknown scope %q; it is one of host, domain, prefix and any", s.mode)
	}
	var err error
	if s.dropped, err = compileNames(def.DropParams); err != nil {
		return nil, err
	}
	if s.include, err = compile("include", def.Include); err != nil {
		return nil, err
	}
	s.exclude, err = compile("exclude", def.Exclude)
	return s, err
}

func compile(kind string, patterns []string) ([]*regexp.Regexp, error) {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		var err error
		if compiled[i], err = regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("the %s pattern %q is not a regular expression: %w", kind, pattern, err)
		}
	}
	return compiled, nil
}

// hash is FNV-1a. The hashes are stored, so it must not vary by process.
func hash(parts ...string) uint64 {
	sum := uint64(14695981039346656037)
	for _, part := range parts {
		for i := range len(part) {
			sum = (sum ^ uint64(part[i])) * 1099511628211
		}
	}
	return sum
}

func (s *Scope) has(parts ...string) bool {
	_, ok := s.roots[hash(parts...)]
	return ok
}

// twin is the name that a host shares with its "www." twin, over http or https.
func twin(u weburl.URL) string { return strings.TrimPrefix(u.Host(), "www.") }

// AddStart widens the scope to take in a start URL.
func (s *Scope) AddStart(u weburl.URL) {
	s.roots[hash(twin(u))] = struct{}{}
	switch s.mode {
	case "domain":
		s.roots[hash("*.", u.Site())] = struct{}{}
	case "prefix":
		// "/docs" is meant as a folder, and "/docs/index.html" is in one.
		folder := u.Path()
		if slash := strings.LastIndexByte(folder, '/'); slash == len(folder)-1 || strings.Contains(folder[slash:], ".") {
			folder = folder[:slash]
		}
		s.roots[hash(twin(u), folder, "/")] = struct{}{}
	}
}

// Starts returns what AddStart has added, for LoadStarts.
func (s *Scope) Starts() []byte {
	saved := make([]byte, 0, 8*len(s.roots))
	for root := range s.roots {
		saved = binary.LittleEndian.AppendUint64(saved, root)
	}
	return saved
}

// LoadStarts adds the starts of another Scope of the same mode.
func (s *Scope) LoadStarts(saved []byte) {
	for ; len(saved) >= 8; saved = saved[8:] {
		s.roots[binary.LittleEndian.Uint64(saved)] = struct{}{}
	}
}

// IsHome reports whether u is on a start URL's host or its twin.
func (s *Scope) IsHome(u weburl.URL) bool { return s.has(twin(u)) }

// CleanText is Clean for a URL that a run has recorded.
func (s *Scope) CleanText(url string) string {
	if s.dropped == nil {
		return url
	}
	u, err := weburl.Parse(url)
	if err != nil {
		return url
	}
	return s.Clean(u.WithRoute(url)).String()
}

// StartHost returns the start host that a URL belongs to, without "www.", or "". In the
// mode "domain", a URL on another subdomain belongs to its domain.
func (s *Scope) StartHost(url string) string {
	u, err := weburl.Parse(url)
	switch {
	case err != nil:
	case s.IsHome(u):
		return twin(u)
	case s.mode == "domain" && s.inMode(u):
		return u.Site()
	}
	return ""
}

// Refuses returns the reason to skip a link, or "".
func (s *Scope) Refuses(u weburl.URL) string {
	if len(s.include) > 0 && !matchesAny(s.include, u) {
		return frontier.OutOfScope
	}
	return s.RefusesStart(u)
}

// RefusesStart is Refuses for where a start URL redirects. The include patterns
// say which links to follow from a start page, and need not match that page.
func (s *Scope) RefusesStart(u weburl.URL) string {
	if !s.inMode(u) || matchesAny(s.exclude, u) {
		return frontier.OutOfScope
	}
	return Trap(u)
}

func matchesAny(patterns []*regexp.Regexp, u weburl.URL) bool {
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(u.String()) })
}

func (s *Scope) inMode(u weburl.URL) bool {
	switch s.mode {
	case "any":
		return true
	case "domain":
		return s.has("*.", u.Site())
	case "prefix":
		for folder := u.Path(); !s.has(twin(u), folder, "/"); folder = folder[:strings.LastIndexByte(folder, '/')] {
			if folder == "" || len(folder) > MaxURLLength {
				return false
			}
		}
		return true
	default:
		return s.IsHome(u)
	}
}

// RefusesSitemap is Refuses for a sitemap, which only has to be on a host of the
// crawl: the folders and patterns are for the pages that it lists.
func (s *Scope) RefusesSitemap(u weburl.URL) string {
	if !s.IsHome(u) && !s.inMode(u) {
		return frontier.OutOfScope
	}
	return Trap(u)
}

// Package plan checks a spider and derives what a run needs from it: limits with their
// defaults, the scope, the run's identity, and the keys of pages and items.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Plan is a spider that has been checked, with its defaults filled in.
type Plan struct {
	Spider   *trawl.Spider
	Name     string // the job's
	Limits   Limits
	Scope    *scope.Scope
	Identity Identity

	// StartHosts are the hosts of the run's start URLs.
	StartHosts *credential.Hosts
	// SchemesUnknown says that StartHosts may be incomplete, because the run was stored
	// without them. A missing start host counts as given for https.
	SchemesUnknown bool
	// Credentials are those of the spider, with their hosts parsed.
	Credentials []Credential
}

// Credential is a header and the hosts that may receive it.
type Credential struct {
	Hosts  credential.Hosts
	Header http.Header
}

// New checks a spider. It does not read the starts; see [Plan.ScanStarts].
func New(spider *trawl.Spider) (*Plan, error) {
	if err := checkSpider(spider); err != nil {
		return nil, err
	}
	p := &Plan{Spider: spider, Name: spider.Name, StartHosts: &credential.Hosts{}}
	var err error
	if p.Limits, err = newLimits(spider.Limits); err != nil {
		return nil, err
	}
	if p.Credentials, err = parseCredentials(spider); err != nil {
		return nil, err
	}
	p.Limits.SlowStart = !spider.IgnoreRobots
	p.Identity = Identity{
		Sitemaps: spider.Sitemaps, Scope: spider.Scope, Depth: p.Limits.MaxDepth,
		Parsers: slices.Sorted(maps.Keys(spider.Parsers)), Revision: spider.Revision, KeyArgs: spider.KeyArgs,
	}
	p.Identity.Dedupe, p.Identity.Accumulate = spider.Dedupe, spider.Accumulate
	p.Identity.Scope.Mode = cmp.Or(spider.Scope.Mode, "host")
	p.Scope, err = scope.New(spider.Scope)
	return p, err
}

func checkSpider(spider *trawl.Spider) error {
	if spider == nil || len(spider.Parsers) == 0 {
		return errors.New("the spider has no parsers")
	}
	for name, parser := range spider.Parsers {
		if name == "" || parser == nil {
			return fmt.Errorf("the parser %q is nil or has no name", name)
		}
	}
	for _, name := range spider.Once {
		if spider.Parsers[name] == nil {
			return fmt.Errorf("the parser %q is to fetch once, but the spider has no such parser", name)
		}
	}
	if err := CheckHeader(spider.Header); err != nil {
		return err
	}
	for _, given := range spider.Credentials {
		if err := CheckHeader(given.Header); err != nil {
			return err
		}
	}
	return CheckHeader(http.Header{"User-Agent": {spider.UserAgent}})
}

func parseCredentials(spider *trawl.Spider) ([]Credential, error) {
	parsed := make([]Credential, len(spider.Credentials))
	for i, given := range spider.Credentials {
		parsed[i].Header = given.Header
		for _, host := range given.Hosts {
			u, err := weburl.Typed(host)
			if err != nil {
				return nil, fmt.Errorf("the host %q of a credential: %w", host, err)
			}
			parsed[i].Hosts.Add(u)
		}
	}
	return parsed, nil
}

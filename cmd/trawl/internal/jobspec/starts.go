package jobspec

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Starts holds the start URLs that are added to the spider's own.
type Starts struct {
	// URLs are start URLs as people type them.
	URLs []string `json:"urls,omitempty"`
	// Withheld are the origins whose passwords were left out when URLs were stored.
	Withheld []string `json:"withheld,omitempty"`
	// Sitemaps adds the URLs in the start sites' sitemaps.
	Sitemaps bool `json:"sitemaps,omitempty"`
	// Lists hold more start URLs. They are not kept with a run, whose store has
	// them all before its first request.
	Lists []*StartList `json:"-"`
	// ListPaths are the absolute paths of the lists that are files.
	ListPaths []string `json:"list_paths,omitempty"`
}

// addStarts adds the spec's URLs to the spider's starts. A user name and
// password in one become a header, which keeps them out of items and logs.
func (spec *Spec) addStarts(s *trawl.Spider, opts Options) error {
	s.Sitemaps = s.Sitemaps || spec.Sitemaps
	if len(spec.Lists) > 0 {
		s.MoreStart = listedStarts(spec.Lists, opts.Log())
	}
	if len(spec.Withheld) > 0 {
		return invalid.Errorf("the password for %s is not in the store; give that start URL again, with its password: trawl retry JOB --url URL", spec.Withheld[0])
	}
	for _, typed := range spec.URLs {
		u, err := weburl.Typed(typed)
		if err != nil {
			return invalid.Input(redact.Error(fmt.Errorf("start URL %q: %w", typed, err), typed))
		}
		s.Start = append(s.Start, trawl.Request{URL: u.Anonymous().WithRoute(typed).String()})
		if err := AddPassword(s, u); err != nil {
			return err
		}
	}
	return nil
}

// AddPassword makes a URL's user name and password, if it has them, a credential for its host.
func AddPassword(s *trawl.Spider, u weburl.URL) error {
	if u.Userinfo() == "" {
		return nil
	}
	pair, err := url.PathUnescape(u.Userinfo())
	if err != nil { // a bare "%" stands for itself
		pair = u.Userinfo()
	}
	if !strings.Contains(u.Userinfo(), ":") {
		pair += ":"
	}
	value := "Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
	for _, earlier := range s.Credentials {
		given := earlier.Header.Get("Authorization")
		if !slices.Equal(earlier.Hosts, []string{u.Origin()}) || !strings.HasPrefix(given, "Basic ") {
			continue
		}
		if given == value {
			return nil
		}
		if len(earlier.Header) == 1 && !credential.HasPlaceholder(given) {
			return invalid.Errorf("there are two different passwords for %s; crawl with each as a job of its own", u.Host())
		}
	}
	s.Credentials = append(s.Credentials, trawl.Credential{Hosts: []string{u.Origin()}, Header: http.Header{"Authorization": {value}}})
	return nil
}

// withoutPasswords returns the starts as they are kept for a later command.
func (s Starts) withoutPasswords() Starts {
	s.URLs = slices.Clone(s.URLs)
	for i, typed := range s.URLs {
		u, err := weburl.Typed(typed)
		if err == nil && u.Userinfo() != "" {
			s.URLs[i] = u.Anonymous().WithRoute(typed).String()
			s.Withheld = append(s.Withheld, u.Origin())
		}
	}
	return s
}

// RestorePassword takes a URL with the password that was not kept for its host.
func (s *Starts) RestorePassword(typed string) error {
	given, err := weburl.Typed(typed)
	if err != nil || given.Userinfo() == "" {
		return invalid.Errorf("--url takes a start URL with its password, as in https://USER:PASSWORD@HOST/")
	}
	restored := false
	for i, start := range s.URLs {
		u, err := weburl.Typed(start)
		if err == nil && u.Origin() == given.Origin() {
			s.URLs[i] = u.Scheme() + "://" + given.Userinfo() + "@" + u.Host() + u.Target() + weburl.Route(start)
			restored = true
		}
	}
	if !restored {
		return invalid.Errorf("the run has no start URL on %s", given.Origin())
	}
	s.Withheld = slices.DeleteFunc(s.Withheld, func(origin string) bool { return origin == given.Origin() })
	return nil
}

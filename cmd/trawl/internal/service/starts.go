package service

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/weburl"
)

// Starts is where a recipe begins, besides its spider's own starts.
type Starts struct {
	// URLs are start URLs as people type them.
	URLs []string `json:"urls,omitempty"`
	// Sitemaps adds the URLs in the start sites' sitemaps.
	Sitemaps bool `json:"sitemaps,omitempty"`
	// Lists hold more start URLs. They are not kept with a run, whose store has
	// them all before its first request.
	Lists []*StartList `json:"-"`
	// ListPaths are the absolute paths of the lists that are files.
	ListPaths []string `json:"list_paths,omitempty"`
}

// addStarts adds the recipe's URLs to the spider's starts. A user name and
// password in one become a header, which keeps them out of items and logs.
func (r *Recipe) addStarts(s *trawl.Spider, opts Options) error {
	if s.Sitemaps = s.Sitemaps || r.Sitemaps; len(r.Lists) > 0 {
		s.MoreStart = listedStarts(r.Lists, opts.log())
	}
	var login weburl.URL
	hosts := map[string]bool{}
	for _, typed := range r.URLs {
		u, err := weburl.Typed(typed)
		if err != nil {
			return Invalid("start URL %q: %w", typed, err)
		}
		if hosts[u.Host()] = true; u.Userinfo() != "" {
			login = u
		}
		s.Start = append(s.Start, trawl.Request{URL: u.Anonymous().String()})
	}
	if login.Userinfo() == "" {
		return nil
	}
	if len(hosts) > 1 || s.MoreStart != nil {
		return Invalid("the password in the start URL for %s would go to the other start URLs' hosts too; crawl that host as a job of its own", login.Host())
	}
	pair, err := url.PathUnescape(login.Userinfo())
	if err != nil { // a bare "%" stands for itself
		pair = login.Userinfo()
	}
	if !strings.Contains(login.Userinfo(), ":") {
		pair += ":"
	}
	s.Header = OverlayHeader(http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(pair))}}, s.Header)
	return nil
}

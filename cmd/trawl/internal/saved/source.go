package saved

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/web/weburl"
)

// origin is the site that a file is on if its own is not known. No host has that name.
const origin = "http://saved.invalid"

// A Source gives the learner saved files, and other pages from the network. The links of a
// saved page are not fetched.
type Source struct {
	Network learn.Source

	pages map[string]*trawl.Response
}

// Add reads a file, and returns the URL by which the learner can ask for it. pageURL is
// where it was saved from, or "" if that is not known.
func (s *Source) Add(path, pageURL string, maxBody int64) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	name := pageURL
	if name == "" {
		escaped := (&url.URL{Path: strings.TrimPrefix(filepath.ToSlash(absolute), "/")}).EscapedPath()
		name = origin + "/" + strings.TrimPrefix(escaped, "./")
	}
	if s.pages[name] != nil {
		return name, nil
	}
	page, err := Read(path, name, maxBody)
	if err != nil {
		return "", err
	}
	if s.pages == nil {
		s.pages = map[string]*trawl.Response{}
	}
	if stated := statedURL(page); pageURL == "" && stated != "" && s.pages[stated] == nil {
		page = &trawl.Response{URL: stated, Status: page.Status, Header: page.Header, Body: page.Body}
	}
	s.pages[name], s.pages[page.URL] = page, page
	return name, nil
}

var savedFrom = regexp.MustCompile(`<!-- saved from url=\(\d+\)(\S+) -->`)

// statedURL returns the URL that a browser wrote into a saved page, or else its canonical URL.
func statedURL(page *trawl.Response) string {
	stated := page.Find("link[rel=canonical]").Attr("href")
	if m := savedFrom.FindSubmatch(page.Body[:min(len(page.Body), 1024)]); m != nil {
		stated = string(m[1])
	}
	u, err := weburl.Parse(stated)
	if err != nil {
		return ""
	}
	return u.Anonymous().String()
}

// Describe replaces the made-up URLs of files, in a text, with their paths.
func Describe(text string) string { return strings.ReplaceAll(text, origin, "") }

// Fetch implements [learn.Source].
func (s *Source) Fetch(ctx context.Context, links []learn.Link) ([]learn.Fetched, error) {
	results := make([]learn.Fetched, len(links))
	var remote []learn.Link
	var places []int
	for i, link := range links {
		switch {
		case s.pages[link.URL] != nil:
			results[i].Response = s.pages[link.URL]
		case s.pages[link.From] != nil:
			results[i].Err = fmt.Errorf("%s: %w", link.URL, learn.ErrNotTried)
		default:
			remote, places = append(remote, link), append(places, i)
		}
	}
	if len(remote) == 0 {
		return results, nil
	}
	fetched, err := s.Network.Fetch(ctx, remote)
	for i, result := range fetched {
		results[places[i]] = result
	}
	return results, err
}

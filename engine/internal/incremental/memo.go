package incremental

import (
	"context"
	"crypto/sha256"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/compact"
	"github.com/trawl/trawl/internal/linked"
)

// memo records a page's version and its parser's output.
type memo struct {
	// Fingerprint is a hash of everything besides the response that the output depends on.
	Fingerprint string    `json:"reading"`
	URL         string    `json:"url,omitempty"` // where redirects ended
	Status      int       `json:"status"`
	FetchedAt   time.Time `json:"fetched_at"`
	ETag        string    `json:"etag,omitempty"`
	Modified    string    `json:"modified,omitempty"`
	Content     string    `json:"content,omitempty"` // a hash
	NoFollow    bool      `json:"nofollow,omitempty"`
	File        string    `json:"file,omitempty"`    // where the body was saved
	Private     bool      `json:"private,omitempty"` // it came from a private address
	Detail      string    `json:"detail,omitempty"`  // of the page's record
	// Checked is false in the memos of trawl 0.1.0, which kept those of empty pages and
	// did not note files.
	Checked bool `json:"checked,omitempty"`
	// Rechecks counts the runs that asked again for a page that is to be fetched once.
	Rechecks int `json:"rechecks,omitempty"`
	// Later has the pages on which the page's item continues.
	Later []linked.Page `json:"later,omitempty"`
	// Output has absolute URLs, since the page's <base> and charset are not kept.
	Output trawl.Output `json:"output"`
}

// shortened returns the memo as it is stored: without the URL if that is the page's own,
// and with its time to the second, as an item has it.
func (m *memo) shortened(pageURL string) *memo {
	short := *m
	if short.URL == pageURL {
		short.URL = ""
	}
	short.FetchedAt = short.FetchedAt.Truncate(time.Second)
	return &short
}

// Parse lets a memo replace its page's parser.
func (m *memo) Parse(_ context.Context, _ *trawl.Response, out *trawl.Output) error {
	*out = m.Output
	return nil
}

// usable reports whether the memo may replace its page.
func (m *memo) usable() bool {
	if !m.Checked {
		return isComplete(&m.Output)
	}
	if m.File == "" {
		return true
	}
	info, err := os.Stat(m.File)
	return err == nil && info.Mode().IsRegular()
}

// isComplete reports whether an output has something, lacks no field and names no file.
func isComplete(out *trawl.Output) bool {
	for _, item := range out.Items {
		for name, value := range compact.Members(item.Data) {
			if fill.IsBlank(value) || string(name) == `"sha256"` {
				return false
			}
		}
	}
	defaulted := slices.ContainsFunc(coverage.Fields(out.Counters), func(r coverage.Rate) bool { return r.Hits == 0 })
	return !defaulted && len(out.Items)+len(out.Requests) > 0
}

// response returns a copy of resp that has no body, and the memo as its parser.
func (m *memo) response(resp *trawl.Response) *trawl.Response {
	return &trawl.Response{
		Request: resp.Request, URL: resp.URL, Status: m.Status, Header: http.Header{}, FetchedAt: resp.FetchedAt,
		Parser: m, LinksListed: m.NoFollow, KnownNoFollow: m.NoFollow, Private: resp.Private,
	}
}

// contentHash returns "" if the body is elsewhere: with a worker, or in a file.
func contentHash(resp *trawl.Response) string {
	if len(resp.Body) == 0 {
		return ""
	}
	body := sha256.Sum256(resp.Body)
	return frontier.NewKey(append([]string{string(body[:]), resp.Header.Get("Content-Type")}, resp.Header["X-Robots-Tag"]...)...).String()
}

// validators leaves out a date that is too recent to trust, since the page could
// change again within its second (RFC 9110, section 8.8.2.2).
func validators(header http.Header) (etag, modified string) {
	etag, modified = header.Get("Etag"), header.Get("Last-Modified")
	changed, err := http.ParseTime(modified)
	sent, errDate := http.ParseTime(header.Get("Date"))
	if err != nil || errDate == nil && !changed.Before(sent) {
		modified = ""
	}
	if plan.CheckHeader(http.Header{"If-None-Match": {etag}}) != nil {
		etag = ""
	}
	return etag, modified
}

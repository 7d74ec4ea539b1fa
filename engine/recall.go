package engine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/klauspost/compress/snappy"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/compact"
	"github.com/trawl/trawl/internal/web/nofollow"
	"github.com/trawl/trawl/internal/web/weburl"
)

// An incremental run commits a memo with each page that it has parsed. The next
// run lets the memo stand in for the parser if the page has not changed, so its
// output is scoped, counted and committed like any other.

// unchangedCounter counts the pages for which a memo stood in.
const unchangedCounter = "trawl:unchanged"

// maxRechecks is how many runs ask again for a page that is to be fetched once, if its
// item lacks a field that most have.
const maxRechecks = 3

// memo is what a page was and what its parser made of it.
type memo struct {
	// Reading covers all but the response that the output depends on.
	Reading   string    `json:"reading"`
	URL       string    `json:"url"` // where redirects ended
	Status    int       `json:"status"`
	FetchedAt time.Time `json:"fetched_at"`
	ETag      string    `json:"etag,omitempty"`
	Modified  string    `json:"modified,omitempty"`
	Content   string    `json:"content,omitempty"` // a hash
	NoFollow  bool      `json:"nofollow,omitempty"`
	File      string    `json:"file,omitempty"`    // where the body was saved
	Private   bool      `json:"private,omitempty"` // it came from a private address
	// Checked is false in the memos of trawl 0.1.0, which kept those of empty pages and
	// did not note files.
	Checked bool `json:"checked,omitempty"`
	// Rechecks counts the runs that asked again for a page that is to be fetched once.
	Rechecks int `json:"rechecks,omitempty"`
	// Output has absolute URLs, since the page's <base> and charset are not kept.
	Output trawl.Output `json:"output"`
}

// Parse makes a memo a stand-in for its page's parser.
func (m *memo) Parse(_ context.Context, _ *trawl.Response, out *trawl.Output) error {
	*out = m.Output
	return nil
}

// usable reports whether the memo may stand in for its page.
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

func (c *crawl) reading(req *trawl.Request) string {
	header := c.plan.Header
	return frontier.NewKey(trawl.Version, c.plan.Revision, string(req.Args), header.Get("Accept"), header.Get("Accept-Language")).String()
}

// recall gives a task the memo that the last published run has of its page, if
// that still applies. A memo that cannot be read only costs a download.
func (c *crawl) recall(ctx context.Context, t *task) {
	if c.base == nil || !c.plan.Incremental && !t.Request.Sitemap {
		return
	}
	first, _ := weburl.Parse(t.lease.URL) // newTask has, or the page has been redirected from it
	packed, err := c.base.Memo(ctx, t.lease.Key, first.HostPort())
	if t.Request.Sitemap {
		t.usedToList = packed != nil || err != nil
		return
	}
	if err != nil || packed == nil {
		return
	}
	var m memo
	if raw, err := snappy.Decode(nil, packed); err == nil && json.Unmarshal(raw, &m) == nil && m.Reading == c.reading(&t.Request) && m.usable() {
		t.memo = &m
	}
}

// doneOnce answers for a page that is never fetched again, and ends its turn.
func (c *crawl) doneOnce(ctx context.Context, t *task) bool {
	if t.memo == nil || !slices.Contains(c.plan.Once, t.Request.Parser) {
		return false
	}
	// A block page may match some of the selectors.
	if t.memo.Rechecks < maxRechecks && fill.LacksUsualField(t.memo.Output.Items, c.outputs.history.lastCounters) {
		t.memo.Rechecks++
		return false
	}
	final, err := weburl.Parse(t.memo.URL)
	if err != nil {
		return false
	}
	c.queue.Release(t.lease.Slot, frontier.Feedback{Unused: true, Pace: c.sites.get(t.url).currentPace()})
	if t.url, t.Request.URL = final, t.memo.URL; t.memo.URL != t.lease.URL {
		t.result.Final = t.memo.URL
	}
	t.response = t.standIn(&trawl.Response{Request: &t.Request, URL: t.memo.URL, FetchedAt: t.memo.FetchedAt, Private: t.memo.Private})
	t.result.Status = t.memo.Status
	_, t.account = c.bodies.Open(ctx, c.plan.limits.timeout) // it has no body to hold
	return true
}

// conditional returns the task's route, asking for the page only if it has changed.
func (t *task) conditional() *route {
	m := t.memo
	if m == nil || m.URL != t.Request.URL || m.ETag+m.Modified == "" || cmp.Or(t.Request.Method, http.MethodGet) != http.MethodGet {
		return &t.route
	}
	r := t.route // the store and the parser get the request as it was
	r.Request.Header = http.Header{}
	maps.Copy(r.Request.Header, t.Request.Header)
	if m.ETag != "" {
		r.Request.Header.Set("If-None-Match", m.ETag)
	}
	if m.Modified != "" {
		r.Request.Header.Set("If-Modified-Since", m.Modified)
	}
	return &r
}

// compare returns the response to parse: resp, or a stand-in if the page is as its memo has it.
func (c *crawl) compare(t *task, resp *trawl.Response) *trawl.Response {
	if !c.plan.Incremental || resp == nil || t.Request.Sitemap {
		return resp
	}
	resp.Request = &t.Request
	m := t.memo
	if m == nil || m.URL != resp.URL {
		m = &memo{}
	}
	if resp.Status == http.StatusNotModified && m.ETag+m.Modified != "" {
		return t.standIn(resp)
	}
	now := &memo{Reading: c.reading(&t.Request), URL: resp.URL, Status: resp.Status, Content: contentHash(resp), File: resp.File, Rechecks: m.Rechecks}
	now.ETag, now.Modified = validators(resp.Header)
	if t.memo = now; now.Content == "" || now.Content != m.Content || now.Status != m.Status {
		return resp
	}
	now.NoFollow, now.Output = m.NoFollow, m.Output
	return t.standIn(resp)
}

func (t *task) standIn(resp *trawl.Response) *trawl.Response {
	header := http.Header{}
	return &trawl.Response{
		Request: resp.Request, URL: resp.URL, Status: t.memo.Status, Header: header, FetchedAt: resp.FetchedAt,
		Parser: t.memo, LinksListed: t.memo.NoFollow, KnownNoFollow: t.memo.NoFollow, Private: resp.Private,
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
	if sent, noDate := http.ParseTime(header.Get("Date")); err != nil || noDate == nil && !changed.Before(sent) {
		modified = ""
	}
	if checkHeader(http.Header{"If-None-Match": {etag}}) != nil {
		etag = ""
	}
	return etag, modified
}

// remember gives a parsed page's result its memo.
func (c *crawl) remember(t *task, out *trawl.Output) {
	m := t.memo
	if m == nil {
		return
	}
	m.Checked = true
	m.Private = t.response.Private
	unchanged := t.response.Parser == trawl.Parser(m)
	m.FetchedAt, m.NoFollow, m.Output = t.response.FetchedAt, nofollow.Asked(t.response), *out
	for i := 0; i < len(out.Requests) && !unchanged; i++ {
		if u, err := resolve(t.response, out.Requests[i].URL); err == nil {
			out.Requests[i].URL = u.String()
		}
	}
	// What is not JSON is rejected a moment later, and such a page is parsed each time.
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	if encoder.SetEscapeHTML(false); encoder.Encode(m) == nil { // items come back byte for byte
		t.result.Memo = snappy.Encode(nil, raw.Bytes())
	}
	if unchanged {
		out.Count(unchangedCounter, 1)
	}
}

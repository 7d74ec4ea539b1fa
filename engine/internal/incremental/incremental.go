// Package incremental lets a run skip the pages that have not changed.
//
// An incremental run commits a memo with each page that it has parsed. If the page is
// unchanged in the next run, the memo replaces the parser. Its output is then scoped,
// counted and committed like any other.
package incremental

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/history"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/nofollow"
	"github.com/trawl/trawl/internal/web/weburl"
)

// UnchangedCounter counts the pages whose memo replaced the parser.
const UnchangedCounter = "trawl:unchanged"

// maxRechecks is how many runs ask again for a page that is to be fetched once, if its
// item lacks a field that most have.
const maxRechecks = 3

// Cache reads and writes the memos of a run. It does nothing unless the spider is incremental.
type Cache struct {
	plan    *plan.Plan
	history *history.Runs
	writer  *compressor
	reader  *decompressor // nil if there is no last run
}

// New returns the cache for a run.
func New(p *plan.Plan, earlier *history.Runs, queue frontier.Queue) *Cache {
	c := &Cache{plan: p, history: earlier, writer: newCompressor(queue.Save)}
	if earlier.Last != nil {
		c.reader = newDecompressor(earlier.Last.Get)
	}
	return c
}

// memoOf returns a task's memo, or nil. It is the last run's until the page is fetched.
func memoOf(t *task.Task) *memo {
	m, _ := t.HandlerState.(*memo)
	return m
}

func (c *Cache) fingerprint(req *trawl.Request) string {
	header := c.plan.Spider.Header
	parts := []string{trawl.Version, c.plan.Spider.Revision, string(req.Args), header.Get("Accept"), header.Get("Accept-Language")}
	if c.plan.Identity.Dedupe { // other runs do not note canonical URLs
		parts = append(parts, "dedupe")
	}
	return frontier.NewKey(parts...).String()
}

// Load gives a task the memo of its page from the last published run, if that still applies.
// A memo that cannot be read only costs a download.
func (c *Cache) Load(ctx context.Context, t *task.Task) {
	if c.history.Last == nil || !c.plan.Spider.Incremental {
		return
	}
	first, _ := weburl.Parse(t.Lease.URL) // it was parsed when the page was first leased
	packed, err := c.history.Last.Memo(ctx, t.Lease.Key, first.HostPort())
	if err != nil || packed == nil {
		return
	}
	raw, err := c.reader.decompress(ctx, packed)
	if err != nil {
		return
	}
	m := memo{URL: t.Lease.URL}
	err = json.Unmarshal(raw, &m)
	if err == nil && m.Fingerprint == c.fingerprint(&t.Request) && m.usable() {
		t.HandlerState = &m
	}
}

// SkipFetch reports whether a page is to be fetched only once, and has been. If so, the
// caller must call Reuse. Otherwise it counts the recheck of a page that looks incomplete.
func (c *Cache) SkipFetch(t *task.Task) bool {
	m := memoOf(t)
	if m == nil || !slices.Contains(c.plan.Spider.Once, t.Request.Parser) {
		return false
	}
	// A block page may match some of the selectors.
	if m.Rechecks < maxRechecks && fill.LacksUsualField(m.Output.Items, c.history.LastCounters) {
		m.Rechecks++
		return false
	}
	_, err := weburl.Parse(m.URL)
	return err == nil
}

// Reuse gives a task a response that is made from its memo.
func (c *Cache) Reuse(t *task.Task) {
	m := memoOf(t)
	t.URL, _ = weburl.Parse(m.URL) // SkipFetch has checked it
	t.URL = t.URL.WithRoute(m.URL)
	t.Request.URL = m.URL
	if m.URL != t.Lease.URL {
		t.Result.Final = m.URL
	}
	t.Response = m.response(&trawl.Response{Request: &t.Request, URL: m.URL, FetchedAt: m.FetchedAt, Private: m.Private})
	t.Result.Status = m.Status
}

// MakeConditional makes a task ask for its page only if it has changed.
func (c *Cache) MakeConditional(t *task.Task) {
	m := memoOf(t)
	if m == nil || m.URL != t.Request.URL || m.ETag+m.Modified == "" || cmp.Or(t.Request.Method, http.MethodGet) != http.MethodGet {
		return
	}
	t.SendHeader = http.Header{}
	maps.Copy(t.SendHeader, t.Request.Header)
	if m.ETag != "" {
		t.SendHeader.Set("If-None-Match", m.ETag)
	}
	if m.Modified != "" {
		t.SendHeader.Set("If-Modified-Since", m.Modified)
	}
}

// Compare returns the response to parse: resp, or one from the memo if the page is unchanged.
func (c *Cache) Compare(t *task.Task, resp *trawl.Response) *trawl.Response {
	if !c.plan.Spider.Incremental || resp == nil {
		return resp
	}
	resp.Request = &t.Request
	m := memoOf(t)
	if m == nil || m.URL != resp.URL {
		m = &memo{}
	}
	if resp.Status == http.StatusNotModified && m.ETag+m.Modified != "" {
		return m.response(resp)
	}
	now := &memo{Fingerprint: c.fingerprint(&t.Request), URL: resp.URL, Status: resp.Status, Content: contentHash(resp), File: resp.File, Rechecks: m.Rechecks}
	now.ETag, now.Modified = validators(resp.Header)
	t.HandlerState = now
	if now.Content == "" || now.Content != m.Content || now.Status != m.Status {
		return resp
	}
	now.NoFollow, now.Detail, now.Output = m.NoFollow, m.Detail, m.Output
	return now.response(resp)
}

// Save gives a parsed page's result its memo.
func (c *Cache) Save(t *task.Task, out *trawl.Output) {
	m := memoOf(t)
	if m == nil {
		return
	}
	m.Checked = true
	m.Private = t.Response.Private
	unchanged := t.Response.Parser == trawl.Parser(m)
	if unchanged {
		t.Result.Detail = m.Detail
	}
	m.Detail = t.Result.Detail
	m.FetchedAt, m.NoFollow, m.Output = t.Response.FetchedAt, nofollow.Asked(t.Response), *out
	for i := 0; i < len(out.Requests) && !unchanged; i++ {
		if u, err := plan.Resolve(t.Response, out.Requests[i].URL); err == nil {
			out.Requests[i].URL = u.String()
		}
	}
	// What is not JSON is rejected a moment later, and such a page is parsed each time.
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false) // items come back byte for byte
	if err := encoder.Encode(m.shortened(t.Lease.URL)); err == nil {
		t.Result.Memo = c.writer.compress(t.Lease.Host, raw.Bytes())
	}
	if unchanged {
		out.Count(UnchangedCounter, 1)
	}
}

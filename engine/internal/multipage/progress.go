package multipage

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/klauspost/compress/snappy"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/linked"
)

// The limits for one page. Its progress is written at every step.
const (
	maxLinks       = 1000
	maxResultBytes = 8 << 20
	// maxStoredBody is the largest body that is kept. A larger page is fetched again.
	maxStoredBody = 2 << 20
)

// progress is what a page has got so far. It is stored between steps.
type progress struct {
	Page   *storedPage     `json:"page,omitempty"` // nil if it is to be fetched again
	Memo   json.RawMessage `json:"memo,omitempty"`
	Parent string          `json:"parent"` // the page's final URL

	Wanted  []want                   `json:"wanted,omitempty"`  // the first is the current step
	Fetched []string                 `json:"fetched,omitempty"` // the keys of those done since the page was parsed
	Results map[string]linked.Result `json:"results"`
	Bytes   int                      `json:"bytes"` // of the results
}

// want is a request, and all that the parser wants from its response.
type want struct {
	Key     string        `json:"key"`
	Request trawl.Request `json:"request"`
	Trusted bool          `json:"trusted,omitempty"`
	Readers []string      `json:"readers"`
}

func (w want) keyFor(reader string) string { return w.Key + reader }

// progressOf returns nil for a task that has not needed another page.
func progressOf(t *task.Task) *progress {
	if t.Step == nil {
		return nil
	}
	p, _ := t.Step.Decoded.(*progress)
	return p
}

// isLinked reports whether a task's request is for a linked page.
func isLinked(t *task.Task) bool {
	p := progressOf(t)
	return p != nil && len(p.Wanted) > 0
}

func (p *progress) answer(key string, result linked.Result) {
	if p.Bytes+len(result.Data) > maxResultBytes {
		result = linked.Result{State: linked.OverLimit, Reason: "linked pages too large"}
	}
	p.Results[key] = result
	p.Bytes += len(result.Data)
}

// answerFrom takes what it can for a want from the cache, and reports whether nothing is lacking.
func (p *progress) answerFrom(cache *resultCache, w want) (complete bool) {
	complete = true
	for _, reader := range w.Readers {
		key := w.keyFor(reader)
		if _, known := p.Results[key]; known {
			continue
		}
		if result, ok := cache.get(key); ok {
			p.answer(key, result)
		} else {
			complete = false
		}
	}
	return complete
}

func (p *progress) encode() json.RawMessage {
	encoded, _ := json.Marshal(p) // its raw parts were checked when they were made
	return encoded
}

// storedPage is a response that waits for its linked pages.
type storedPage struct {
	Request   trawl.Request `json:"request"` // after redirects
	Final     string        `json:"final,omitempty"`
	Status    int           `json:"status"`
	Header    http.Header   `json:"header"`
	FetchedAt time.Time     `json:"fetched_at"`
	Body      []byte        `json:"body"` // compressed
	Charset   string        `json:"charset,omitempty"`
	File      string        `json:"file,omitempty"`
	Private   bool          `json:"private,omitempty"`
	Partial   string        `json:"partial,omitempty"`
}

// storePage returns nil for a page that is too large.
func storePage(t *task.Task) *storedPage {
	r := t.Response
	if len(r.Body) > maxStoredBody {
		return nil
	}
	return &storedPage{
		Request: t.Request, Final: t.Result.Final, Status: r.Status, Header: r.Header, FetchedAt: r.FetchedAt,
		Body: snappy.Encode(nil, r.Body), Charset: r.Charset, File: r.File, Private: r.Private, Partial: r.Partial,
	}
}

func (s *storedPage) restore(t *task.Task) error {
	body, err := snappy.Decode(nil, s.Body)
	if err != nil {
		return err
	}
	t.Response = &trawl.Response{
		Request: &t.Request, URL: t.Request.URL, Status: s.Status, Header: s.Header, FetchedAt: s.FetchedAt,
		Body: body, Charset: s.Charset, File: s.File, Private: s.Private, Partial: s.Partial,
	}
	t.Result.Status, t.Result.Final = s.Status, s.Final
	return nil
}

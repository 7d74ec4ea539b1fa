package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/nofollow"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Output is what a parser made of a page.
type Output struct {
	Items    []Item           `json:"items,omitempty"`
	Requests []Link           `json:"requests,omitempty"`
	Counters map[string]int64 `json:"counters,omitempty"`
	Rejected []string         `json:"rejected,omitempty"`
	// NoFollow says that the parser took all the links of a page that asks that they not be followed.
	NoFollow bool `json:"nofollow,omitempty"`
}

// Item is a record without what the crawl adds to it.
type Item struct {
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`
	// Key is an array of the values that identify it, or a string that stands for them.
	Key json.RawMessage `json:"key,omitempty"`
	// KeepFirst says that the key is expected to repeat with other data.
	KeepFirst bool `json:"keep_first,omitempty"`
}

// Link is a request that a parser makes.
type Link struct {
	URL      string          `json:"url"`
	Method   string          `json:"method,omitempty"`
	Headers  Header          `json:"headers,omitempty"`
	Body     []byte          `json:"body,omitempty"`
	Parser   string          `json:"parser,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`
	Distinct []string        `json:"distinct,omitempty"`
	Priority int             `json:"priority,omitempty"`
	Sitemap  bool            `json:"sitemap,omitempty"`
	Render   bool            `json:"render,omitempty"`
	WaitFor  string          `json:"wait_for,omitempty"`
	Actions  []trawl.Action  `json:"actions,omitempty"`
	Capture  string          `json:"capture,omitempty"`
	Worker   string          `json:"worker,omitempty"`
	Secrets  []string        `json:"secrets,omitempty"`

	ReferrerPolicy string `json:"referrer_policy,omitempty"`
}

// OutputOf puts a page's output on the wire. It does what takes the page's body,
// which stays behind.
func OutputOf(page *trawl.Response, out *trawl.Output) *Output {
	o := &Output{Counters: out.Counters, Rejected: out.Rejected, Requests: make([]Link, len(out.Requests))}
	for _, item := range out.Items {
		data, key := item.Data, json.RawMessage(nil)
		if !json.Valid(data) {
			data = nil // for the engine to reject alone
		}
		if item.Key != "" {
			key = quote(item.Key)
		}
		o.Items = append(o.Items, Item{Type: item.Type, Data: data, Key: key, KeepFirst: item.KeepFirst})
	}
	var policy string
	if len(out.Requests) > 0 {
		policy = page.ReferrerPolicy()
	}
	for i, r := range out.Requests {
		if !strings.HasPrefix(r.URL, "http://") && !strings.HasPrefix(r.URL, "https://") {
			if absolute, err := page.Resolve(r.URL); err == nil { // else the engine accounts for it
				r.URL = strings.TrimSuffix(absolute, weburl.Route(absolute)) + weburl.Route(r.URL)
			}
		}
		o.Requests[i] = Link{
			URL: r.URL, Method: r.Method, Headers: HeaderOf(r.Header), Body: r.Body,
			Parser: r.Parser, Args: r.Args, Distinct: r.Distinct, Priority: r.Priority,
			Sitemap: r.Sitemap, Render: r.Render, WaitFor: r.WaitFor, Worker: r.Worker, Secrets: r.Secrets,
			Actions: r.Actions, Capture: r.Capture, ReferrerPolicy: cmp.Or(r.ReferrerPolicy, policy),
		}
	}
	o.NoFollow = len(o.Requests) > 0 && nofollow.Asked(page)
	return o
}

// AddTo gives the output to the engine, which checks it like a local parser's.
func (o *Output) AddTo(out *trawl.Output) error {
	for _, item := range o.Items {
		key, err := readKey(item.Key)
		if err != nil {
			return &trawl.Error{Reason: "null key", Err: fmt.Errorf("item %q: %w", item.Type, err)}
		}
		out.Items = append(out.Items, trawl.Item{Type: item.Type, Data: item.Data, Key: key, KeepFirst: item.KeepFirst})
	}
	for _, l := range o.Requests {
		r := trawl.Request{
			URL: l.URL, Method: l.Method, Body: l.Body, Parser: l.Parser, Args: l.Args, Distinct: l.Distinct, Priority: l.Priority,
			Sitemap: l.Sitemap, Render: l.Render, WaitFor: l.WaitFor, Worker: l.Worker, Secrets: l.Secrets, ReferrerPolicy: l.ReferrerPolicy,
			Actions: l.Actions, Capture: l.Capture,
		}
		if len(l.Headers) > 0 {
			r.Header = l.Headers.HTTP()
		}
		out.Requests = append(out.Requests, r)
	}
	for name, n := range o.Counters {
		out.Count(name, n)
	}
	out.Rejected = append(out.Rejected, o.Rejected...)
	return nil
}

// readKey spells an array of values as [trawl.Output.Emit] does, so that an item
// keeps its ID when its parser moves to another language.
func readKey(raw json.RawMessage) (key string, _ error) {
	if len(raw) == 0 || json.Unmarshal(raw, &key) == nil {
		return key, nil
	}
	var values []any
	dec := json.NewDecoder(bytes.NewReader(raw))
	if dec.UseNumber(); dec.Decode(&values) != nil {
		return "", errors.New("its key is neither an array nor a string")
	}
	for i, value := range values {
		if value == nil {
			return "", fmt.Errorf("part %d of its key is null", i+1)
		}
	}
	if len(values) == 0 {
		return "", nil
	}
	return string(quote(values)), nil
}

func quote[T string | []any](value T) json.RawMessage {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // a string, or what was just read from JSON
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}

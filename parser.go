package trawl

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/lib/compact"
	"github.com/trawl/trawl/internal/web/dom"
)

// A Parser reads a page that answered 2xx. If it returns an error or panics,
// the page fails and its output is dropped; an [Error] can ask for a retry.
// Parse is called concurrently, and may see a page again after a crash.
type Parser interface {
	Parse(ctx context.Context, page *Response, out *Output) error
}

// ParserFunc makes a function a [Parser].
type ParserFunc func(ctx context.Context, page *Response, out *Output) error

// Parse calls f.
func (f ParserFunc) Parse(ctx context.Context, page *Response, out *Output) error {
	return f(ctx, page, out)
}

// Typed makes a parser of a function that takes the request's args as an A.
// Args that do not fit an A fail the page.
func Typed[A any](parse func(ctx context.Context, page *Response, args A, out *Output) error) Parser {
	return ParserFunc(func(ctx context.Context, page *Response, out *Output) error {
		var args A
		if page.Request != nil && len(page.Request.Args) > 0 {
			if err := json.Unmarshal(page.Request.Args, &args); err != nil {
				return &Error{Reason: "bad args", Err: err}
			}
		}
		return parse(ctx, page, args, out)
	})
}

// Output is what a parser makes of one page. The engine commits all of it
// together with the page's outcome, and reuses it once Parse has returned.
// Its size is limited: past a limit the page fails, and its methods add nothing more.
type Output struct {
	Items    []Item    `json:"items,omitempty"` // Type, Key, KeepFirst and Data; the engine sets the rest
	Requests []Request `json:"requests,omitempty"`
	// Counters are added to the run's counters of the same names.
	Counters map[string]int64 `json:"counters,omitempty"`
	// Rejected says, for each item that could not be emitted, why not. The run
	// records and reports them.
	Rejected []string `json:"rejected,omitempty"`

	size outputSize
	err  error
}

// Emit adds an item. data is anything that encoding/json writes as an object;
// if it is not (it holds a NaN, say), that one item is rejected.
//
// key names the fields of that object that identify the item from run to run.
// A key field that is null or absent fails the page. Without a key, an item is
// known by its page and its position there.
func (o *Output) Emit(itemType string, data any, key ...string) {
	if o.size.exceeded {
		return
	}
	defer o.checkSize()
	raw, err := marshal(data)
	if err == nil && raw[0] != '{' {
		err = fmt.Errorf("its data, of type %T, is not a JSON object", data)
	}
	if err != nil {
		o.Rejected = append(o.Rejected, fmt.Sprintf("item %q: %v", itemType, err))
		return
	}
	item := Item{Type: itemType, Data: raw}
	if len(key) > 0 {
		if item.Key, err = keyOf(raw, key); err != nil {
			o.fail(&Error{Reason: "null key", Err: fmt.Errorf("item %q: %w", itemType, err)})
			return
		}
	}
	o.Items = append(o.Items, item)
}

// EmitFirst is [Output.Emit] for an item whose key is expected to repeat with other
// data. If the run has an item with that key already, this one is left out, and is
// not reported as dropped.
func (o *Output) EmitFirst(itemType string, data any, key ...string) {
	n := len(o.Items)
	o.Emit(itemType, data, key...)
	if len(o.Items) > n {
		o.Items[n].KeepFirst = true
	}
}

func keyOf(data json.RawMessage, key []string) (string, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return "", err
	}
	values := make([]string, len(key))
	for i, name := range key {
		if values[i] = string(fields[name]); values[i] == "" || values[i] == "null" {
			return "", fmt.Errorf("the key field %q has no value", name)
		}
	}
	return "[" + strings.Join(values, ",") + "]", nil
}

// Follow requests a URL for the named parser. args is nil, or anything that
// encoding/json can write. For a POST, headers or a priority, use [Output.FollowRequest].
func (o *Output) Follow(url, parser string, args any) {
	req := Request{URL: url, Parser: parser}
	if args != nil {
		var err error
		if req.Args, err = marshal(args); err != nil {
			o.fail(&Error{Reason: "bad args", Err: err})
			return
		}
	}
	o.FollowRequest(req)
}

// FollowRequest adds a request.
func (o *Output) FollowRequest(req Request) {
	if !o.size.exceeded {
		o.Requests = append(o.Requests, req)
		o.checkSize()
	}
}

// FollowAll requests each URL for the current parser, with its current args.
func (o *Output) FollowAll(urls []string) {
	if o.size.exceeded {
		return
	}
	urls = urls[:min(len(urls), dom.MaxLinks+1)] // one more fails the page
	before := len(o.Requests)
	o.Requests = append(o.Requests, make([]Request, len(urls))...)
	for i, url := range urls {
		o.Requests[before+i].URL = url // a Request is large, and this copies none
	}
	o.checkSize()
}

// Count adds n to one of the run's counters.
func (o *Output) Count(name string, n int64) {
	if o.Counters == nil {
		o.Counters = map[string]int64{}
	}
	o.Counters[name] += n
}

// Err returns the first problem that Emit or Follow met. The engine fails the
// page with it, so a parser need not check.
func (o *Output) Err() error { return o.err }

func (o *Output) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// marshal writes compact JSON in valid UTF-8, leaving "<" and "&" readable.
func marshal(v any) (json.RawMessage, error) {
	if raw, ok := v.(json.RawMessage); ok && compact.Is(raw) && utf8.Valid(raw) {
		return bytes.Clone(raw), nil
	}
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	raw := bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
	if !utf8.Valid(raw) { // a RawMessage inside v passes through unchecked
		raw = bytes.ToValidUTF8(raw, []byte("\uFFFD"))
	}
	return raw, nil
}

// Package elastic keeps items in an Elasticsearch or OpenSearch index, each as the
// document with its ID. It speaks the bulk API over plain HTTP, because each
// product's own client turns the other away.
package elastic

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/sink/internal/httppost"
	"github.com/trawl/trawl/sink/internal/outbox"
)

// maxID is the longest _id. A longer one would fail its whole request.
const maxID = 512

// Sink is a [trawl.Sink] for one index.
type Sink struct {
	outbox   outbox.Outbox
	client   *httppost.Client
	root     string // the server's path, with a slash at each end
	index    string // escaped
	pipeline string

	pipelines []string // all that a document goes through, as far as is known
	writeOnly bool
	listing   *scroll // between two calls of List
}

// Open returns the sink for elastic+http(s)://user:password@host:port/index?options.
// It makes the index if there is none, and checks that it may write to it. With
// removals=delete it deletes the items that are delivered as removed.
func Open(ctx context.Context, destination string) (*Sink, error) {
	s, err := parse(destination)
	if err == nil {
		if err = s.prepare(ctx); err == nil {
			return s, nil
		}
		s.client.Close()
	}
	return nil, redact.Error(err, destination)
}

func parse(destination string) (*Sink, error) {
	a, err := address.Parse(destination, "elastic+http", "elastic+https")
	if err != nil {
		return nil, err
	}
	root, index := path.Split("/" + strings.TrimSuffix(a.Path, "/"))
	index, _ = url.PathUnescape(index) // Parse has checked it
	if index == "" {
		return nil, address.Invalid("name an index, as in %s://HOST:9200/INDEX", a.Scheme)
	}
	if index != strings.ToLower(index) || strings.ContainsAny(index, `\/*?"<>| ,#:`) || strings.ContainsAny(index[:1], "_-+") ||
		strings.Trim(index, ".") == "" || len(index) > 255 {
		return nil, address.Invalid(`the name of an index is in lower case, does not start with _ - + and has no space or \ / * ? " < > | , # :`)
	}
	options := a.Options()
	s := &Sink{
		outbox: outbox.Outbox{Destination: destination, MaxItems: 1000, MaxBytes: 5 << 20, Changes: outbox.Applied(options)},
		root:   root, index: url.PathEscape(index), pipeline: options.Text("pipeline"),
	}
	key := options.Text("api_key")
	if strings.Contains(key, ":") { // id:key, not yet encoded
		key = base64.StdEncoding.EncodeToString([]byte(key))
	}
	if s.client, err = httppost.New(a, options); err != nil {
		return nil, err
	}
	return s, s.client.Authorize("ApiKey", key)
}

// Write indexes the items, and keeps the fields that the user has added to their
// documents. One that does not fit the mapping, or fails the pipeline, is rejected.
func (s *Sink) Write(ctx context.Context, items []trawl.Item) error {
	return s.outbox.Write(ctx, items, s.send)
}

func (s *Sink) send(ctx context.Context, messages []*outbox.Message) error {
	var sent []*outbox.Message
	for _, m := range messages {
		if m.ID == "" || len(m.ID) > maxID {
			m.Settle(fmt.Errorf("its id must have 1 to %d bytes", maxID))
			continue
		}
		sent = append(sent, m)
	}
	if len(sent) == 0 {
		return nil
	}
	docs, err := s.lookUp(ctx, sent)
	if err != nil {
		return err
	}
	var body []byte
	for i, m := range sent {
		body = append(body, docs[i].action(m)...)
	}
	results, err := s.bulk(ctx, body, len(sent))
	if httppost.Status(err) == http.StatusRequestEntityTooLarge {
		return outbox.Refused{Err: err}
	}
	// Each item has a status of its own, under the request's 200.
	for i, r := range results {
		if r.Status/100 == 2 || sent[i].Delete && r.Status == http.StatusNotFound {
			sent[i].Settle(nil)
		} else if r.blamesItem() {
			sent[i].Settle(r.Error)
		} else if err == nil {
			err = r.trouble()
		}
	}
	return err
}

// bulk makes a request of n actions, and returns their results.
func (s *Sink) bulk(ctx context.Context, body []byte, n int) ([]result, error) {
	query := url.Values{"filter_path": {"error,items.*._index,items.*.status,items.*.error"}}
	if s.pipeline != "" {
		query.Set("pipeline", s.pipeline)
	}
	reply, err := s.client.Do(ctx, http.MethodPost, s.root+s.index+"/_bulk?"+query.Encode(), body)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Items []struct{ Index, Delete result }
	}
	if err := json.Unmarshal(reply, &answer); err != nil || len(answer.Items) != n {
		return nil, notElastic(reply)
	}
	results := make([]result, n)
	for i, item := range answer.Items {
		results[i] = cmp.Or(item.Index, item.Delete)
	}
	return results, nil
}

// call makes a request with a JSON body, for a path below the server's.
func (s *Sink) call(ctx context.Context, method, target string, body object) ([]byte, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return s.client.Do(ctx, method, s.root+target, encoded)
}

func notElastic(reply []byte) error {
	return fmt.Errorf("the answer is not that of Elasticsearch or OpenSearch: %.100q", reply)
}

type result struct {
	Index  string `json:"_index"`
	Status int
	Error  cause
}

// blamesItem tells a fault of the item from one of the index or the cluster,
// which would cost every item if it were taken for a rejection.
func (r result) blamesItem() bool {
	missingPipeline := strings.HasPrefix(r.Error.Reason, "pipeline with id")
	notWritable := strings.HasPrefix(r.Error.Reason, "no write index") || strings.Contains(r.Error.Reason, "data streams")
	// A processor's failure comes with the status 500, which would ask for a retry.
	processorFailed := r.Status == http.StatusInternalServerError && (r.Error.Type == "fail_processor_exception" || r.Error.Header.Processor != nil)
	return (r.Status == http.StatusBadRequest || processorFailed) && r.Error.Type != "index_closed_exception" && !missingPipeline && !notWritable
}

func (r result) trouble() error {
	switch {
	case r.Status == http.StatusTooManyRequests:
		return outbox.Busy(r.Error)
	case r.Status >= 500, r.Status == http.StatusConflict:
		return outbox.Away(r.Error)
	case r.Error.Type == "":
		return errors.New("the server refused an item without a reason")
	}
	return r.Error
}

type cause struct {
	Type, Reason string
	CausedBy     *cause `json:"caused_by"`
	Header       struct {
		Processor *json.RawMessage `json:"processor_type"`
	}
}

func (c cause) Error() string {
	text := fmt.Sprintf("%s: %.300s", c.Type, c.Reason)
	if c.CausedBy != nil {
		text += ": " + c.CausedBy.Error()
	}
	return text
}

// String returns the destination without its secrets.
func (s *Sink) String() string { return s.outbox.String() }

// Shared implements [trawl.Sharer].
func (s *Sink) Shared() bool { return true }

// Close ends the sink's connections.
func (s *Sink) Close() error {
	s.client.Close()
	return nil
}

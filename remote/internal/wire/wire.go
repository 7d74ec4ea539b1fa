// Package wire is the format of the messages between a crawl and its workers, on
// every carrier. docs/protocol.md describes it, and docs/protocol.schema.json is
// held to these types by a test.
package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/trawl/trawl"
)

const (
	// Version changes only when a reader of the old one would go wrong. Fields may
	// be added without that, so readers pass over those that they do not know.
	Version = 1
	// MaxMessage has room for a sitemap of the largest size in base64.
	MaxMessage = 128 << 20
)

// Envelope begins every message, in every version.
type Envelope struct {
	Version int    `json:"version"`
	ID      string `json:"id,omitempty"`
	// ReplyTo is the queue for the replies to a task on a broker.
	ReplyTo string `json:"reply_to,omitempty"`
}

// Task is one request to make, a response to parse, or both in turn.
type Task struct {
	Envelope
	// ParseQueue is where a fetcher on a broker passes the task on to.
	ParseQueue string `json:"parse_queue,omitempty"`
	// After StartBy the request must not be begun: its turn at the host is over.
	StartBy time.Time `json:"start_by,omitzero"`
	// After Expires nobody waits for a reply.
	Expires time.Time `json:"expires,omitzero"`
	// Announce says that the host's next request waits for word that this one began.
	Announce bool `json:"announce,omitempty"`

	Request  Request   `json:"request"`
	Parse    *Parse    `json:"parse,omitempty"` // nil if the body itself is wanted
	Response *Response `json:"response,omitempty"`
}

// Request is an HTTP request, with the terms on which it is made.
type Request struct {
	URL     string `json:"url"`
	Method  string `json:"method"`
	Headers Header `json:"headers,omitempty"`
	Body    []byte `json:"body,omitempty"`

	TimeoutMS  int64 `json:"timeout_ms,omitempty"`
	MaxBody    int64 `json:"max_body,omitempty"`
	CutBody    bool  `json:"cut_body,omitempty"`
	HTMLOnly   bool  `json:"html_only,omitempty"`
	KeepPDF    bool  `json:"keep_pdf,omitempty"`
	PublicOnly bool  `json:"public_only,omitempty"`
	// Private is a value of PrivateName. Unlike PublicOnly, a worker may pass it over.
	Private string `json:"private,omitempty"`
	Render  bool   `json:"render,omitempty"`
	WaitFor string `json:"wait_for,omitempty"`

	Actions []trawl.Action `json:"actions,omitempty"`
	Capture string         `json:"capture,omitempty"`
	Storage *trawl.Storage `json:"storage,omitempty"`
	// DelayMS is the host's delay, for the requests that repeated actions cause.
	DelayMS int64 `json:"delay_ms,omitempty"`
}

// PrivateName returns how an access is spelled in a Request.
func PrivateName(access trawl.PrivateAccess) string {
	switch access {
	case trawl.PrivateHost:
		return ""
	case trawl.PrivateAny:
		return "any"
	}
	return "none"
}

// PrivateAccess reads r.Private. A value that it does not know allows no private address.
func (r *Request) PrivateAccess() trawl.PrivateAccess {
	switch r.Private {
	case "":
		return trawl.PrivateHost
	case "any":
		return trawl.PrivateAny
	}
	return trawl.PrivateNone
}

// Parse says how to read a 2xx response.
type Parse struct {
	Parser string          `json:"parser"`
	Args   json.RawMessage `json:"args,omitempty"`
	Depth  int             `json:"depth"`
	// Spider is what the parser is made from, unless the worker has it by name.
	Spider json.RawMessage `json:"spider,omitempty"`
}

// Response is an HTTP response, without any content coding.
type Response struct {
	Status  int     `json:"status"`
	Headers Header  `json:"headers,omitempty"`
	Body    []byte  `json:"body,omitempty"`
	Charset string  `json:"charset,omitempty"`
	TookMS  float64 `json:"took_ms,omitempty"`
	Private bool    `json:"private,omitempty"` // it came from a private address
	// FetchedAt is set in a parser's task, which may have waited in a queue.
	FetchedAt time.Time `json:"fetched_at,omitzero"`
	// These are as in [trawl.Response].
	Partial     string         `json:"partial,omitempty"`
	ActionsDone int            `json:"actions_done,omitempty"`
	Storage     *trawl.Storage `json:"storage,omitempty"`
}

// Took returns how long the host took.
func (r *Response) Took() time.Duration {
	return time.Duration(min(max(r.TookMS, 0), 1e9) * float64(time.Millisecond))
}

// Reply is what came of a task. An Error beside a Response is the parser's.
type Reply struct {
	Envelope
	Worker string `json:"worker,omitempty"`
	// Started marks the notice that Announce asks for. The real reply follows.
	Started  bool      `json:"started,omitempty"`
	Response *Response `json:"response,omitempty"`
	Output   *Output   `json:"output,omitempty"`
	Error    *Error    `json:"error,omitempty"`
}

// Fetched returns the parse task for t's response. The request's headers, which
// hold cookies and keys, go no further.
func (t *Task) Fetched(response *Response) *Task {
	return &Task{
		Envelope: t.Envelope, Expires: t.Expires, Parse: t.Parse, Response: response,
		Request: Request{URL: t.Request.URL, Method: t.Request.Method, Body: t.Request.Body, Render: t.Request.Render},
	}
}

// Wants reports whether a reply to t still lacks the parser's word.
func (t *Task) Wants(r *Reply) bool {
	return t.Parse != nil && r.Error == nil && r.Output == nil && r.Response != nil && r.Response.Status/100 == 2
}

// Description is what a JSON-RPC worker says of itself.
type Description struct {
	Envelope
	Name     string   `json:"name,omitempty"`
	Capacity int      `json:"capacity"`
	Methods  []string `json:"methods"`
	Labels   []string `json:"labels,omitempty"`
	Parsers  []string `json:"parsers,omitempty"`
	// Spiders says that it can make parsers from a task's Spider.
	Spiders bool `json:"spiders,omitempty"`
}

// Batch is one step in the delivery of a run's items. Each names the run and the
// last checkpoint, so a saver that has restarted can go on.
type Batch struct {
	Envelope
	Job        string    `json:"job"`
	Run        int       `json:"run"`
	Started    time.Time `json:"started_at"`
	Checkpoint []byte    `json:"checkpoint,omitempty"`

	Begin   bool              `json:"begin,omitempty"`
	Items   []json.RawMessage `json:"items"`
	Outcome *Outcome          `json:"outcome,omitempty"` // set when the run has ended
}

// Outcome is [trawl.Outcome] as JSON.
type Outcome struct {
	Job       string    `json:"-"`
	Run       int       `json:"-"`
	Started   time.Time `json:"-"`
	Published bool      `json:"published"`
	State     string    `json:"state,omitempty"`
	Reason    string    `json:"reason,omitempty"`
	Done      int64     `json:"done"`
	Missing   int64     `json:"missing"`
	Failed    int64     `json:"failed"`
	Skipped   int64     `json:"skipped"`
	Items     int64     `json:"items"`
	Rejected  int64     `json:"rejected"`
}

// Receipt answers a Batch.
type Receipt struct {
	Envelope
	Rejected   []Rejection `json:"rejected,omitempty"`
	Checkpoint []byte      `json:"checkpoint,omitempty"`
	// StartOver answers Begin when the saver is not at the checkpoint.
	StartOver bool   `json:"start_over,omitempty"`
	Error     *Error `json:"error,omitempty"`
}

// Rejection is an item that a saver will never take.
type Rejection struct {
	Index  int    `json:"index"`
	Reason string `json:"reason"`
}

// Message is any of the types that have an Envelope.
type Message interface{ envelope() *Envelope }

func (e *Envelope) envelope() *Envelope { return e }

// Current reports whether a message is of this version.
func Current(m Message) bool { return m.envelope().Version == Version }

// Encode writes a message of this version. It leaves "<" and "&" as they are, so
// that an item's data arrives byte for byte.
func Encode(m Message) ([]byte, error) {
	m.envelope().Version = Version
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(m); err != nil {
		return nil, Malformed(err)
	}
	if buf.Len() > MaxMessage {
		return nil, TooLarge(buf.Len(), ErrMaxMessage)
	}
	return buf.Bytes()[:buf.Len()-1], nil
}

// ErrMaxMessage is the limit that every carrier has.
var ErrMaxMessage = fmt.Errorf("the limit is %d MiB", MaxMessage>>20)

// Decode reads a message. Even with an error it fills in what it can of the
// envelope, so that the sender can be told.
func Decode(data []byte, m Message) *Error {
	if len(data) > MaxMessage {
		return TooLarge(len(data), ErrMaxMessage)
	}
	err := json.Unmarshal(data, m)
	if err != nil {
		_ = json.Unmarshal(data, m.envelope()) // a bad field may have ended the first reading early
	}
	version := m.envelope().Version
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if err = fmt.Errorf("%q cannot be a JSON %s", mistyped.Field, mistyped.Value); mistyped.Field == "" {
			err = errors.New("it is not a JSON object")
		}
	}
	switch {
	case version != Version && version != 0:
		return &Error{Kind: Fault, Reason: "wrong version", Detail: fmt.Sprintf("the message has version %d, and trawl %s speaks version %d", version, trawl.Version, Version)}
	case err != nil:
		return Malformed(err)
	case version == 0:
		return Malformed(errors.New(`it has no "version"`))
	}
	return nil
}

// Package webhook posts items to an HTTP endpoint as {"items":[...]}, each at
// least once, and can tell it of a run's success or failure. Given a secret, it
// signs requests as Standard Webhooks has it.
package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/sink/internal/httppost"
	"github.com/trawl/trawl/sink/internal/outbox"
)

// Sink is a [trawl.Sink] for one endpoint.
type Sink struct {
	outbox outbox.Outbox
	client *httppost.Client
	target string
	events events
	key    []byte // nil if requests are not signed
}

// Open returns the sink for webhook+http(s)://host/path?query#options, once the
// endpoint has taken a request without items. The options, such as secret=KEY,
// come after the #, because the query belongs to the endpoint. With
// events=success,failure it gets no request until the run ends.
func Open(ctx context.Context, destination string) (*Sink, error) {
	s, err := open(ctx, destination)
	return s, redact.Error(err, destination)
}

func open(ctx context.Context, destination string) (*Sink, error) {
	a, err := address.Parse(destination, "webhook+http", "webhook+https")
	if err != nil {
		return nil, err
	}
	options := address.ParseOptions(a.Fragment)
	s := &Sink{
		outbox: outbox.Outbox{Destination: destination, MaxItems: options.Count("batch", 100), MaxBytes: 1_000_000},
		target: "/" + a.Path,
	}
	if a.Query != "" {
		s.target += "?" + strings.ReplaceAll(a.Query, " ", "%20")
	}
	if s.key, err = signingKey(options.Text("secret")); err != nil {
		return nil, err
	}
	if query, _ := url.ParseQuery(a.Query); query.Has("secret") && a.Fragment == "" {
		// Most likely meant for signing, and it would travel with every request.
		return nil, address.Invalid("to sign requests write #secret=, not ?secret=; if the endpoint does want it in the query, add any option, such as #batch=100")
	}
	if s.events, err = parseEvents(options.Text("events")); err != nil {
		return nil, err
	}
	// An endpoint for notices alone may take any request for one, and start a job.
	probe := options.Choice("probe", "true", "false")
	quiet := probe == "false" || probe == "" && !s.events.items
	if s.client, err = httppost.New(a, options); err != nil {
		return nil, err
	}
	if err := s.probe(ctx, quiet); err != nil {
		s.client.Close()
		return nil, err
	}
	return s, nil
}

func signingKey(secret string) ([]byte, error) {
	if secret == "" {
		return nil, nil
	}
	encoded, ok := strings.CutPrefix(secret, "whsec_")
	if !ok {
		return []byte(secret), nil
	}
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil || len(key) == 0 {
		return nil, address.Invalid("a secret that starts with whsec_ must have base64 after that prefix")
	}
	return key, nil
}

// probe proves the address and the credentials. A quiet one keeps away from the
// endpoint's path, and so proves only that a server answers.
func (s *Sink) probe(ctx context.Context, quiet bool) error {
	if quiet {
		if _, err := s.client.Do(ctx, http.MethodHead, "/", nil); httppost.Status(err) == 0 {
			return err
		}
		return nil
	}
	err := s.postItems(ctx, nil)
	if blamesContent(err) {
		return fmt.Errorf("%w (to a request without items; if it needs some, add #probe=false)", err)
	}
	return err
}

// Write posts the items in order. An item is rejected if the endpoint answers 400,
// 409, 413 or 422 to a request that holds it alone.
func (s *Sink) Write(ctx context.Context, items []trawl.Item) error {
	if !s.events.items {
		return nil
	}
	return s.outbox.Write(ctx, items, func(ctx context.Context, messages []*outbox.Message) error {
		err := s.postItems(ctx, messages)
		if blamesContent(err) {
			return outbox.Refused{Err: err}
		}
		return err
	})
}

func blamesContent(err error) bool {
	switch httppost.Status(err) {
	case http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return true
	}
	return false
}

func (s *Sink) postItems(ctx context.Context, messages []*outbox.Message) error {
	body := []byte(`{"items":[`)
	for i, m := range messages {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, m.Body...)
	}
	body = append(body, "]}"...)
	return s.post(ctx, body, body)
}

// post sends a body under an id that is a digest of identity, so that a request
// that is repeated has the same id, even after a crash.
func (s *Sink) post(ctx context.Context, body, identity []byte) error {
	digest := sha256.Sum256(identity)
	id, now := fmt.Sprintf("msg_%x", digest[:16]), strconv.FormatInt(time.Now().Unix(), 10)
	s.client.Header.Set("Webhook-Id", id)
	s.client.Header.Set("Webhook-Timestamp", now)
	if s.key != nil {
		mac := hmac.New(sha256.New, s.key)
		mac.Write([]byte(id + "." + now + "."))
		mac.Write(body)
		s.client.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	_, err := s.client.Do(ctx, http.MethodPost, s.target, body)
	return err
}

// String returns the endpoint's host and a digest of its path, which may be a secret.
func (s *Sink) String() string {
	if !s.events.items {
		// It has a place of its own in the item log, which it only passes over.
		return s.outbox.String() + " (notices)"
	}
	return s.outbox.String()
}

// TakesItems reports whether the endpoint gets items, and not only the end of a run.
func (s *Sink) TakesItems() bool { return s.events.items }

// Shared implements [trawl.Sharer].
func (s *Sink) Shared() bool { return true }

// Close ends the sink's connections.
func (s *Sink) Close() error {
	s.client.Close()
	return nil
}

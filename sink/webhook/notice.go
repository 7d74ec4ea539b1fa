package webhook

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/lib/jsonl"
)

// events is what an endpoint is told of.
type events struct{ items, success, failure bool }

func parseEvents(list string) (e events, err error) {
	if list == "" {
		return events{items: true}, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		switch strings.ToLower(strings.TrimSpace(name)) {
		case "items":
			e.items = true
		case "success":
			e.success = true
		case "failure":
			e.failure = true
		default:
			return e, address.Invalid("events has %q; give some of items,success,failure", name)
		}
	}
	return e, nil
}

// notice is a run's end, in the shape that Standard Webhooks gives an event.
type notice struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      runData   `json:"data"`
}

type runData struct {
	Job     string           `json:"job"`
	Run     int              `json:"run"`
	Started time.Time        `json:"started_at"`
	State   string           `json:"state"`
	Reason  string           `json:"reason,omitempty"`
	Counts  map[string]int64 `json:"counts"`
}

// Publish implements [trawl.Publisher]. It posts a notice of the run's success or
// failure, if the option "events" asks for it.
func (s *Sink) Publish(ctx context.Context, o trawl.Outcome) error {
	n := notice{Type: "run.failed", Timestamp: time.Now().UTC(), Data: runData{
		Job: o.Job, Run: o.Run, Started: o.Started, State: o.State, Reason: o.Reason,
		Counts: map[string]int64{
			"done": o.Done, "missing": o.Missing, "failed": o.Failed, "skipped": o.Skipped, "items": o.Items, "rejected": o.Rejected,
		},
	}}
	wanted := s.events.failure
	if o.Published {
		n.Type, wanted = "run.succeeded", s.events.success
	}
	switch exported := o.State == ""; {
	case exported && !s.events.items:
		return errors.New("nothing was sent, since its events do not include items")
	case exported || !wanted:
		return nil
	}
	body, err := jsonl.Append(nil, n)
	if err != nil {
		return err
	}
	// A run ends once, however often that is told. But it may be halted again and
	// again for one reason, and each time is news.
	identity := body
	if o.State != "halted" {
		identity, _ = jsonl.Append(nil, n.Data) // it has just been encoded
	}
	return redact.Error(s.post(ctx, body, identity), s.outbox.Destination)
}

package webhook_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
)

func TestNotices(t *testing.T) {
	var ids, bodies []string
	e := &endpoint{judge: func(_ http.ResponseWriter, r *http.Request, body []byte, _ []trawl.Item) int {
		if !strings.Contains(string(body), `"run.`) {
			return http.StatusOK
		}
		if r.Header.Get("Webhook-Signature") == "" {
			return http.StatusUnauthorized
		}
		if ids, bodies = append(ids, r.Header.Get("Webhook-Id")), append(bodies, string(body)); len(ids) == 1 {
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	}}
	e.Start(t)
	destination := e.fresh(t)
	good := trawl.Outcome{
		Job: "shop", Run: 7, Started: time.Date(2026, 1, 2, 2, 0, 0, 0, time.UTC), Published: true, State: "finished",
		Done: 1, Missing: 2, Failed: 3, Skipped: 4, Items: 5, Rejected: 6,
	}
	halt := trawl.Outcome{State: "halted", Reason: "the disk is full"}
	tell := func(options string, outcome trawl.Outcome) error {
		sink := outboxtest.Open(t, open, destination+options)
		outboxtest.Deliver(t, sink, sinktest.Items(0, 1), nil)
		return sink.(trawl.Publisher).Publish(t.Context(), outcome)
	}
	const all = "#secret=s3cr3t&events=items,success,failure"
	if err := tell(all, good); !outboxtest.Retries(err) || strings.Contains(err.Error(), "s3cr3t") {
		t.Errorf("on 503, Publish gave %v; want a retry", err)
	}
	for _, err := range []error{
		tell(all, good), tell(all, halt), tell(all, halt),
		// None of these is told.
		tell(all, trawl.Outcome{Published: true}), tell("", good), tell("#events=failure", good), tell("#events=success", halt),
	} {
		if err != nil {
			t.Error(err)
		}
	}
	if n := len(e.read(t, destination)); n != 6 {
		t.Errorf("%d of the sinks sent items, want 6", n)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(ids) != 4 || ids[0] != ids[1] || ids[2] == ids[3] {
		t.Fatalf("one end, told twice, and two halts had the ids %q", ids)
	}
	const want = `{"type":"run.succeeded","timestamp":T,"data":{"job":"shop","run":7,"started_at":"2026-01-02T02:00:00Z","state":"finished",` +
		`"counts":{"done":1,"failed":3,"items":5,"missing":2,"rejected":6,"skipped":4}}}` + "\n"
	if got := regexp.MustCompile(`"timestamp":"[^"]+Z"`).ReplaceAllString(bodies[1], `"timestamp":T`); got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

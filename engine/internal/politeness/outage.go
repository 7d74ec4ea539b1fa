package politeness

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/web/failure"
)

const (
	// maxRefunds is how many outages give a page its retries back. Without a limit, a
	// page that crashes its host would be tried for ever.
	maxRefunds = 3
	// maxLateness is how late a probe may be before the run counts as having been paused.
	maxLateness = time.Minute
)

// valueStore has the values that a run's nodes share.
type valueStore interface {
	Load(ctx context.Context, key string) ([]byte, error)
	Save(key string, value []byte)
}

// probeTarget is what a probe asks for. Its fields are those of the page's request.
type probeTarget struct {
	URL     string   `json:"url"`
	Secrets []string `json:"secrets,omitempty"`
	Worker  string   `json:"worker,omitempty"`
}

// outageRecord is the stored part of an outageState. Events are counted rather than timed, since the
// nodes' clocks may differ.
type outageRecord struct {
	Target     probeTarget `json:"target"`
	GoodProbes int         `json:"good_probes,omitempty"`
	Recoveries int         `json:"recoveries,omitempty"`

	// These are set while the host is down.
	Since        time.Time `json:"since,omitzero"`
	NextProbe    time.Time `json:"next_probe,omitzero"`
	FailedProbes int       `json:"failed_probes,omitempty"`
}

// outageState is what probes have found about one host. It is stored with the run, so it
// holds after a resume and on all nodes. It is for one goroutine at a time.
type outageState struct {
	store  valueStore
	key    string
	loaded bool
	raw    []byte
	stored outageRecord

	latest     probeTarget // the best target that this process has seen
	lastPageAt time.Time   // when it last asked for a page that the application then answered
}

// newOutageState returns the state of a host. Call Load before anything else.
func newOutageState(store valueStore, hostPort string) *outageState {
	return &outageState{store: store, key: "outage/" + hostPort}
}

// Load reads the stored state: once, or each time if other nodes may change it.
func (h *outageState) Load(ctx context.Context, shared bool) error {
	if h.loaded && !shared {
		return nil
	}
	raw, err := h.store.Load(ctx, h.key)
	if err != nil {
		return err
	}
	h.loaded = true
	if !bytes.Equal(raw, h.raw) {
		h.raw, h.stored = raw, outageRecord{}
		_ = json.Unmarshal(raw, &h.stored) // damage only means that the host is not waited for
	}
	return nil
}

func (h *outageState) save() {
	h.stored.Target = h.Target()
	h.raw, _ = json.Marshal(h.stored) // it has only text, numbers and times
	h.store.Save(h.key, h.raw)
}

// Answered notes that the host answered a request that began at a time. See [isLivePage].
func (h *outageState) Answered(target probeTarget, began time.Time, livePage bool) {
	firstPage := livePage && h.lastPageAt.IsZero()
	if livePage {
		h.latest, h.lastPageAt = target, began
	} else if !h.HasAnswered() {
		h.latest = target
	}
	if h.stored.Target.URL == "" || firstPage && !h.Down() {
		h.save()
	}
}

// HasAnswered reports whether the host has answered a page's request in this run.
func (h *outageState) HasAnswered() bool { return h.Target().URL != "" }

// Target returns what to probe.
func (h *outageState) Target() probeTarget {
	if h.latest.URL != "" {
		return h.latest
	}
	return h.stored.Target
}

// Down reports whether the last probe failed.
func (h *outageState) Down() bool { return !h.stored.Since.IsZero() }

// GoodProbes returns how many probes the host has answered.
func (h *outageState) GoodProbes() int { return h.stored.GoodProbes }

// Deadline returns when a wait of limit for a host that is down ends.
func (h *outageState) Deadline(limit time.Duration) time.Time { return h.stored.Since.Add(limit) }

// ProbeAnswered notes that the host is up.
func (h *outageState) ProbeAnswered() {
	up := outageRecord{Target: h.stored.Target, GoodProbes: h.stored.GoodProbes + 1, Recoveries: h.stored.Recoveries}
	if h.Down() {
		up.Recoveries++
	}
	h.stored = up
	h.save()
}

// ProbeFailed notes that the host is down. It returns the time until the next probe, which
// is at least minWait, or false once the host has been waited for as long as limit.
func (h *outageState) ProbeFailed(began time.Time, minWait, limit time.Duration) (wait time.Duration, again bool) {
	r := &h.stored
	if !h.Down() {
		r.Since = began
	} else if late := began.Sub(r.NextProbe); late > maxLateness {
		r.Since = r.Since.Add(late) // time in which the run was paused or killed is no waiting
	}
	r.FailedProbes++
	left := time.Until(h.Deadline(limit))
	if left > 0 {
		wait = max(minWait, min(backoff.After(r.FailedProbes), left))
	}
	r.NextProbe = time.Now().Add(wait)
	h.save()
	return wait, left > 0
}

// Failed adds an attempt to a page's failures.
func (h *outageState) Failed(f *task.Failures) {
	if f.Count == 0 {
		f.Recoveries = h.stored.Recoveries
	}
	f.Count++
	f.Last, f.GoodProbes = time.Now(), h.stored.GoodProbes
}

// MayExplain reports whether an outage could be the cause of a page's failures: the host
// has not been seen up since the last one.
func (h *outageState) MayExplain(f task.Failures) bool {
	return f.Count > 0 && f.GoodProbes == h.stored.GoodProbes && !h.lastPageAt.After(f.Last)
}

// Refund returns how many of a page's attempts were lost to an outage that has ended, and
// takes them off its failures.
func (h *outageState) Refund(f *task.Failures) int {
	if f.Count == 0 || f.Recoveries == h.stored.Recoveries || f.Refunds >= maxRefunds {
		return 0
	}
	lost := f.Count
	*f = task.Failures{Refunds: f.Refunds + 1}
	return lost
}

// isOutage reports whether an answer is one that a host gives while it is down.
func isOutage(a task.Attempt) bool {
	if a.Failure != nil {
		answered := a.Failure.Blocked || failure.InBody(a.Failure)
		return a.Failure.Retry && !a.Failure.Blameless && !answered
	}
	return isOutageStatus(a.Response.Status)
}

// isOutageStatus reports whether a status can mean that the server behind a proxy is down.
// 520 to 526 and 530 are Cloudflare's.
func isOutageStatus(status int) bool {
	switch status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, 530:
		return true
	}
	return status >= 520 && status <= 526
}

// isLivePage reports whether a response is likely to come from the site's application,
// and not from a cache or a folder of files, which stay up without it.
func isLivePage(status int, header http.Header) bool {
	if status/100 != 2 || isCached(header) {
		return false
	}
	contentType := header.Get("Content-Type")
	return strings.Contains(contentType, "html") || strings.Contains(contentType, "json")
}

var cacheStatusHeaders = []string{"Cache-Status", "Cf-Cache-Status", "X-Cache", "X-Cache-Status"}

// isCached reports whether a cache says that it gave a response without asking the server.
func isCached(header http.Header) bool {
	if age := header["Age"]; len(age) > 0 && age[0] != "0" {
		return true
	}
	for _, name := range cacheStatusHeaders {
		for _, value := range header[name] {
			value = strings.ToLower(value)
			if strings.Contains(value, "hit") || strings.Contains(value, "stale") || strings.Contains(value, "updating") {
				return true
			}
		}
	}
	return false
}

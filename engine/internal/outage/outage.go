// Package outage tells a host that is down from a page that is broken.
//
// The test is a probe: a GET of a URL that the host has answered in this run. If that
// fails too, the host is down. robots.txt alone would not do, since a front server often
// answers it while the application behind it is down.
//
// What probes have found is kept with the run, so it holds after a resume and on all nodes.
package outage

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/trawl/trawl/internal/lib/backoff"
)

const (
	// maxRefunds is how many outages give a page its retries back. It ends the case of a
	// page that brings its host down each time.
	maxRefunds = 3
	// maxLateness is how late a probe may be before the run counts as having stood still.
	maxLateness = time.Minute
)

// Store has the values that a run's nodes share.
type Store interface {
	Load(ctx context.Context, key string) ([]byte, error)
	Save(key string, value []byte)
}

// Target is what a probe asks for. Its fields are those of the page's request.
type Target struct {
	URL     string   `json:"url"`
	Secrets []string `json:"secrets,omitempty"`
	Worker  string   `json:"worker,omitempty"`
}

// record is the stored part of a Host. Events are counted rather than timed, since the
// nodes' clocks may differ.
type record struct {
	Target     Target `json:"target"`
	GoodProbes int    `json:"good_probes,omitempty"`
	Recoveries int    `json:"recoveries,omitempty"`

	// These are set while the host is down.
	Since        time.Time `json:"since,omitzero"`
	NextProbe    time.Time `json:"next_probe,omitzero"`
	FailedProbes int       `json:"failed_probes,omitempty"`
}

// Host is what is known about one host. It is for one goroutine at a time.
type Host struct {
	store  Store
	key    string
	loaded bool
	raw    []byte
	stored record

	latest     Target    // the best target that this process has seen
	lastPageAt time.Time // when it last asked for a page that the application then answered
}

// NewHost returns the host with a name and port. Call Load before anything else.
func NewHost(store Store, hostPort string) *Host {
	return &Host{store: store, key: "outage/" + hostPort}
}

// Load reads the stored state: once, or each time if other nodes may change it.
func (h *Host) Load(ctx context.Context, shared bool) error {
	if h.loaded && !shared {
		return nil
	}
	raw, err := h.store.Load(ctx, h.key)
	if err != nil {
		return err
	}
	h.loaded = true
	if !bytes.Equal(raw, h.raw) {
		h.raw, h.stored = raw, record{}
		_ = json.Unmarshal(raw, &h.stored) // damage only means that the host is not waited for
	}
	return nil
}

func (h *Host) save() {
	h.stored.Target = h.Target()
	h.raw, _ = json.Marshal(h.stored) // it has only text, numbers and times
	h.store.Save(h.key, h.raw)
}

// Answered notes that the host answered a request that began at a time. See [IsLivePage].
func (h *Host) Answered(target Target, began time.Time, livePage bool) {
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
func (h *Host) HasAnswered() bool { return h.Target().URL != "" }

// Target returns what to probe.
func (h *Host) Target() Target {
	if h.latest.URL != "" {
		return h.latest
	}
	return h.stored.Target
}

// Down reports whether the last probe failed.
func (h *Host) Down() bool { return !h.stored.Since.IsZero() }

// GoodProbes returns how many probes the host has answered.
func (h *Host) GoodProbes() int { return h.stored.GoodProbes }

// Deadline returns when a wait of limit for a host that is down ends.
func (h *Host) Deadline(limit time.Duration) time.Time { return h.stored.Since.Add(limit) }

// ProbeAnswered notes that the host is up.
func (h *Host) ProbeAnswered() {
	up := record{Target: h.stored.Target, GoodProbes: h.stored.GoodProbes + 1, Recoveries: h.stored.Recoveries}
	if h.Down() {
		up.Recoveries++
	}
	h.stored = up
	h.save()
}

// ProbeFailed notes that the host is down. It returns the time until the next probe, which
// is at least minWait, or false once the host has been waited for as long as limit.
func (h *Host) ProbeFailed(began time.Time, minWait, limit time.Duration) (wait time.Duration, again bool) {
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

// Failures is a page's latest attempts, if they failed as they would in an outage. It is
// stored with the page.
type Failures struct {
	Count   int       `json:"count,omitempty"`
	Last    time.Time `json:"last,omitzero"`
	Refunds int       `json:"refunds,omitempty"`
	// The host's counts: at the first of these failures, and at the last.
	Recoveries int `json:"recoveries,omitempty"`
	GoodProbes int `json:"good_probes,omitempty"`
}

// Failed adds an attempt to a page's failures.
func (h *Host) Failed(f *Failures) {
	if f.Count == 0 {
		f.Recoveries = h.stored.Recoveries
	}
	f.Count++
	f.Last, f.GoodProbes = time.Now(), h.stored.GoodProbes
}

// MayExplain reports whether an outage could be the cause of a page's failures: the host
// has not been seen up since the last one.
func (h *Host) MayExplain(f Failures) bool {
	return f.Count > 0 && f.GoodProbes == h.stored.GoodProbes && !h.lastPageAt.After(f.Last)
}

// Refund returns how many of a page's attempts were lost to an outage that has ended, and
// takes them off its failures.
func (h *Host) Refund(f *Failures) int {
	if f.Count == 0 || f.Recoveries == h.stored.Recoveries || f.Refunds >= maxRefunds {
		return 0
	}
	lost := f.Count
	*f = Failures{Refunds: f.Refunds + 1}
	return lost
}

package frontier

import (
	"context"
	"errors"
	"time"

	"github.com/trawl/trawl/internal/limits/hostdelay"
)

// ErrDrained reports that a run has no more work: nothing is leased or waiting
// for a retry, and no queued page fits within Policy.MaxPages.
var ErrDrained = errors.New("the queue is drained")

// Policy is the part of a run's limits that the store enforces.
//
// PerHost and Delay apply to all runs of the store together: while several have
// work on a host, the strictest of their limits applies.
type Policy struct {
	PerHost  int
	Delay    time.Duration
	MaxDepth int   // negative for no limit
	MaxPages int64 // zero for no limit
	// SlowStart keeps each host at one request at a time until its first
	// Feedback, which may bring a Crawl-delay.
	SlowStart bool

	// The rest matters only to a Shared store.

	// Lease is how long the leases and slots of a dead node last; DefaultLease if
	// zero. Those of a live node are renewed.
	Lease time.Duration
	// Retries is how many failed attempts a page may have. An expired lease counts
	// as one, so that a page that kills its node ends as failed. A store always allows
	// a few expiries, because the page is rarely their cause.
	Retries int
	// Joined opens the queue as an additional node. The owner's limits then apply.
	Joined bool
}

// Queue is a run that is open for crawling. Each page goes through Lease,
// Release and Commit, and a lease allows one request, to the lease's host. A
// redirect hop or a retry is a commit that queues the page again, so that it
// waits for its slot in the store and not in a fetcher.
type Queue interface {
	// Add queues start pages, at depth 0. Pages already seen are ignored.
	Add(ctx context.Context, entries []Entry) error
	// Lease waits until it can return between one and limit leases, or returns
	// ErrDrained. Hosts are served round-robin. Within a host, hops and retries
	// come first, then higher priorities, then the pages that were added first.
	Lease(ctx context.Context, limit int) ([]Lease, error)
	// AcquireSlot waits for a slot at a host, ahead of any lease. It is for a request
	// that is not a page, such as a login.
	AcquireSlot(ctx context.Context, host string) (Slot, error)
	// Reserver is for the further requests of a page that has a slot.
	hostdelay.Reserver
	// Release frees a slot as soon as its request is over. A Slot with no token
	// only passes on the feedback. Release does not block; if it cannot reach the
	// store, the slot expires.
	Release(slot Slot, feedback Feedback)
	// Commit stores each result atomically, and ends its lease. A result
	// whose lease is not current is ignored, so a commit can be repeated. The caller
	// may reuse each list of children afterwards.
	Commit(ctx context.Context, results []Result) error
	// Requeue queues the failed pages that match again, as if never tried, and returns
	// how many there were. match may be called concurrently, gets no Parent, and must
	// not call the store.
	Requeue(ctx context.Context, match func(Page) bool) (int64, error)
	// SkipRest gives every queued page an outcome, when a limit has ended the run. It
	// is skipped, unless more than the limit kept it from being read. Then it fails:
	//
	//   - with its own reason, if its last Result gave one, as for a retry;
	//   - with WaitOutage, if reason is MaxTime and that is the Why of its host's Pace or hold;
	//   - with reason, if another node has it leased and does not commit it in a moment.
	//
	// The caller holds no lease.
	SkipRest(ctx context.Context, reason string) error

	// Load returns a value that the run's workers share, such as a site's
	// cookies, or nil. It is cheap enough to call for every request.
	Load(ctx context.Context, key string) ([]byte, error)
	// Save sets a value for Load at once. It is durable by the time the next
	// Commit or Close returns.
	Save(key string, value []byte)
	// Update atomically replaces a value with the result of change, unless that
	// is nil. It may call change more than once.
	Update(ctx context.Context, key string, change func(old []byte) ([]byte, error)) error

	// Waits returns up to limit of the hosts that have pages ready but may not get a
	// request now, slowest first, and the number of all such hosts.
	Waits(ctx context.Context, limit int) ([]Wait, int, error)
	// Close returns the leases and slots that are held, without counting an attempt.
	// It may be called again.
	Close() error
}

// A Slot permits one request to a host, now.
type Slot struct {
	Host  string
	Token uint64
}

// Lease is a page to work on, with a slot at its host.
type Lease struct {
	Slot
	Key      Key
	URL      string
	Parent   string // the final URL of the first page that linked to it; empty if there is none or it is Aux
	Request  []byte
	Hop      []byte // from the last Result that queued the page again, or nil
	Priority int
	Depth    int
	Attempts int
	Aux      bool
}

// Feedback is what a request showed about its host.
type Feedback struct {
	// Unused says that no request was made, so the next one need not wait.
	Unused bool
	// PutBack returns the lease's page to its place in the queue, as if it had
	// not been leased. No Commit follows.
	PutBack bool
	// CutOff says that the host may still be working on the request. A Shared store
	// then keeps the slot occupied for a moment, because another node would take it at once.
	CutOff bool
	// Hold pauses all requests to the host for this long, in every run and across restarts.
	Hold    time.Duration
	HoldWhy string
	// Pace tightens the policy for this host until the next feedback.
	Pace Pace
	// Sent is when the request left, if that is known; see Late.
	Sent time.Time
}

// LateTolerance is the lateness that is ignored. Counting every small delay would slow a crawl.
const LateTolerance = 25 * time.Millisecond

// Late reports whether the request left well after its slot began, as it does on a
// new connection. The host's delay then counts from Sent, or the host would see the
// next request too soon.
func (f Feedback) Late(began time.Time) bool { return f.Sent.Sub(began) > LateTolerance }

// Pace is a host's own limits. The zero value adds nothing to the policy.
type Pace struct {
	Delay   time.Duration
	PerHost int
	Why     string
}

// Result is the result of working on a lease.
type Result struct {
	Key   Key
	Token uint64
	// State is an outcome, or PageQueued for a hop or a retry.
	State          PageState
	Reason, Detail string
	Status         int
	Final          string
	Attempts       int
	// Untried says that the page was skipped with no request ever made, which
	// gives back its share of Policy.MaxPages.
	Untried bool
	// Memo is the engine's data for later runs. It is stored with an outcome, until
	// the page is reopened; see Run.Memo.
	Memo []byte

	// With PageQueued: the host of the next request, the engine's record of the
	// page's progress, and the minimum time until its next lease.
	Host  string
	Hop   []byte
	After time.Duration

	// With PageDone. The store sets the children's depth. Under a depth limit it
	// keeps them, and offers them again if a shorter path to the page is found.
	Children []Entry
	Items    []Item
	Counters map[string]int64
	Rejected []Note // items that could not be emitted
}

// The reasons for a Wait that come from the policy.
const (
	WaitDelay   = "delay"
	WaitPerHost = "per-host limit"
)

// WaitOutage is the Why of a host that is failing. SkipRest acts on it.
const WaitOutage = "not answering"

// Wait is a host that is waiting for a rate limit or a backoff.
type Wait struct {
	Host string
	Why  string        // WaitDelay, WaitPerHost, or the Why of a hold or a pace
	Pace time.Duration // the time between requests, or what is left of a hold
}

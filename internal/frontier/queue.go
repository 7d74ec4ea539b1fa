package frontier

import (
	"context"
	"errors"
	"time"
)

// ErrDrained reports that a run has no more work: nothing is leased or waiting
// for a retry, and nothing is queued that Policy.MaxPages leaves room for.
var ErrDrained = errors.New("the queue is drained")

// Policy is the part of a run's limits that the store enforces.
//
// PerHost and Delay hold for all runs of the store together: while several have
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

	// Lease is how long the pages and turns of a node that has died stay its own;
	// DefaultLease if zero. A living node's are extended.
	Lease time.Duration
	// Retries is how many failed attempts a page may have. A lease that lapses is
	// one, so that a page that kills its node ends as failed; but a store allows a
	// few of those whatever the limit, since most are not the page's fault.
	Retries int
	// Joined opens the queue beside the owner's, whose limits then apply.
	Joined bool
}

// Queue is a run that is open for crawling. Each page goes through Lease,
// Release and Commit, and a lease allows one request, to the lease's host. A
// redirect hop or a retry is a commit that queues the page again, so that it
// waits for its turn in the store and not in a fetcher.
type Queue interface {
	// Add queues start pages, at depth 0. Those already seen are passed over.
	Add(ctx context.Context, entries []Entry) error
	// Lease waits until it can return between one and limit leases, or returns
	// ErrDrained. Hosts take turns. Within a host, pages under way come first,
	// then priority decides, then the order of adding.
	Lease(ctx context.Context, limit int) ([]Lease, error)
	// AcquireSlot waits for a turn at a host, ahead of any lease, for a request that
	// is no page: a login, say.
	AcquireSlot(ctx context.Context, host string) (Slot, error)
	// Release ends a turn as soon as its request is over. A Slot with no token
	// only passes on the feedback. Release does not block; if it cannot reach the
	// store, the turn lapses by itself.
	Release(turn Slot, feedback Feedback)
	// Commit stores each result whole or not at all, and ends its lease. A result
	// whose lease is not current is passed over, so a commit can be repeated.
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
	// Update keeps what change makes of a value, unless that is nil, and loses no
	// change that is made meanwhile. It may call change more than once.
	Update(ctx context.Context, key string, change func(old []byte) ([]byte, error)) error

	// Waits returns up to limit of the hosts that have pages ready but may not be
	// asked now, those with the longest pace first, and how many there are.
	Waits(ctx context.Context, limit int) ([]Wait, int, error)
	// Close gives back the leases and turns that are out, uncharged. It may be
	// called again.
	Close() error
}

// Slot is leave to make one request to a host, now.
type Slot struct {
	Host  string
	Token uint64
}

// Lease is a page to work on, with a turn at its host.
type Lease struct {
	Slot
	Key      Key
	URL      string
	Parent   string // where the first page to link to it ended; empty if that is none or Aux
	Request  []byte
	Hop      []byte // from the last Result that queued the page again, or nil
	Priority int
	Depth    int
	Attempts int
	Aux      bool
}

// Feedback is what a turn taught about its host.
type Feedback struct {
	// Unused says that no request was made, so the next one need not wait.
	Unused bool
	// PutBack returns the lease's page to its place in the queue, as if it had
	// not been leased. No Commit follows.
	PutBack bool
	// CutOff says that the host may still be at work on the request. A Shared store
	// then counts the turn for a moment more, since another node would take it at once.
	CutOff bool
	// Hold keeps every run away from the host for this long, even over a restart.
	Hold    time.Duration
	HoldWhy string
	// Pace tightens the policy for this host until the next feedback.
	Pace Pace
	// Sent is when the request left, if that is known; see Late.
	Sent time.Time
}

// LateTolerance is the lateness that is let pass. To count every little would slow a crawl.
const LateTolerance = 25 * time.Millisecond

// Late reports whether the request left well after its turn began, as it does on a
// new connection. The host's delay then counts from Sent, or the host would see the
// next request too soon.
func (f Feedback) Late(began time.Time) bool { return f.Sent.Sub(began) > LateTolerance }

// Pace is a host's own limits. The zero value adds nothing to the policy.
type Pace struct {
	Delay   time.Duration
	PerHost int
	Why     string
}

// Result is what came of a lease.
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
	// Memo is the engine's note to later runs. It is kept with an outcome, until
	// the page is reopened; see Run.Memo.
	Memo []byte

	// With PageQueued: the host of the next request, the engine's note of how far
	// the page has come, and the least time until its next lease.
	Host  string
	Hop   []byte
	After time.Duration

	// With PageDone. The store sets the children's depth. Under a depth limit it
	// keeps them, and offers them again if a shorter path to the page turns up.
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

// Wait is a host that politeness holds back.
type Wait struct {
	Host string
	Why  string        // WaitDelay, WaitPerHost, or the Why of a hold or a pace
	Pace time.Duration // the time between requests, or what is left of a hold
}

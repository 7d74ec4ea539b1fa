package frontier

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Key identifies a page or an item.
type Key [16]byte

// NewKey hashes parts into a key. The hash is cryptographic, so that no site
// can make one page collide with another.
func NewKey(parts ...string) Key {
	buf := make([]byte, 0, 256)
	for _, part := range parts {
		buf = append(binary.AppendUvarint(buf, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(buf)
	return Key(sum[:len(Key{})])
}

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// Compare orders keys by their bytes.
func (k Key) Compare(other Key) int { return bytes.Compare(k[:], other[:]) }

// PageState is the state of a page.
type PageState string

// The states of a page. The last four are outcomes.
const (
	PageQueued  PageState = "queued"
	PageActive  PageState = "active"
	PageDone    PageState = "done"
	PageMissing PageState = "missing"
	PageFailed  PageState = "failed"
	PageSkipped PageState = "skipped"
)

// PageStates returns every state, in the order in which they are shown.
func PageStates() []PageState {
	return []PageState{PageQueued, PageActive, PageDone, PageMissing, PageFailed, PageSkipped}
}

// The reasons for skipping that a store acts on.
const (
	// TooDeep is given by the store to a page beyond Policy.MaxDepth, and removed
	// if a shorter path is found.
	TooDeep = "too deep"
	// OutOfScope pages are recorded up to MaxOutOfScope. Beyond it they are only
	// counted, in Tally.Unlisted, and one may be counted more than once.
	OutOfScope = "out of scope"
)

// Empty is the reason of a page that is done, but from which nothing was extracted.
const Empty = "nothing extracted"

// Partial is the reason of a page that is done, but of which the fetcher left out a part.
const Partial = "partly read"

// MaxOutOfScope is how many out-of-scope pages of a run are recorded.
const MaxOutOfScope = 100_000

// Entry is a page to add.
type Entry struct {
	Key      Key
	Host     string // the unit of politeness
	URL      string
	Request  []byte // the engine's own
	Priority int
	Skip     string // if set, the page is recorded as skipped for this reason
	// Aux marks a page that only leads to others, such as a sitemap. Its children
	// have its own depth, it uses none of Policy.MaxPages, and it is tallied only
	// if it fails.
	Aux bool
	// Failure, if set, marks a child that stands for a part of its parent that failed. It is
	// recorded as failed, at the depth of its parent, which is not Aux. Run.Reopen queues it
	// even if Policy.MaxPages is used up.
	Failure *Failure
}

// Failure is why an Entry has failed.
type Failure struct{ Reason, Detail string }

// DepthAmong returns the entry's depth, given that of its parent's other children.
func (e *Entry) DepthAmong(siblings int) int {
	if e.Failure != nil {
		return siblings - 1
	}
	return siblings
}

// Page is the record of a page.
type Page struct {
	URL      string    `json:"url"`
	State    PageState `json:"state"`
	Depth    int       `json:"depth"`
	Parent   string    `json:"parent,omitempty"` // the first page to link to it
	Status   int       `json:"status,omitempty"`
	Final    string    `json:"final_url,omitempty"` // where redirects led, if anywhere
	Reason   string    `json:"reason,omitempty"`
	Detail   string    `json:"detail,omitempty"`
	Attempts int       `json:"failed_attempts,omitempty"`
}

// Item is an entry of the item log.
type Item struct {
	ID        Key
	Type, URL string
	FetchedAt time.Time // kept to the second
	Data      []byte
	// KeepFirst says that a different item may have the ID already: this one is then
	// left out, and is not a Collision. It is not stored.
	KeepFirst bool `json:"-"`
}

// PageError is a page that is not done, as an error.
type PageError struct{ Page Page }

func (e *PageError) Error() string {
	p := e.Page
	if p.State == PageMissing {
		p.Reason = fmt.Sprintf("HTTP %d", p.Status)
	}
	why := slices.DeleteFunc([]string{p.Reason, p.Detail}, func(s string) bool { return s == "" })
	return fmt.Sprintf("%s is %s (%s)", p.URL, p.State, strings.Join(why, ": "))
}

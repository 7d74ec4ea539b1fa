package credential

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/trawl/trawl/internal/web/weburl"
)

// Hosts is a set of hosts that a credential was given for, each with its scheme. The zero
// value is empty. Once it is filled, it may be read concurrently.
type Hosts struct {
	// A start list may have a million hosts, so they are kept as hashes.
	hashes map[uint64]struct{}
	last   string // the origin that was added last
}

// hash is cryptographic, so that nobody can register a name that passes for another.
func hash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.LittleEndian.Uint64(sum[:])
}

func (h *Hosts) insert(sum uint64) {
	if h.hashes == nil {
		h.hashes = map[uint64]struct{}{}
	}
	h.hashes[sum] = struct{}{}
}

func (h *Hosts) has(text string) bool {
	_, ok := h.hashes[hash(text)]
	return ok
}

// Add adds a URL's host.
func (h *Hosts) Add(u weburl.URL) {
	if u.Origin() == h.last {
		return
	}
	h.last = u.Origin()
	h.insert(hash(u.Scheme() + "://" + hostOf(u)))
	if u.Scheme() == "https" {
		h.insert(hash("https cookies " + cookieHost(u)))
	} else {
		h.insert(hash("http://*." + u.Site()))
	}
}

// Empty reports whether no host has been added.
func (h *Hosts) Empty() bool { return len(h.hashes) == 0 }

// Allows is [Allowed] for a credential that was given for all of the hosts.
func (h *Hosts) Allows(to weburl.URL) bool { return allowed(hostOf(to), to, h.has) }

// AllowsCookies reports whether the cookies that the user gave, or that were set over https,
// may be sent to a URL which their domain matches. A cookie names no scheme or port, so
// it counts as given for http if its site was, unless this host name was given for https.
func (h *Hosts) AllowsCookies(to weburl.URL) bool {
	if to.Scheme() == "https" {
		return true
	}
	return allowed("*."+to.Site(), to, h.has) && !h.has("https cookies "+cookieHost(to))
}

func cookieHost(u weburl.URL) string { return strings.TrimPrefix(u.Hostname(), "www.") }

// Encode returns the set as it is stored.
func (h *Hosts) Encode() []byte {
	stored := make([]byte, 0, 8*len(h.hashes))
	for sum := range h.hashes {
		stored = binary.LittleEndian.AppendUint64(stored, sum)
	}
	return stored
}

// DecodeHosts undoes [Hosts.Encode].
func DecodeHosts(stored []byte) *Hosts {
	h := &Hosts{}
	for ; len(stored) >= 8; stored = stored[8:] {
		h.insert(binary.LittleEndian.Uint64(stored))
	}
	return h
}

package plan

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/frontier"
)

// A linkCache holds twice linkSets links, each up to maxCachedLink bytes long. It starts again
// when it has maxLinkText bytes of URLs or maxLinkKinds kinds. So it takes under 3 MB.
const (
	linkSets      = 1 << 13
	maxCachedLink = 200
	maxLinkText   = 1 << 21
	maxLinkKinds  = 1 << 12
)

// linkCache has the entries of plain requests for canonical URLs. A lookup mostly waits for
// memory, so a set is one line of the processor's cache, and the URLs lie side by side.
type linkCache struct {
	seed  maphash.Seed
	sets  *[linkSets]linkSet
	text  strings.Builder
	kinds []linkKind
	// loaded takes what prefetch reads, so that the compiler keeps those reads.
	loaded byte
}

// A linkSet has the newer link first.
type linkSet [2]cachedLink

type cachedLink struct {
	hash   uint64
	key    frontier.Key
	offset uint32 // in text
	length uint16
	kind   uint16
}

// linkKind is what many links have in common.
type linkKind struct{ parser, host, skip string }

func newLinkCache() *linkCache {
	return &linkCache{seed: maphash.MakeSeed(), sets: new([linkSets]linkSet)}
}

// usedHash is set in every hash, since zero is that of an empty place.
const usedHash = 1 << 63

func (c *linkCache) hash(url string) uint64 { return maphash.String(c.seed, url) | usedHash }

func (c *linkCache) hashBytes(url []byte) uint64 { return maphash.Bytes(c.seed, url) | usedHash }

// find returns the link that has a hash, or nil.
func (c *linkCache) find(hash uint64) *cachedLink {
	set := &c.sets[hash%linkSets]
	for i := range set {
		if set[i].hash == hash {
			return &set[i]
		}
	}
	return nil
}

// linkBatch is how many links share a prefetch.
const linkBatch = 32

// prefetch reads the memory that get will need. In these short loops the processor waits for
// all of it at once.
func (c *linkCache) prefetch(hashes []uint64) {
	var loaded byte
	for _, hash := range hashes {
		loaded += byte(c.sets[hash%linkSets][0].hash)
	}
	text := c.text.String()
	for _, hash := range hashes {
		if link := c.find(hash); link != nil {
			loaded += text[link.offset] + text[link.offset+uint32(link.length)-1]
		}
	}
	c.loaded = loaded
}

// get returns the link for a URL and a parser, or nil.
func (c *linkCache) get(hash uint64, url, parser string) *cachedLink {
	link := c.find(hash)
	if link == nil || c.url(link) != url || c.kinds[link.kind].parser != parser {
		return nil
	}
	return link
}

// has is get for a URL that is not a string.
func (c *linkCache) has(hash uint64, url []byte, parser string) bool {
	link := c.find(hash)
	return link != nil && c.url(link) == string(url) && c.kinds[link.kind].parser == parser
}

func (c *linkCache) url(link *cachedLink) string { return c.text.String()[link.offset:][:link.length] }

func (c *linkCache) entry(link *cachedLink, request []byte, priority int) frontier.Entry {
	kind := &c.kinds[link.kind]
	return frontier.Entry{Key: link.key, URL: c.url(link), Host: kind.host, Skip: kind.skip, Request: request, Priority: priority}
}

func (c *linkCache) clear() {
	clear(c.sets[:])
	c.text.Reset()
	c.kinds = c.kinds[:0]
}

// put adds an entry, and gives it the cache's copy of its URL, which may have been part of
// something large.
func (c *linkCache) put(hash uint64, parser string, entry *frontier.Entry) {
	if len(entry.URL) > maxCachedLink {
		return
	}
	if c.text.Len()+len(entry.URL) > maxLinkText || len(c.kinds) == maxLinkKinds {
		c.clear()
	}
	offset := c.text.Len()
	c.text.Grow(maxLinkText - offset) // at once, or entries would keep its old copies
	c.text.WriteString(entry.URL)
	entry.URL = c.text.String()[offset:]
	kind := c.kindOf(linkKind{parser, entry.Host, entry.Skip})
	set := &c.sets[hash%linkSets]
	set[1] = set[0]
	set[0] = cachedLink{hash: hash, key: entry.Key, offset: uint32(offset), length: uint16(len(entry.URL)), kind: uint16(kind)}
}

// kindOf returns the place of a kind, which it adds unless it is one of the latest.
func (c *linkCache) kindOf(kind linkKind) int {
	latest := max(0, len(c.kinds)-16)
	if i := slices.Index(c.kinds[latest:], kind); i >= 0 {
		return latest + i
	}
	c.kinds = append(c.kinds, kind)
	return len(c.kinds) - 1
}

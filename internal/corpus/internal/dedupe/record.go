package dedupe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/corpus/internal/similar"
	"github.com/trawl/trawl/internal/frontier"
)

// Kind is how a copy was recognized.
type Kind string

// The kinds of copy.
const (
	Canonical Kind = "canonical" // its page names the other as canonical
	Exact     Kind = "exact"
	Near      Kind = "near"
	List      Kind = "list" // it repeats the pages that it links to
)

// verdict says what an item is a copy of. It is zero for an item that is kept.
type verdict struct {
	Kind Kind   `json:"kind,omitempty"`
	Of   []byte `json:"of,omitempty"` // an ID
	// OfVersion is the version that an exact or near copy was compared with.
	OfVersion []byte `json:"of_version,omitempty"`
	// Confirmed says that the texts agreed with a canonical link.
	Confirmed bool `json:"confirmed,omitempty"`
}

// record is what the index knows of an item.
type record struct {
	id        frontier.Key
	Type      string `json:"type"`
	URL       string `json:"url"`
	Canonical string `json:"canonical,omitempty"`
	Version   []byte `json:"version"` // a hash of the data, URL and Canonical
	Bands     []byte `json:"bands,omitempty"`
	ListLike  bool   `json:"list_like,omitempty"`
	// Opening is set for an item that a list may repeat without a link.
	Opening []byte `json:"opening,omitempty"`
	// Indexed says that the item is kept, and is in the buckets of its bands.
	Indexed bool `json:"indexed,omitempty"`
	verdict
}

// The keys of the index's rows, which all start with "d".
const (
	copyCountKey = "dn"
	typesKey     = "dt"
	queueKey     = "dq"
)

func recordKey(id frontier.Key) string { return "dr" + string(id[:]) }

// copiesKey has the list of the items that are, or were, near copies of an item.
func copiesKey(id frontier.Key) string { return "dc" + string(id[:]) }

// maxListed is how many item types are listed, and how many items of each for a page.
const maxListed = 100

// itemsKey has the set of a page's items of a type.
func itemsKey(url, itemType string) string { return hashedKey("di", url, itemType) }

// openingKey has the set of the items with an opening.
func openingKey(opening []byte) string { return "do" + string(opening) }

// canonicalKey has the URL that a page names as canonical.
func canonicalKey(url string) string { return hashedKey("dk", url) }

// claimsKey has the list of the items that name, or named, a page as canonical.
func claimsKey(url string) string { return hashedKey("dl", location(url)) }

// claimCountKey has how many of them do so now.
func claimCountKey(url string) string { return hashedKey("dm", location(url)) }

func hashedKey(prefix string, parts ...string) string {
	key := frontier.NewKey(parts...)
	return prefix + string(key[:])
}

// location is a URL without its scheme and fragment. Many sites that have moved to https
// still name http in their links.
func location(url string) string {
	url, _, _ = strings.Cut(url, "#")
	return strings.TrimPrefix(strings.TrimPrefix(url, "http://"), "https://")
}

func (r *record) bucketKeys() (keys []string) {
	for band := range slices.Chunk(r.Bands, similar.BandSize) {
		keys = append(keys, "db"+string(band))
	}
	return keys
}

// namesOther reports whether the item's page names another as canonical.
func (r *record) namesOther() bool {
	return r.Canonical != "" && location(r.Canonical) != location(r.URL)
}

// compareRank orders items by their claim to be kept, the best first: a page that names itself
// as canonical, then one that names none, then one that names another; and then the shorter URL.
func compareRank(a, b *record) int {
	class := func(r *record) int {
		switch {
		case r.Canonical == r.URL:
			return 0
		case r.Canonical == "":
			return 2
		case r.namesOther():
			return 3
		}
		return 1 // only the scheme differs
	}
	return cmp.Or(cmp.Compare(class(a), class(b)), cmp.Compare(len(a.URL), len(b.URL)), cmp.Compare(a.URL, b.URL), a.id.Compare(b.id))
}

// loadRecord returns nil for an item that is not in the index.
func loadRecord(tx *kv.Tx, id frontier.Key) *record {
	r, found := kv.Load[record](tx, recordKey(id))
	if !found {
		return nil
	}
	r.id = id
	return &r
}

func loadRecords(tx *kv.Tx, ids []frontier.Key) (records []*record) {
	tx.Prefetch(kv.Keys(ids, recordKey))
	for _, id := range ids {
		if r := loadRecord(tx, id); r != nil {
			records = append(records, r)
		}
	}
	return records
}

func (r *record) save(tx *kv.Tx) { kv.Store(tx, recordKey(r.id), r) }

// addTo changes a counter, and returns its new value.
func addTo(tx *kv.Tx, key string, n int) int {
	count, _ := kv.Load[int](tx, key)
	kv.Store(tx, key, count+n)
	return count + n
}

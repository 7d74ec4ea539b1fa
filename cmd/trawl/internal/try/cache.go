package try

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/lib/cache"
)

const (
	folderTTL = 24 * time.Hour
	// memoryTTL is short, since a server's clients cannot see its cache.
	memoryTTL     = 10 * time.Minute
	memorySize    = 64 << 20
	entryOverhead = 1000
)

// Cache keeps responses, so that a trial after an edit makes no request.
type Cache interface {
	// Load returns a response of the caller's own, or nil.
	Load(key string) *trawl.Response
	Save(key string, page *trawl.Response) error
	Remove(key string)
}

// cachedResponse is a response that a trial keeps.
type cachedResponse struct {
	URL       string
	Status    int
	Header    http.Header
	Body      []byte
	Charset   string
	FetchedAt time.Time
	Partial   string
	Private   bool
}

func newCachedResponse(r *trawl.Response) *cachedResponse {
	return &cachedResponse{r.URL, r.Status, r.Header, bytes.Clone(r.Body), r.Charset, cmp.Or(r.FetchedAt, time.Now()), r.Partial, r.Private}
}

// unlessOlder returns nil if the response has expired.
func (t *cachedResponse) unlessOlder(ttl time.Duration) *trawl.Response {
	if time.Since(t.FetchedAt) >= ttl {
		return nil
	}
	return t.response()
}

func (t *cachedResponse) response() *trawl.Response {
	return &trawl.Response{URL: t.URL, Status: t.Status, Header: t.Header, Body: t.Body, Charset: t.Charset, FetchedAt: t.FetchedAt, Partial: t.Partial, Private: t.Private}
}

// Folder is a Cache in the folder at this path. It keeps a response for a day.
type Folder string

func (f Folder) path(key string) string { return filepath.Join(string(f), key+".json") }

// Load implements Cache.
func (f Folder) Load(key string) *trawl.Response {
	var page cachedResponse
	saved, err := os.ReadFile(f.path(key))
	if err != nil || json.Unmarshal(saved, &page) != nil {
		return nil
	}
	return page.unlessOlder(folderTTL)
}

// Remove implements Cache.
func (f Folder) Remove(key string) {
	_ = os.Remove(f.path(key)) // there may be none
}

// Save writes a private file, because the response may be from behind a login. It removes
// expired responses.
func (f Folder) Save(key string, page *trawl.Response) error {
	dir := string(f)
	entries, _ := os.ReadDir(dir) // it may not be there yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > folderTTL {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	saved, err := json.Marshal(newCachedResponse(page))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(f.path(key), saved, 0o600)
}

// NewMemoryCache returns a Cache of 64 MiB that keeps a response for ten minutes.
func NewMemoryCache() Cache { return &memoryCache{pages: cache.New[cachedResponse](memorySize)} }

type memoryCache struct {
	mu    sync.Mutex
	pages *cache.Map[cachedResponse]
}

func (m *memoryCache) Load(key string) *trawl.Response {
	m.mu.Lock()
	defer m.mu.Unlock()
	page, _ := m.pages.Get(key) // an absent one has expired
	return page.unlessOlder(memoryTTL)
}

func (m *memoryCache) Remove(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pages.Put(key, cachedResponse{}, entryOverhead) // it has expired
}

func (m *memoryCache) Save(key string, page *trawl.Response) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pages.Put(key, *newCachedResponse(page), entryOverhead+len(page.Body))
	return nil
}

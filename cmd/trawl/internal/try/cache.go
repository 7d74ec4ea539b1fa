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
	memoryTTL  = 10 * time.Minute
	memorySize = 64 << 20
)

// Cache keeps responses, so that a trial after an edit makes no request.
type Cache interface {
	load(key string) (page cachedResponse, ok bool)
	save(key string, page cachedResponse) error
	remove(key string)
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

func (t *cachedResponse) response() *trawl.Response {
	return &trawl.Response{URL: t.URL, Status: t.Status, Header: t.Header, Body: t.Body, Charset: t.Charset, FetchedAt: t.FetchedAt, Partial: t.Partial, Private: t.Private}
}

// Folder is a Cache in the folder at this path. It keeps a response for a day.
type Folder string

func (f Folder) path(key string) string { return filepath.Join(string(f), key+".json") }

func (f Folder) load(key string) (page cachedResponse, ok bool) {
	saved, err := os.ReadFile(f.path(key))
	if err == nil {
		err = json.Unmarshal(saved, &page)
	}
	return page, err == nil && time.Since(page.FetchedAt) < folderTTL
}

func (f Folder) remove(key string) {
	_ = os.Remove(f.path(key)) // there may be none
}

// save writes a private file, because the response may be from behind a login. It removes
// expired responses.
func (f Folder) save(key string, page cachedResponse) error {
	dir := string(f)
	entries, _ := os.ReadDir(dir) // it may not be there yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > folderTTL {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	saved, err := json.Marshal(page)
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

func (m *memoryCache) load(key string) (cachedResponse, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	page, ok := m.pages.Get(key)
	return page, ok && time.Since(page.FetchedAt) < memoryTTL
}

func (m *memoryCache) remove(key string) {
	_ = m.save(key, cachedResponse{}) // it cannot fail, and this one has expired
}

func (m *memoryCache) save(key string, page cachedResponse) error {
	const overhead = 1000
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pages.Put(key, page, overhead+len(page.Body))
	return nil
}

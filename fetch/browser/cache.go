package browser

import (
	"bytes"
	"net/http"
	"regexp"
	"sync"

	"github.com/trawl/trawl"
)

// cacheSize is the bytes that a tab keeps.
const cacheSize = 16 << 20

// cache keeps scripts and styles for the life of a tab, so that a site does not
// serve them again for every page. The browser's own sees no intercepted request.
type cache struct {
	mu    sync.Mutex
	kept  map[string]*trawl.Response
	bytes int
}

var (
	mustAsk = regexp.MustCompile(`(?i)no-store|no-cache|private|max-age=0\b`)
	mayKeep = regexp.MustCompile(`(?i)max-age=\d{3}|immutable`)
)

func (c *cache) get(url string) *trawl.Response {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.kept[url]
}

func (c *cache) put(url string, resp *trawl.Response) {
	control := resp.Header.Get("Cache-Control")
	lasting := mayKeep.MatchString(control) || control == "" && resp.Header.Get("Last-Modified") != ""
	if resp.Status != http.StatusOK || !lasting || mustAsk.MatchString(control) || resp.Header.Get("Set-Cookie") != "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if size := len(url) + len(resp.Body) + 1<<10; c.bytes+size <= cacheSize {
		if c.kept == nil {
			c.kept = map[string]*trawl.Response{}
		}
		// The engine reuses the body's memory.
		c.kept[url] = &trawl.Response{Status: resp.Status, Header: resp.Header.Clone(), Body: bytes.Clone(resp.Body), Private: resp.Private}
		c.bytes += size
	}
}

// Package testsite serves sites for tests to crawl, on loopback, and logs what
// they were asked, so that a test can judge a crawler by the site's own account.
package testsite

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Site is a running server.
type Site struct {
	*httptest.Server

	mu       sync.Mutex
	hits     []Hit
	inFlight int
}

// Hit is a request that a site got.
type Hit struct {
	Method, Target string // Target is the path and query as sent
	Header         http.Header
	At             time.Time
	InFlight       int // requests being answered when it came, itself included
}

// Serve starts a site that lives as long as the test.
func Serve(t testing.TB, handler http.Handler) *Site {
	s := &Site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.inFlight++
		s.hits = append(s.hits, Hit{r.Method, r.RequestURI, r.Header.Clone(), time.Now(), s.inFlight})
		s.mu.Unlock()
		defer func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.inFlight--
		}()
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { s.CloseClientConnections(); s.Close() })
	return s
}

// Hits returns the requests so far, in order.
func (s *Site) Hits() []Hit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.hits)
}

// Targets returns what was asked for so far, in order, but for robots.txt.
func (s *Site) Targets() (targets []string) {
	for _, hit := range s.Hits() {
		if hit.Target != "/robots.txt" {
			targets = append(targets, hit.Target)
		}
	}
	return targets
}

// Count returns how often a target was asked for.
func (s *Site) Count(target string) int {
	return len(slices.DeleteFunc(s.Hits(), func(hit Hit) bool { return hit.Target != target }))
}

// Routes answers each path with its handler, and any other with 404. Unlike a
// ServeMux, it never cleans a path or redirects.
type Routes map[string]http.HandlerFunc

func (routes Routes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if handler := routes[r.URL.Path]; handler != nil {
		handler(w, r)
	} else {
		http.NotFound(w, r)
	}
}

// Body answers 200 with a body of a type.
func Body(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
	}
}

// Page answers with HTML that has a title and links.
func Page(title string, links ...string) http.HandlerFunc {
	var page strings.Builder
	fmt.Fprintf(&page, "<!doctype html><title>%s</title>", html.EscapeString(title))
	for _, link := range links {
		fmt.Fprintf(&page, `<a href="%s">link</a>`, html.EscapeString(link))
	}
	return Body("text/html; charset=utf-8", page.String())
}

// Status answers with a status and headers, given as name, value, name, value.
func Status(status int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Add(pair[0], pair[1])
		}
		w.WriteHeader(status)
	}
}

// Raw writes an answer byte for byte, from its status line on, and hangs up.
func Raw(answer string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, answer)
		}
	}
}

// Redirect answers 302.
func Redirect(to string) http.HandlerFunc { return Status(http.StatusFound, "Location", to) }

// Tree is a site of n pages, /0 to /n-1, each with its number for a title and
// linked once, from its parent. Crawl it from /0.
func Tree(n int) http.HandlerFunc {
	const fanOut = 5
	return func(w http.ResponseWriter, r *http.Request) {
		page, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil || page < 0 || page >= n {
			http.NotFound(w, r)
			return
		}
		var links []string
		for child := page*fanOut + 1; child <= page*fanOut+fanOut && child < n; child++ {
			links = append(links, "/"+strconv.Itoa(child))
		}
		Page(strconv.Itoa(page), links...)(w, r)
	}
}

// Eventually waits for a condition, and fails the test if it takes minutes.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

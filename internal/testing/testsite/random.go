package testsite

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Random is a site made from a seed: a graph of pages, redirects, dead ends and
// forbidden paths, of which some fail once or twice before they answer. Crawl it from /0.
type Random struct {
	nodes []node

	mu     sync.Mutex
	faults map[string][]fault // by path: what is still to go wrong
	broken []string           // rules that the crawler broke
}

type kind int

const (
	page kind = iota
	noFollow
	redirect // to its first link
	missing
	denied
	disallowed
)

type node struct {
	kind  kind
	links []int
}

type fault int

const (
	reset fault = iota
	cut
	slow
	status500
	status502
	status503
	status429
	kindsOfFault
)

// NewRandom makes a site of n URLs, one in faulty of which fails up to most times.
func NewRandom(seed uint64, n, faulty, most int) *Random {
	rng := rand.New(rand.NewPCG(seed, 0))
	s := &Random{nodes: make([]node, n), faults: map[string][]fault{}}
	kinds := append(make([]kind, 14), noFollow, redirect, redirect, redirect, missing, denied, disallowed)
	paths := []string{"/robots.txt"}
	for i := range s.nodes {
		links := 1 + rng.IntN(5)
		if i == 0 {
			links = 8
		} else {
			s.nodes[i].kind = kinds[rng.IntN(len(kinds))]
		}
		for range links {
			s.nodes[i].links = append(s.nodes[i].links, rng.IntN(n))
		}
		paths = append(paths, "/"+strconv.Itoa(i))
	}
	for _, path := range paths {
		if rng.IntN(faulty) == 0 {
			for range 1 + rng.IntN(most) {
				s.faults[path] = append(s.faults[path], fault(rng.IntN(int(kindsOfFault))))
			}
		}
	}
	return s
}

// Outcome is what a crawl of a site comes to.
type Outcome struct {
	Titles                []string // sorted; each page's is its number
	Done, Missing, Failed int64
}

// Predict walks the graph breadth first, to a depth or, if that is negative, to its end.
func (s *Random) Predict(depth int) (o Outcome) {
	distance := map[int]int{0: 0}
	for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		for range s.nodes { // what still redirects after so many hops is a loop
			if s.nodes[at].kind == redirect {
				at = s.nodes[at].links[0]
			}
		}
		switch s.nodes[at].kind {
		case page, noFollow:
			o.Done, o.Titles = o.Done+1, append(o.Titles, strconv.Itoa(at))
		case missing:
			o.Missing++
		case denied, redirect:
			o.Failed++
		}
		for _, to := range s.nodes[at].links {
			if _, seen := distance[to]; !seen && s.nodes[at].kind == page && distance[queue[0]] != depth {
				distance[to], queue = distance[queue[0]]+1, append(queue, to)
			}
		}
	}
	o.Titles = slices.Compact(slices.Sorted(slices.Values(o.Titles)))
	return o
}

// Trespasses returns the requests that robots.txt forbade, or that no link called for.
func (s *Random) Trespasses() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.broken)
}

// ServeHTTP panics with [http.ErrAbortHandler] to cut a connection.
func (s *Random) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.misbehave(w, r) {
		return
	}
	if r.URL.Path == "/robots.txt" {
		fmt.Fprintln(w, "User-agent: *")
		for i, n := range s.nodes {
			if n.kind == disallowed {
				fmt.Fprintf(w, "Disallow: /%d$\n", i)
			}
		}
		return
	}
	i, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
	if err != nil || i >= len(s.nodes) || s.nodes[i].kind == disallowed {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.broken = append(s.broken, r.URL.Path)
		return
	}
	var links []string
	for place, to := range s.nodes[i].links {
		links = append(links, fmt.Sprintf([]string{"/%d", "%d#part", "/x/../%d", "//" + r.Host + "/%d"}[(i+place)%4], to))
	}
	switch s.nodes[i].kind {
	case redirect:
		Redirect(links[0])(w, r)
	case missing:
		w.WriteHeader(http.StatusNotFound)
	case denied:
		w.WriteHeader(http.StatusForbidden)
	case noFollow:
		w.Header().Set("X-Robots-Tag", "nofollow")
		fallthrough
	default:
		Page(strconv.Itoa(i), links...)(w, r)
	}
}

// misbehave spends the path's next fault, and reports whether that was the answer.
func (s *Random) misbehave(w http.ResponseWriter, r *http.Request) bool {
	s.mu.Lock()
	faults := s.faults[r.URL.Path]
	s.faults[r.URL.Path] = faults[min(1, len(faults)):]
	s.mu.Unlock()
	if len(faults) == 0 {
		return false
	}
	switch control := http.NewResponseController(w); faults[0] {
	case reset:
		if conn, _, err := control.Hijack(); err == nil {
			_, _ = conn.(*net.TCPConn).SetLinger(0), conn.Close()
		}
		panic(http.ErrAbortHandler)
	case cut:
		w.Header().Set("Content-Length", "500")
		fmt.Fprint(w, "<title>cut</title><a href=/cut>")
		_ = control.Flush()
		panic(http.ErrAbortHandler)
	case slow:
		time.Sleep(300 * time.Millisecond)
		return false
	default:
		w.WriteHeader(map[fault]int{status500: 500, status502: 502, status503: 503, status429: 429}[faults[0]])
		return true
	}
}

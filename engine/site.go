package engine

import (
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/outage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/internal/web/robots"
	"github.com/trawl/trawl/internal/web/weburl"
)

// siteMemory bounds what is remembered of sites. One that is forgotten has its
// robots.txt read again from the store.
const siteMemory = 64 << 20

// site is what this process has learnt about an origin.
type site struct {
	sending
	freezes      freezes
	origin, host string

	mu sync.Mutex
	pacer
	outage *outage.Host // set by loadSite
	// behindCache says that a cache has answered a probe.
	behindCache bool
	// probeRobots says that a page has answered its probe, and robots.txt is next.
	probeRobots bool

	rules      *robots.Rules // nil until robots.txt has been read
	rulesUntil time.Time

	// A check is a request for robots.txt, for its rules or as a sign of life.
	checking     bool
	failedChecks int
	worker       string // the label that the last check asked for
	// trusted says that a trusted request is for the site, so its checks and probes are trusted too.
	trusted bool
	// While a site is given up, its pages fail with no request.
	givenUp      *trawl.Error
	givenUpUntil time.Time
	givenUpAfter int // good probes; one more, by any node, ends it
}

// clearTrouble notes that the site has answered a probe. The caller holds s.mu.
func (s *site) clearTrouble(delay time.Duration) {
	s.failedChecks, s.givenUp, s.shutOut = 0, nil, 0
	s.probeRobots = false
	s.suspect = true // whatever the reason for the probe was
	s.provedAlive(delay)
}

// trust notes that a trusted request is for the site. A check that was refused for the
// site's private address is then made again. The caller holds s.mu.
func (s *site) trust() {
	if s.trusted || s.checking {
		return
	}
	s.trusted = true
	if s.givenUp != nil && s.givenUp.Reason == trawl.ReasonPrivateAddress {
		s.givenUp = nil
	}
}

// pace adds to the pacer's that robots.txt is failing. The caller holds s.mu.
func (s *site) pace() frontier.Pace {
	pace := s.pacer.pace()
	if s.failedChecks > 0 {
		pace.PerHost, pace.Why = 1, whyOutage
	}
	return pace
}

type sites struct {
	mu       sync.Mutex
	byOrigin *cache.Map[*site]
	down     hostSet // those that this process has found down
}

func newSites() *sites { return &sites{byOrigin: cache.New[*site](siteMemory)} }

const siteWeight = 1000

func (all *sites) get(u weburl.URL) *site {
	all.mu.Lock()
	defer all.mu.Unlock()
	s, ok := all.byOrigin.Get(u.Origin())
	if !ok {
		s = &site{origin: u.Origin(), host: u.HostPort()}
		all.byOrigin.Put(s.origin, s, siteWeight)
	}
	return s
}

// reweigh accounts for the rules of a robots.txt of a size.
func (all *sites) reweigh(s *site, size int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byOrigin.Put(s.origin, s, siteWeight+3*size)
}

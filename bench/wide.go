//go:build unix

package main

import (
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	"github.com/trawl/trawl/bench/internal/rig"
)

const (
	wideHosts   = 1000
	wideLatency = 100 * time.Millisecond
	// trawl's default limits.
	wideDelay   = 250 * time.Millisecond
	widePerHost = 2
	// wideConcurrency is out of the way: the limits allow 400 requests in flight.
	wideConcurrency = 1000
	// wideSlack is how much later than another a request may be noticed by the site,
	// which shares the machine with the crawler.
	wideSlack = 100 * time.Millisecond
	// wideLimit is when the other crawlers stop. trawl must get every page.
	wideLimit = 20 * time.Second
)

// slowHost answers after the latency, and keeps a log.
type slowHost struct {
	tree

	mu       sync.Mutex
	arrivals []time.Time
	inFlight int
	most     int
}

func (h *slowHost) page(path string) []byte {
	h.mu.Lock()
	h.arrivals = append(h.arrivals, time.Now())
	h.inFlight++
	h.most = max(h.most, h.inFlight)
	h.mu.Unlock()
	time.Sleep(wideLatency)
	h.mu.Lock()
	h.inFlight--
	h.mu.Unlock()
	return h.tree.page(path)
}

// conduct is what the hosts' logs say of a crawl.
type conduct struct {
	requests int
	rate     float64 // requests a second, from the first to the last
	// share compares that with each host being asked once every delay, from the
	// first moment on.
	share float64
	most  int // in flight at one host
	// early is the most by which a request came sooner than the delay allows, counted
	// from any earlier one to its host.
	early time.Duration
}

func judge(hosts []*slowHost) (c conduct) {
	var firsts, lasts []time.Time
	for _, h := range hosts {
		h.mu.Lock()
		var due time.Time
		for _, came := range h.arrivals {
			if came.After(due) {
				due = came
			}
			c.early, due = max(c.early, due.Sub(came)), due.Add(wideDelay)
		}
		if n := len(h.arrivals); n > 0 {
			firsts, lasts = append(firsts, h.arrivals[0]), append(lasts, h.arrivals[n-1])
			c.requests += n
		}
		c.most = max(c.most, h.most)
		h.mu.Unlock()
	}
	if c.requests == 0 {
		return c
	}
	span := slices.MaxFunc(lasts, time.Time.Compare).Sub(slices.MinFunc(firsts, time.Time.Compare)) + wideDelay
	c.rate = float64(c.requests) / span.Seconds()
	c.share = c.rate / (float64(len(hosts)) / wideDelay.Seconds())
	return c
}

func (b *bench) wide() error {
	if !b.wants("wide") {
		return nil
	}
	log.Print("wide")
	t := newTable("Crawler", "Requests a second:", "Of the allowed rate:", "Most at once to a host:", "Earliest request:", "CPU a request:", "Peak memory:")
	for _, c := range b.able(job{part: "wide", kind: "wide"}) {
		usage, did, err := b.crawlWide(c)
		if err != nil {
			return err
		}
		t.row(c.name, grouped(did.rate), percent(did.share), fmt.Sprint(did.most), fmt.Sprintf("%d ms early", did.early.Milliseconds()),
			microseconds(usage.CPU/time.Duration(did.requests)), megabytes(usage.PeakBytes))
		if c == b.contestants[0] && (did.most > widePerHost || did.early > wideSlack) {
			return fmt.Errorf("trawl overstepped the limits:\n%s", t)
		}
	}
	return b.report("wide", t, true)
}

func (b *bench) crawlWide(c *contestant) (rig.Usage, conduct, error) {
	var hosts []*slowHost
	var sites, starts []string
	for range wideHosts {
		h := &slowHost{tree: tree{b.widePages}}
		url, stop, err := serve(h)
		if err != nil {
			return rig.Usage{}, conduct{}, err
		}
		defer stop()
		hosts, sites = append(hosts, h), append(sites, url)
		starts = append(starts, url+"/index.html")
	}
	list, err := b.writeList(starts)
	if err != nil {
		return rig.Usage{}, conduct{}, err
	}
	var did conduct
	usage, err := b.crawl(c, job{kind: "wide", urls: list}, func(path string) error {
		did = judge(hosts)
		least := wideHosts * b.widePages
		if c != b.contestants[0] { // it stops at the time limit, with many pages in progress
			least = 1
		}
		return tree{b.widePages}.check(path, least, sites...)
	})
	return usage, did, err
}

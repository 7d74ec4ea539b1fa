//go:build unix

package main

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/trawl/trawl/bench/internal/rig"
)

const (
	shopPages  = 10_000
	menuLinks  = 40 // the same on every page
	otherLinks = 30 // to pages anywhere on the site
	// changeEvery is the number of nights between two changes of a page.
	changeEvery = 20
	// nights is one more than it takes for the store to remove a run.
	nights = 5
)

// shop is a site whose URLs have 60 to 90 characters, mostly words.
type shop struct {
	*httptest.Server
	words  []string
	paths  []string
	byPath map[string]int
	night  atomic.Int64
}

func newShop() (*shop, error) {
	words, err := englishWords()
	if err != nil {
		return nil, err
	}
	s := &shop{words: words, byPath: map[string]int{}}
	s.Server = httptest.NewServer(s)
	random := rand.New(rand.NewPCG(0, 0))
	for page := range shopPages {
		start, end := "/"+words[page%menuLinks]+"/", fmt.Sprintf("-%d.html", 100_000+random.IntN(900_000))
		length := 60 + random.IntN(31) - len(s.URL+start+end)
		path := start + s.phrase(random, "-", length) + end
		s.paths = append(s.paths, path)
		s.byPath[path] = page
	}
	return s, nil
}

// englishWords returns the words in the descriptions of the JDK's classes, with their repeats.
func englishWords() (words []string, err error) {
	page, err := os.ReadFile(filepath.Join(rig.JDKSite, "allclasses-index.html"))
	word := regexp.MustCompile(`\b[a-z]{4,}\b`)
	for _, description := range regexp.MustCompile(`class="block">([^<]+)`).FindAllSubmatch(page, -1) {
		words = append(words, word.FindAllString(string(description[1]), -1)...)
	}
	return words, err
}

func (s *shop) phrase(random *rand.Rand, separator string, length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(s.words[random.IntN(len(s.words))] + separator)
	}
	return text.String()[:length]
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page, ok := s.byPath[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	version := (int(s.night.Load()) + page) / changeEvery
	random := rand.New(rand.NewPCG(uint64(page), uint64(version)))
	etag := fmt.Sprintf(`"%016x"`, random.Uint64())
	w.Header().Set("Etag", etag)
	if r.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	fmt.Fprintf(w, "<!doctype html><title>%s</title>", s.phrase(random, " ", 50))
	for i := range menuLinks + otherLinks {
		target := i
		if i == menuLinks { // so that every page is reached
			target = (page + 1) % shopPages
		} else if i > menuLinks {
			target = random.IntN(shopPages)
		}
		fmt.Fprintf(w, `<a href="%s">link</a>`, s.paths[target])
	}
}

// nightly measures what a job that runs every night with --incremental keeps in Redis.
func (b *bench) nightly() error {
	site, err := newShop()
	if err != nil {
		return err
	}
	defer site.Close()
	fmt.Printf("nightly: --incremental, after night %d\n\n", nights)
	fmt.Println("| Site | Pages | Bytes a page, all runs | At the peak | Redis CPU a page |\n|---|--:|--:|--:|--:|")
	if err := b.crawlNightly("generated", site.URL+site.paths[0], func() { site.night.Add(1) }); err != nil {
		return err
	}
	return b.crawlNightly("JDK", b.jdk+"/index.html", func() {})
}

// crawlNightly prints the figures of the last night.
func (b *bench) crawlNightly(name, start string, changeSite func()) error {
	if _, err := b.ask("FLUSHALL"); err != nil {
		return err
	}
	var first map[string]string
	var peak, cpu float64
	for range nights {
		changeSite()
		stop := b.watchPeak()
		titles, spent, err := b.crawlOnce(connections, start, "--per-host", connections, "--incremental")
		peak, cpu = stop(), spent
		if err != nil {
			return err
		}
		if first == nil {
			first = titles
		}
		if !maps.EqualFunc(first, titles, func(string, string) bool { return true }) {
			return fmt.Errorf("the first night found %d pages, and a later one %d or others", len(first), len(titles))
		}
	}
	kept, err := b.dataBytes()
	if err != nil {
		return err
	}
	// What stays is Redis's own: its scripts, and its statistics of each command.
	if _, err := rig.Measure(b.command("delete", "bench")); err != nil {
		return err
	}
	if keys, err := b.ask("KEYS", "*"); err != nil || keys != "trawl:{jobs}:layout" {
		return errors.Join(err, fmt.Errorf("the deleted job left the keys %q", keys))
	}
	empty, err := b.dataBytes()
	pages := float64(len(first))
	fmt.Printf("| %s | %.0f | %.0f | %.0f | %.0f µs |\n", name, pages, (kept-empty)/pages, (peak-empty)/pages, 1e6*cpu/pages)
	return err
}

// dataBytes returns used_memory, once Redis has freed the keys that were removed.
func (b *bench) dataBytes() (float64, error) {
	err := until("Redis to free memory", func() bool {
		pending, err := b.info("lazyfree_pending_objects")
		return pending == 0 || err != nil
	})
	used, errUsed := b.info("used_memory")
	return used, errors.Join(err, errUsed)
}

// watchPeak samples used_memory until stop is called, which returns the highest value.
func (b *bench) watchPeak() (stop func() float64) {
	var stopped atomic.Bool
	result := make(chan float64)
	go func() {
		var peak float64
		_ = until("the crawl", func() bool { // a crawl that is too slow is sampled in part
			used, _ := b.info("used_memory") // if Redis is down, the crawl fails
			peak = max(peak, used)
			return stopped.Load()
		})
		result <- peak
	}()
	return func() float64 {
		stopped.Store(true)
		return <-result
	}
}

//go:build unix

package main

import (
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/trawl/trawl/bench/internal/rig"
)

// documentation runs map and scrape, plain and over TLS with gzip.
func (b *bench) documentation() error {
	var races []race
	for _, way := range []struct {
		suffix, title string
		serve         func(root string) (job, error)
	}{{"", "", b.servePlain}, {"-tls", ", TLS and gzip", b.serveSecure}} {
		var j job
		for _, kind := range []string{"map", "scrape"} {
			if !b.wants(kind + way.suffix) {
				continue
			}
			var err error
			if j.site == "" {
				if j, err = way.serve(b.root); err != nil {
					return err
				}
			}
			j.kind, j.part = kind, kind+way.suffix
			r, err := b.raceOnSite(kind+way.title, j)
			if err != nil {
				return err
			}
			races = append(races, r)
		}
	}
	if len(races) == 0 {
		return nil
	}
	return b.report("peers", raceTable(races), len(races) == 4)
}

// raceOnSite requires of every contestant the same pages and fields as trawl finds.
func (b *bench) raceOnSite(title string, j job) (race, error) {
	log.Print(title)
	want, err := b.reference(j)
	if err != nil {
		return race{}, err
	}
	if j.urls, err = b.writeList(slices.Sorted(maps.Keys(want))); err != nil {
		return race{}, err
	}
	return b.race(title, j, len(want), func(c *contestant, path string) (string, error) {
		if c.mute {
			return "", b.checkServed(j.site, want)
		}
		got, err := records(path)
		if err != nil {
			return "", err
		}
		return "", rig.Same(want, got)
	})
}

// checkServed compares the pages in nginx's log with those that are wanted.
func (b *bench) checkServed(site string, want map[string]string) error {
	text, err := os.ReadFile(b.accessLog())
	if err != nil {
		return err
	}
	got := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if path, ok := strings.CutPrefix(strings.TrimSpace(line), "200 "); ok && isPage(path) {
			got[site+path] = want[site+path]
		}
	}
	return rig.Same(want, got)
}

//go:build unix

package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/trawl/trawl/bench/internal/rig"
)

const (
	smallSite = 111_111
	// smallCrawls are spread over the large crawl, since the machine's speed drifts.
	smallCrawls = 10
)

// flat has trawl map a small generated site and a large one.
func (b *bench) flat() error {
	if !b.wants("flat") {
		return nil
	}
	large := tree{1_000_000}
	if b.tenMillion {
		large = tree{10_000_000}
	}
	log.Printf("flat, %d pages and %d", large.pages, smallSite)
	var small []rig.Usage
	var smallStore int64
	paused := &pausingTree{tree: large, pidFile: filepath.Join(b.Dir, "flat.pid"), during: func() error {
		usage, bytes, err := b.crawlTree(b.contestants[0], tree{smallSite}, tree{smallSite})
		small, smallStore = append(small, usage), bytes
		return err
	}}
	usage, largeStore, err := b.crawlTree(paused.notingPID(*b.contestants[0]), large, paused)
	pauses, errSmall := paused.outcome()
	if err := cmp.Or(errSmall, err); err != nil {
		return err
	}
	usage.Wall -= pauses

	smallUsage := average(small)
	smallCost := smallUsage.CPU / smallSite
	t := newTable("Pages:", "CPU a page:", "Times the smallest:", "Wall time:", "Peak memory:", "Store:")
	row := func(pages int, usage rig.Usage, store int64) {
		cost := usage.CPU / time.Duration(pages)
		t.row(grouped(float64(pages)), microseconds(cost), fmt.Sprintf("%.2f", float64(cost)/float64(smallCost)),
			seconds(usage.Wall), megabytes(usage.PeakBytes), megabytes(store))
	}
	row(smallSite, smallUsage, smallStore)
	row(large.pages, usage, largeStore)
	return b.report("flat", t, true)
}

// crawlTree has c map a tree, which s serves.
func (b *bench) crawlTree(c *contestant, t tree, s site) (usage rig.Usage, storeBytes int64, err error) {
	url, stop, err := serve(s)
	if err != nil {
		return usage, 0, err
	}
	defer stop()
	usage, err = b.crawl(c, job{kind: "map", site: url}, func(path string) error {
		store, err := os.Stat(filepath.Join(filepath.Dir(path), ".trawl/trawl.db"))
		if err != nil {
			return err
		}
		storeBytes = store.Size()
		return t.check(path, t.pages, url)
	})
	return usage, storeBytes, err
}

//go:build unix

package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/trawl/trawl/bench/internal/rig"
)

// flat has trawl map a small generated site and a large one.
func (b *bench) flat() error {
	if !b.wants("flat") {
		return nil
	}
	const small = 111_111
	large := 1_000_000
	if b.tenMillion {
		large = 10_000_000
	}
	runs, stored := map[int][]rig.Usage{}, map[int]int64{}
	// The small site is crawled several times before and after, since the machine's speed drifts.
	for _, pages := range slices.Concat(slices.Repeat([]int{small}, 5), []int{large}, slices.Repeat([]int{small}, 4)) {
		log.Printf("flat, %d pages", pages)
		usage, bytes, err := b.crawlTree(tree{pages})
		if err != nil {
			return err
		}
		runs[pages], stored[pages] = append(runs[pages], usage), bytes
	}
	cost := func(pages int) time.Duration { return rig.Summarize(runs[pages]).CPU / time.Duration(pages) }
	t := newTable("Pages:", "CPU a page:", "Times the smallest:", "Wall time:", "Peak memory:", "Store:")
	for _, pages := range slices.Sorted(maps.Keys(runs)) {
		usage := rig.Summarize(runs[pages])
		t.row(grouped(float64(pages)), microseconds(cost(pages)), fmt.Sprintf("%.2f", float64(cost(pages))/float64(cost(small))),
			seconds(usage.Wall), megabytes(usage.PeakBytes), megabytes(stored[pages]))
	}
	return b.report("flat", t, true)
}

func (b *bench) crawlTree(t tree) (usage rig.Usage, storeBytes int64, err error) {
	url, stop, err := serve(t)
	if err != nil {
		return usage, 0, err
	}
	defer stop()
	usage, err = b.crawl(b.contestants[0], job{kind: "map", site: url}, func(path string) error {
		store, err := os.Stat(filepath.Join(filepath.Dir(path), ".trawl/trawl.db"))
		if err != nil {
			return err
		}
		storeBytes = store.Size()
		return t.check(path, t.pages, url)
	})
	return usage, storeBytes, err
}

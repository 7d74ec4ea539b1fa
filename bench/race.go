//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/trawl/trawl/bench/internal/rig"
)

// longRun is the wall time from which a run is not repeated. It averages the machine's speed by itself.
const longRun = 12 * time.Second

// shortestTurn is the wall time for which a quick program is run again and again in its
// turn. One short run shows the machine's speed at that moment more than the program's.
const shortestTurn = 3 * time.Second

// A race is what each contestant took for one workload.
type race struct {
	title   string
	pages   int
	entries []entry
}

type entry struct {
	*contestant
	rig.Usage
	result string // what the check says of its output
}

// A checker fails if a contestant's output is wrong. It may describe one that is right.
type checker func(c *contestant, path string) (result string, err error)

// rate returns an entry's pages per CPU-second.
func (r race) rate(e entry) float64 { return float64(r.pages) / e.CPU.Seconds() }

// times compares an entry's rate with a contestant's. It returns "" if that one took no part.
func (r race) times(e entry, id string) string {
	i := slices.IndexFunc(r.entries, func(e entry) bool { return e.id == id })
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("%.1f", r.rate(e)/r.rate(r.entries[i]))
}

// race measures everyone who can do a job. They take turns, so that a change in
// the machine's speed affects all alike.
func (b *bench) race(title string, j job, pages int, check checker) (race, error) {
	runs, results := map[*contestant][]rig.Usage{}, map[*contestant]string{}
	for round := range max(b.runs, 1) {
		for _, c := range b.able(j) {
			if round > 0 && runs[c][0].Wall >= longRun {
				continue
			}
			for spent := time.Duration(0); spent < shortestTurn; {
				usage, result, err := b.checkedRun(c, j, check)
				if err != nil && c != b.contestants[0] { // spider-rs now and then loses a page; trawl must not
					log.Printf("  repeating a run: %v", err)
					usage, result, err = b.checkedRun(c, j, check)
				}
				if err != nil {
					return race{}, err
				}
				runs[c], results[c] = append(runs[c], usage), result
				spent += usage.Wall
			}
		}
	}
	r := race{title: title, pages: pages}
	for _, c := range b.able(j) {
		r.entries = append(r.entries, entry{c, average(runs[c]), results[c]})
	}
	log.Printf("  %d pages, checked in every run", pages)
	b.races = append(b.races, r)
	return r, nil
}

func (b *bench) checkedRun(c *contestant, j job, check checker) (usage rig.Usage, result string, err error) {
	if err := os.Truncate(b.accessLog(), 0); err != nil {
		return usage, "", err
	}
	usage, err = b.crawl(c, j, func(path string) (err error) {
		result, err = check(c, path)
		return err
	})
	return usage, result, err
}

// average returns the mean times of some runs, and their highest peak. A shared machine
// switches between a fast and a slow speed, and a median would be one or the other.
func average(runs []rig.Usage) (all rig.Usage) {
	for _, run := range runs {
		all.CPU += run.CPU / time.Duration(len(runs))
		all.Wall += run.Wall / time.Duration(len(runs))
		all.PeakBytes = max(all.PeakBytes, run.PeakBytes)
	}
	return all
}

// reference has trawl do a job without measuring it. That warms the page cache, and
// gives the records that every other result is compared with.
func (b *bench) reference(j job) (want map[string]string, err error) {
	_, err = b.crawl(b.contestants[0], j, func(path string) (err error) {
		want, err = records(path)
		return err
	})
	return want, err
}

// raceTable has a column for the checks' results if they gave any.
func raceTable(races []race) *table {
	headings := []string{"Workload", "Crawler", "Pages per CPU-second:", "Times Colly:", "Times Colly, " + collyGC + ":", "Wall time:", "Peak memory:"}
	if races[0].entries[0].result != "" {
		headings = append(headings, "Pages:")
	}
	t := newTable(headings...)
	for _, r := range races {
		title := r.title
		for _, e := range r.entries {
			cells := []string{title, e.name, grouped(r.rate(e)), r.times(e, "colly"), r.times(e, "colly-gc"), seconds(e.Wall), megabytes(e.PeakBytes), e.result}
			t.row(cells[:len(headings)]...)
			title = ""
		}
	}
	return t
}

// Command repair scores "trawl repair" on generated redesigns of the SWDE pages.
// docs/repair.md has the method and the figures.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type options struct {
	trawl, data, sites      string
	firstSeed, seeds, pages int
	verbose                 bool
}

func main() {
	var o options
	flag.StringVar(&o.trawl, "trawl", "trawl", "the program to score")
	flag.StringVar(&o.data, "data", "../../shared/data", "the folder that has swde.tar.xz")
	flag.StringVar(&o.sites, "sites", "held-out", "development, held-out (every third site), or a regex for their names")
	flag.IntVar(&o.firstSeed, "seed", 101, "the first seed; those below 100 were used in development")
	flag.IntVar(&o.seeds, "seeds", 4, "how many redesigns of each site")
	flag.IntVar(&o.pages, "pages", 8, "how many of a site's ten pages the last run has; all ten are scored")
	flag.BoolVar(&o.verbose, "v", false, "describe each failure")
	flag.Parse()
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) error {
	archive := filepath.Join(o.data, "swde.tar.xz")
	if _, err := os.Stat(archive); errors.Is(err, fs.ErrNotExist) {
		fmt.Println("skipped: there is no", archive)
		return nil
	}
	folder, err := os.MkdirTemp("", "trawl-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if output, err := exec.Command("tar", "-xJf", archive, "-C", folder, "--strip-components=1").CombinedOutput(); err != nil {
		return fmt.Errorf("tar: %w\n%s", err, output)
	}
	sites, err := readSites(folder)
	if err != nil {
		return err
	}
	pattern, err := regexp.Compile(o.sites)
	if err != nil {
		return err
	}
	totals := map[string]*tally{"learned": {}, "copied": {}}
	for i, name := range slices.Sorted(maps.Keys(sites)) {
		isHeldOut := i%3 == 1
		if o.sites == "held-out" && isHeldOut || o.sites == "development" && !isHeldOut || pattern.MatchString(name) {
			if err := score(o, name, sites[name], totals); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(totals)) {
		t := totals[kind]
		fmt.Printf("%s spiders: repaired %d of %d broken fields (%.1f%%); reported %d of %d removed fields; %d of %d fixes wrong (%.1f%%); %.1f s of CPU a repair\n",
			kind, t.repaired, t.broken, percent(t.repaired, t.broken), t.reported, t.removed, t.wrong, t.fixes, percent(t.wrong, t.fixes), t.cpu.Seconds()/float64(max(t.repairs, 1)))
	}
	return nil
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func readSites(folder string) (map[string]*site, error) {
	text, err := os.ReadFile(filepath.Join(folder, "labels.json"))
	if err != nil {
		return nil, err
	}
	var labels map[string]map[string][]string
	if err := json.Unmarshal(text, &labels); err != nil {
		return nil, err
	}
	sites := map[string]*site{}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		page, err := os.ReadFile(filepath.Join(folder, key+".html"))
		if err != nil {
			return nil, err
		}
		name := path.Dir(key)
		if sites[name] == nil {
			sites[name] = &site{folder: filepath.Join(folder, name)}
		}
		sites[name].original = append(sites[name].original, []byte(strings.ToValidUTF8(string(page), "?")))
		sites[name].accepted = append(sites[name].accepted, labels[key])
	}
	return sites, nil
}

func score(o options, name string, s *site, totals map[string]*tally) error {
	s.trawl = o.trawl
	s.start()
	defer s.server.Close()
	learned, err := s.learnedSpider()
	if err != nil {
		return err
	}
	folder := s.folder
	for kind, spider := range map[string]string{"learned": learned, "copied": s.copiedSpider()} {
		s.folder, err = os.MkdirTemp(folder, kind)
		if err != nil {
			return err
		}
		t, err := newTrial(s, name+" "+kind, spider, o.pages)
		if err != nil {
			return err
		}
		for seed := o.firstSeed; t != nil && seed < o.firstSeed+o.seeds; seed++ {
			t.verbose = o.verbose
			if err := errors.Join(t.redesigned(seed, totals[kind]), t.withoutField(seed, totals[kind])); err != nil {
				return err
			}
		}
	}
	return nil
}

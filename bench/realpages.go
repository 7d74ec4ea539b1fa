//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// leastShare is the share of the real pages on which a contestant's fields must equal
// trawl's, or in which it must find text. Parsers differ on some faulty pages.
const leastShare = 0.95

// realPages runs scrape and Markdown on saved pages of many sites. Their links lead to
// other hosts, so every contestant gets a list of URLs and follows no link.
func (b *bench) realPages() error {
	if !b.wants("real-scrape") && !b.wants("real-markdown") {
		return nil
	}
	folder, err := b.savedPages()
	if folder == "" {
		return err
	}
	j, err := b.serveSecure(folder)
	if err != nil {
		return err
	}
	urls, err := pageURLs(folder, j.site)
	if err != nil {
		return err
	}
	if j.urls, err = b.writeList(urls); err != nil {
		return err
	}
	j.kind = "list"
	want, err := b.reference(j)
	if err != nil {
		return err
	}
	if len(want) != len(urls) {
		return fmt.Errorf("trawl gave %d of the %d real pages", len(want), len(urls))
	}

	var races []race
	for _, w := range []struct {
		part, kind, title, good string
		isGood                  func(item) bool
	}{
		{"real-scrape", "list", "scrape, real pages", "equal", func(it item) bool { return it.fields() == want[it.URL] }},
		{"real-markdown", "markdown", "Markdown, real pages", "with text", func(it item) bool { return it.Data.Markdown != "" }},
	} {
		if !b.wants(w.part) {
			continue
		}
		log.Print(w.title)
		j.part, j.kind = w.part, w.kind
		r, err := b.race(w.title, j, len(urls), func(c *contestant, path string) (string, error) {
			if err := b.checkServed(j.site, want); err != nil || c.mute {
				return "", err
			}
			share, err := goodShare(path, urls, w.isGood)
			return percent(share) + " " + w.good, err
		})
		if err != nil {
			return err
		}
		races = append(races, r)
	}
	if err := b.report("real", raceTable(races), len(races) == 2); err != nil {
		return err
	}
	if !b.wants("real-scrape") {
		return nil
	}
	return b.fallbacks(folder, len(urls))
}

// savedPages returns the folder of the pages, or "" if the data is not there.
func (b *bench) savedPages() (string, error) {
	folder, err := filepath.Abs(filepath.Join(b.data, "wcxb"))
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	archive := folder + ".tar.xz"
	if _, err := os.Stat(archive); err != nil {
		log.Printf("The real pages are skipped: %v. Name their folder with -data.", err)
		return "", nil
	}
	if output, err := exec.Command("tar", "-xJf", archive, "-C", b.Dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("tar: %w\n%s", err, output)
	}
	return filepath.Join(b.Dir, "wcxb"), nil
}

func pageURLs(folder, site string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var urls []string
	for _, entry := range entries {
		if isPage(entry.Name()) {
			urls = append(urls, site+"/"+entry.Name())
		}
	}
	if len(urls) == 0 {
		return nil, fmt.Errorf("%s has no pages", folder)
	}
	return urls, nil
}

// goodShare requires one item for each URL, and returns the share of them that is good.
func goodShare(path string, urls []string, isGood func(item) bool) (float64, error) {
	missing := map[string]bool{}
	for _, url := range urls {
		missing[url] = true
	}
	var bad []string
	err := eachPage(path, func(it item) error {
		if !missing[it.URL] {
			return fmt.Errorf("%s is not in the list, or comes twice", it.URL)
		}
		delete(missing, it.URL)
		if !isGood(it) {
			bad = append(bad, filepath.Base(it.URL))
		}
		return nil
	})
	share := 1 - float64(len(bad))/float64(len(urls))
	switch {
	case err != nil:
		return 0, err
	case len(missing) > 0:
		return 0, fmt.Errorf("%d of %d pages are missing", len(missing), len(urls))
	case share < leastShare:
		return 0, fmt.Errorf("%d of %d pages fail the check: %s", len(bad), len(urls), strings.Join(bad, " "))
	}
	return share, nil
}

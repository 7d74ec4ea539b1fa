//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// item is a line of a crawler's output, with the fields of every workload.
type item struct {
	URL  string
	Data struct {
		Title, Heading, Summary, Markdown string
		Members                           []string
	}
}

// fields returns what map or scrape took from the page. White space is removed: trawl
// separates blocks and cells as browsers do, and its peers skip that work. So are empty
// members, which trawl leaves out.
func (it item) fields() string {
	squeeze := func(field string) string { return strings.Join(strings.Fields(field), "") }
	fields := []string{squeeze(it.Data.Title), squeeze(it.Data.Heading), squeeze(it.Data.Summary)}
	for _, member := range it.Data.Members {
		if member = squeeze(member); member != "" {
			fields = append(fields, member)
		}
	}
	return strings.Join(fields, "\n")
}

// isPage tells pages from the images and archives that they link to, which
// crawlers record differently.
func isPage(url string) bool { return strings.HasSuffix(url, ".html") }

// eachPage reads the items of pages from JSON Lines.
func eachPage(path string, take func(item) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for lines := json.NewDecoder(bufio.NewReader(file)); err == nil && lines.More(); {
		var it item
		if err = lines.Decode(&it); err == nil && isPage(it.URL) {
			err = take(it)
		}
	}
	return err
}

// records returns the fields of each page, by its URL.
func records(path string) (map[string]string, error) {
	all := map[string]string{}
	return all, eachPage(path, func(it item) error {
		if _, twice := all[it.URL]; twice {
			return fmt.Errorf("%s comes twice", it.URL)
		}
		all[it.URL] = it.fields()
		return nil
	})
}

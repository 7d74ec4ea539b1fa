//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// item is a line of a crawler's output, with the fields of map and of scrape.
type item struct {
	URL  string
	Data struct {
		Title, Heading, Summary string
		Members                 []string
	}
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

// records returns what was taken from each page, by its URL. White space is removed:
// trawl separates blocks and cells as browsers do, and its peers skip that work.
func records(path string) (map[string]string, error) {
	all := map[string]string{}
	return all, eachPage(path, func(it item) error {
		if _, twice := all[it.URL]; twice {
			return fmt.Errorf("%s comes twice", it.URL)
		}
		fields := append([]string{it.Data.Title, it.Data.Heading, it.Data.Summary}, it.Data.Members...)
		for i, field := range fields {
			fields[i] = strings.Join(strings.Fields(field), "")
		}
		all[it.URL] = strings.Join(fields, "\n")
		return nil
	})
}

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/html"
)

// A site serves one version of its pages at a time, and runs trawl in a folder of its own.
type site struct {
	trawl, folder string
	original      [][]byte
	accepted      []map[string][]string // each page's labels

	server  *httptest.Server
	current atomic.Pointer[[][]byte]
}

// values has each page's fields.
type values []map[string]string

func (s *site) start() {
	s.current.Store(&s.original)
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pages := *s.current.Load()
		i, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil || i < 0 || i >= len(pages) {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(pages[i]) // trawl reports a broken connection
	}))
}

func (s *site) url(page int) string { return s.server.URL + "/" + strconv.Itoa(page) }

func (s *site) parse(page int) *html.Node {
	doc, _ := html.ParseWithOptions(bytes.NewReader(s.original[page]), html.ParseOptionEnableScripting(false)) // it reads from memory
	return doc
}

// serve replaces the pages with changed copies of the original ones.
func (s *site) serve(change func(page int, doc *html.Node)) error {
	pages := make([][]byte, len(s.original))
	for i := range pages {
		doc := s.parse(i)
		change(i, doc)
		var text bytes.Buffer
		if err := html.Render(&text, doc); err != nil {
			return err
		}
		pages[i] = text.Bytes()
	}
	s.current.Store(&pages)
	return nil
}

func (s *site) write(name, content string) error {
	return os.WriteFile(filepath.Join(s.folder, name), []byte(content), 0o600)
}

// run returns trawl's output and CPU time. Only bad usage or a crash is an error.
func (s *site) run(args ...string) ([]byte, time.Duration, error) {
	cmd := exec.Command(s.trawl, append(args, "--delay", "0")...)
	cmd.Dir = s.folder
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() != 1 && exit.ExitCode() != 3 {
		return nil, 0, fmt.Errorf("trawl %s: %w\n%s", args, err, exit.Stderr)
	} else if err != nil && !ok {
		return nil, 0, err
	}
	return output, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}

// crawl returns what a spider gets from the first pages. Unless it is to be kept, the run is in a new store.
func (s *site) crawl(spider string, pages int, keep bool) (values, error) {
	var list strings.Builder
	for i := range pages {
		fmt.Fprintln(&list, s.url(i))
	}
	args := []string{"crawl", spider, "--urls", "urls.txt", "--job", "site"}
	if !keep {
		scratch, err := os.MkdirTemp(s.folder, "store")
		if err != nil {
			return nil, err
		}
		args = append(args, "--store", filepath.Join(scratch, "trawl.db"))
	}
	if err := s.write("urls.txt", list.String()); err != nil {
		return nil, err
	}
	output, _, err := s.run(args...)
	found := make(values, pages)
	for line := range bytes.Lines(output) {
		var item struct {
			URL  string
			Data map[string]string
		}
		if err := json.Unmarshal(line, &item); err != nil {
			return nil, err
		}
		page, _ := strconv.Atoi(filepath.Base(item.URL)) // see url
		found[page] = item.Data
	}
	return found, err
}

// learnedSpider has trawl write a spider from the labels of three pages.
func (s *site) learnedSpider() (string, error) {
	var examples bytes.Buffer
	for i, labels := range s.accepted[:3] {
		example := map[string]string{"url": s.url(i)}
		for name, accepted := range labels {
			if len(accepted) > 0 {
				example[name] = accepted[0]
			}
		}
		if err := json.NewEncoder(&examples).Encode(example); err != nil {
			return "", err
		}
	}
	if err := s.write("examples.jsonl", examples.String()); err != nil {
		return "", err
	}
	output, _, err := s.run("learn", "--examples", "examples.jsonl")
	return string(output), err
}

// copiedSpider has the selectors that a browser's "Copy selector" gives on the first page.
func (s *site) copiedSpider() string {
	text := "start: []\nparsers:\n  page:\n    items:\n      - type: item\n        fields:\n"
	all := elements(s.parse(0))
	for _, name := range slices.Sorted(maps.Keys(s.accepted[0])) {
		isValue := func(n *html.Node) bool {
			return isInBody(n) && len(s.accepted[0][name]) > 0 && squeeze(textOf(n)) == squeeze(html.UnescapeString(s.accepted[0][name][0]))
		}
		if i := slices.IndexFunc(all, isValue); i >= 0 {
			text += fmt.Sprintf("          %s: %q\n", name, pathTo(all[i]))
		}
	}
	return text
}

func pathTo(n *html.Node) string {
	if id := namesOf(n).id; id != "" && !strings.ContainsAny(id, "0123456789:.$ ") {
		return "#" + id
	}
	if n.Data == "body" {
		return "body"
	}
	position := 1
	for before := n.PrevSibling; before != nil; before = before.PrevSibling {
		if before.Type == html.ElementNode {
			position++
		}
	}
	return fmt.Sprintf("%s > :nth-child(%d)", pathTo(n.Parent), position)
}

// isAccepted reports whether the labels accept a field's value on a page.
func (s *site) isAccepted(page int, name, value string) bool {
	labels := s.accepted[page][name]
	isValue := func(label string) bool { return squeeze(html.UnescapeString(label)) == squeeze(value) }
	return slices.ContainsFunc(labels, isValue) || len(labels) == 0 && value == ""
}

// rightFields returns the fields whose values the labels accept on at least nine pages in ten.
func (s *site) rightFields(found values) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(found[0])) {
		right := 0
		for page := range s.accepted {
			right += oneIf(s.isAccepted(page, name, found[page][name]))
		}
		if 10*right >= 9*len(s.accepted) {
			names = append(names, name)
		}
	}
	return names
}

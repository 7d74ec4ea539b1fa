package jobspec

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/startlist"
)

// StartList is a file of start URLs. The engine reads it twice, so it is a private
// copy: a pipe gives its lines once, and a file may change meanwhile.
type StartList struct {
	name   string
	file   *os.File
	warned sync.Once // about text that was read as a note
}

// OpenStartList copies the file at path, or stdin if path is "-".
func OpenStartList(ctx context.Context, path string, stdin io.Reader) (*StartList, error) {
	file, err := os.CreateTemp("", "trawl-urls-")
	if err != nil {
		return nil, fmt.Errorf("creating a temporary file for the start URLs: %w", err)
	}
	_ = os.Remove(file.Name()) // now, where the system allows it, so that a kill leaves nothing
	list := &StartList{name: path, file: file}
	if path == "-" {
		list.name = "stdin"
	}
	copied := make(chan error, 1)
	go func() { copied <- list.fill(path, stdin) }() // a pipe or a terminal may block for ever
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = list.Close()
		return nil, err
	}
	return list, nil
}

func (l *StartList) fill(path string, from io.Reader) error {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return invalid.Errorf("reading the start URLs: %w", err)
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return invalid.Errorf("reading the start URLs: %s is a folder", path)
		}
		from = file
	}
	if _, err := io.Copy(l.file, from); err != nil {
		return fmt.Errorf("copying the start URLs from %s: %w", l.name, err)
	}
	return nil
}

// Close removes the copy.
func (l *StartList) Close() error {
	defer os.RemoveAll(l.file.Name())
	return l.file.Close()
}

func (l *StartList) read() iter.Seq2[startlist.Start, error] {
	return startlist.Read(io.NewSectionReader(l.file, 0, math.MaxInt64))
}

// CheckColumns returns an invalid.InputError if the list lacks one of the columns, in any letter case.
func (l *StartList) CheckColumns(columns []string) error {
	for start, err := range l.read() {
		if err != nil {
			return invalid.Errorf("%s, %w", l.name, err)
		}
		if start.Fault != nil {
			continue
		}
		var args map[string]string
		_ = json.Unmarshal(start.Args, &args) // a list of one column has none
		headings := slices.Sorted(maps.Keys(args))
		for _, column := range columns {
			if slices.ContainsFunc(headings, func(heading string) bool { return strings.EqualFold(heading, column) }) {
				continue
			}
			found := "it has no named column besides the URL"
			if len(headings) > 0 {
				found = fmt.Sprintf("besides the URL it has %q", headings)
			}
			return invalid.Errorf("%s has no column %q, which the spider's first parser names in its args; %s", l.name, column, found)
		}
		break // every row has the same columns
	}
	return nil
}

// listedStarts converts the lists to a spider's MoreStart.
func listedStarts(lists []*StartList, log *slog.Logger) iter.Seq2[trawl.Request, error] {
	return func(yield func(trawl.Request, error) bool) {
		for _, l := range lists {
			for start, err := range readAhead(l.read()) {
				req := trawl.Request{URL: start.URL.String(), Args: start.Args}
				if err != nil {
					err = fmt.Errorf("%s, %w", l.name, err)
				} else if start.Fault != nil {
					req.URL = fmt.Sprintf("%s:%d: %q", l.name, start.Line, start.Text)
					err = &trawl.Error{Reason: "malformed URL", Err: start.Fault}
				} else if start.Note != "" {
					l.warned.Do(func() {
						log.Warn("text after a dash is read as a note, here and below; if it is part of the URL, put the line in quotes",
							slog.String("list", l.name), slog.Int("line", start.Line), slog.String("note", start.Note))
					})
				}
				if !yield(req, err) {
					return
				}
			}
		}
	}
}

// readAhead reads a list in another goroutine. A restart must go through all of it before
// its first fetch, and reading is half of that work.
func readAhead(starts iter.Seq2[startlist.Start, error]) iter.Seq2[startlist.Start, error] {
	const batchSize = 1024
	type line struct {
		startlist.Start
		err error
	}
	return func(yield func(startlist.Start, error) bool) {
		batches, stop := make(chan []line, 1), make(chan struct{})
		var reading sync.WaitGroup
		defer reading.Wait()
		defer close(stop)
		send := func(batch []line) bool {
			select {
			case batches <- batch:
				return true
			case <-stop:
				return false
			}
		}
		reading.Go(func() {
			defer close(batches)
			batch := make([]line, 0, batchSize)
			for start, err := range starts {
				batch = append(batch, line{start, err})
				if len(batch) < batchSize {
					continue
				}
				if !send(batch) {
					return
				}
				batch = make([]line, 0, batchSize)
			}
			send(batch)
		})
		for batch := range batches {
			for _, l := range batch {
				if !yield(l.Start, l.err) {
					return
				}
			}
		}
	}
}

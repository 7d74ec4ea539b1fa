// Package file has the sinks that write JSON Lines, JSON and CSV.
//
// A file holds each item once, whatever crashes. During a run the items go to
// NAME.partial, and NAME is replaced in one step when the run is published, so
// last night's good file survives a bad night.
package file

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/sink/internal/filesink"
)

// Config has a file's options. The zero value is ready.
type Config struct {
	// Split, if above zero, is the most bytes that a file holds before compression,
	// unless one item is larger. The parts of items.csv are items-00001.csv and on.
	Split int64
	// RawCSV leaves out the ' before a text that a spreadsheet would run as a formula.
	RawCSV bool
}

// Sink writes a run's items to files.
type Sink struct{ files *filesink.Sink }

// Open is [Config.Open] with no options.
func Open(path string) (*Sink, error) { return Config{}.Open(path) }

// Open returns a sink for the file at path, which ends in .jsonl, .ndjson, .json
// or .csv, and then perhaps in .gz or .zst. The path may hold {type}, {date} and
// {run}. Nothing is touched until a run begins. Close the sink once it has ended.
func (c Config) Open(path string) (*Sink, error) {
	format, err := c.formatOf(path)
	if err != nil {
		return nil, err
	}
	files, err := filesink.New(path, format, c.Split)
	if err != nil {
		return nil, err
	}
	return &Sink{files}, nil
}

// String returns the file's absolute path.
func (s *Sink) String() string { return s.files.String() }

// Begin implements [trawl.Resumer].
func (s *Sink) Begin(ctx context.Context, d trawl.Delivery) (resumed bool, err error) {
	return s.files.Begin(ctx, d)
}

// Write implements [trawl.Sink].
func (s *Sink) Write(ctx context.Context, items []trawl.Item) error { return s.files.Write(ctx, items) }

// Checkpoint implements [trawl.Resumer].
func (s *Sink) Checkpoint() []byte { return s.files.Checkpoint() }

// Publish implements [trawl.Publisher].
func (s *Sink) Publish(ctx context.Context, outcome trawl.Outcome) error {
	return s.files.Publish(ctx, outcome)
}

// Files returns the paths of the files that Publish wrote.
func (s *Sink) Files() []string { return s.files.Files() }

// Close leaves an unfinished run's partial file for when the run is continued.
func (s *Sink) Close() error { return s.files.Close() }

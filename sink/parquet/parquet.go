// Package parquet has the sink that writes Parquet files, with a typed column
// for each field. It keeps the promises of package file.
package parquet

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/sink/internal/filesink"
	"github.com/trawl/trawl/sink/internal/table"
)

const (
	extension = ".parquet"
	// maxFields bounds memory, since each column has its own buffers.
	maxFields = 1000
)

// Config has a file's options. The zero value is ready.
type Config struct {
	// Split, if above zero, is the most bytes of values that a file holds before
	// compression, unless one item is larger. The parts of items.parquet are
	// items-00001.parquet and on, and all have the same schema.
	Split int64
	// Logger is told when a column has to change its type from one run to the next.
	// The default is [slog.Default].
	Logger *slog.Logger
}

// Sink writes a run's items to Parquet files.
type Sink struct{ files *filesink.Sink }

// Open is [Config.Open] with no options.
func Open(path string) (*Sink, error) { return Config{}.Open(path) }

// Open returns a sink for the file at path, which ends in .parquet and may hold
// {type}, {date} and {run}. Nothing is touched until a run begins. Close the sink
// once it has ended.
func (c Config) Open(path string) (*Sink, error) {
	if !strings.EqualFold(filepath.Ext(path), extension) {
		return nil, address.Invalid("its name must end in %s", extension)
	}
	// Most engines that read Parquet take no notice of case in a column's name.
	rules := table.Rules{MaxFields: maxFields, Naming: &table.Naming{MaxBytes: 255, Allows: table.Printable}}
	format := filesink.Format{Extension: extension, Rules: &rules, Encoder: newEncoder, TypeName: typeName}
	format.Logger = cmp.Or(c.Logger, slog.Default()).With(slog.String("output", path))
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

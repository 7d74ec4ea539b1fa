// Package filesink is what every file format shares. During a run the items are
// spooled as JSON Lines to NAME.partial. At publishing they are converted, in
// bounded memory, and the files are synced and renamed into place. The spool goes
// last, so a kill at any point leaves all that is needed to publish again.
package filesink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/lib/filename"
	"github.com/trawl/trawl/internal/lib/jsonl"
	"github.com/trawl/trawl/sink/internal/table"
)

const bufferSize = 256 << 10

// Format is a kind of file.
type Format struct {
	// Extension is how the file's name ends. A part's number goes before it.
	Extension string
	// Rules is set if the format is a table. The sink adds the reserved names.
	Rules *table.Rules
	// TypeName is set if columns have types, and names the type for a kind. A job's
	// columns then keep their types from run to run, and Logger hears of a change.
	TypeName func(table.Kind) string
	Logger   *slog.Logger
	// Verbatim says that the spool is in this format already.
	Verbatim bool
	// Encoder starts a file. It gets the columns if the format is a table.
	Encoder func(w io.Writer, columns []table.Column) (Encoder, error)
}

// FetchedAt is the one column whose text is a time, in RFC 3339.
const FetchedAt = "fetched_at"

// Record is an item on its way into a file. It is valid during one call.
type Record struct {
	Line []byte        // as JSON
	Row  []table.Value // if the format is a table
}

// An Encoder writes one file.
type Encoder interface {
	// Add writes a record and reports true, unless the file would then hold more
	// than limit bytes before compression.
	Add(r Record, limit int64) (bool, error)
	// Close ends the file, but does not close its writer.
	Close() error
}

// Sink writes a run's items to a file, or to one for each type and part.
type Sink struct {
	path   string
	format Format
	split  int64

	job   string
	names names
	spool *spool
	buf   []byte
	files []string
}

// ErrBusy reports that a file's spool is in use.
var ErrBusy = errors.New("another crawl is writing to it")

var errNoRun = errors.New("no run has begun")

// New returns a sink that starts a new file every split bytes, unless that is 0.
func New(path string, format Format, split int64) (*Sink, error) {
	if split < 0 {
		return nil, address.Invalid("the size to split at is negative")
	}
	path, err := filename.Abs(path)
	return &Sink{path: path, format: format, split: split}, err
}

func (s *Sink) String() string { return s.path }

// Begin implements [trawl.Resumer].
func (s *Sink) Begin(_ context.Context, d trawl.Delivery) (resumed bool, err error) {
	if err := s.Close(); err != nil {
		return false, err
	}
	s.job = d.Job
	s.files, s.names = nil, newNames(filename.ForRun(s.path, d), s.format.Extension)
	if info, err := os.Stat(s.names.path("", 0)); err == nil && !info.Mode().IsRegular() && !s.names.byType() {
		return false, errors.New("it exists and is not an ordinary file")
	}
	if s.spool, resumed, err = openSpool(s.names.spool(), d.Checkpoint); err != nil {
		return false, err
	}
	return resumed, os.RemoveAll(s.names.stage()) // left by a kill during publishing
}

// Write implements [trawl.Sink].
func (s *Sink) Write(_ context.Context, items []trawl.Item) (err error) {
	if s.spool == nil {
		return errNoRun
	}
	s.buf, err = jsonl.AppendItems(s.buf[:0], items)
	return cmp.Or(s.spool.append(s.buf), err)
}

// Checkpoint implements [trawl.Resumer].
func (s *Sink) Checkpoint() []byte {
	if s.spool == nil {
		return nil
	}
	return s.spool.checkpoint()
}

// Publish implements [trawl.Publisher].
func (s *Sink) Publish(ctx context.Context, outcome trawl.Outcome) error {
	spool := s.spool
	if s.spool, s.buf = nil, nil; spool == nil {
		return errNoRun
	}
	if !outcome.Published {
		return spool.finish(remove) // the store still has the items
	}
	leading, err := s.findLeading(ctx, spool)
	if err != nil {
		return errors.Join(fmt.Errorf("publishing: %w", err), spool.close())
	}
	if s.format.Verbatim && s.split == 0 && !s.names.byType() && len(leading.lines) == 0 {
		return spool.finish(func(path string) error { return s.install([]staged{{from: path}}) })
	}
	files, err := s.convert(ctx, spool, leading)
	if err == nil {
		err = s.install(files)
	}
	if err = errors.Join(err, os.RemoveAll(s.names.stage())); err != nil {
		return errors.Join(fmt.Errorf("publishing: %w", err), spool.close())
	}
	return spool.finish(remove)
}

func (s *Sink) install(files []staged) error {
	if err := s.names.install(files); err != nil {
		return err
	}
	for _, f := range files {
		s.files = append(s.files, s.names.path(f.typeName, f.part))
	}
	slices.Sort(s.files)
	return nil
}

// Files returns the paths of the files that Publish wrote.
func (s *Sink) Files() []string { return slices.Clone(s.files) }

// Close leaves an unfinished run's spool for when the run is continued.
func (s *Sink) Close() error {
	spool := s.spool
	if s.spool = nil; spool == nil {
		return nil
	}
	return spool.close()
}

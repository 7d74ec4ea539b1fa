package jobs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

// Download writes all items of a job's run, or of the latest for 0, as "jsonl" or "csv".
// It fails rather than leave one out.
func (r *Results) Download(ctx context.Context, job string, run int, format string, to io.Writer) error {
	var refused error
	on := ExportEvents{
		Rejected: func(note frontier.Note) {
			refused = fmt.Errorf("item %s cannot be written as %s: %s", note.ID, format, note.Text)
		},
		Retrying: func(string, error, time.Duration) {},
		Done:     func(engine.Output) {},
	}
	export := func(destination string) (err error) {
		if run == 0 {
			err = r.Export(ctx, job, []string{destination}, to, on)
		} else {
			err = r.exportOwnItems(ctx, job, run, []string{destination}, to, on)
		}
		return cmp.Or(err, refused)
	}
	switch format {
	case "jsonl":
		return export("-")
	case "csv":
	default:
		return invalid.Fieldf("format", "it is jsonl or csv")
	}
	// A table's columns are known only once every item has been seen.
	dir, err := os.MkdirTemp("", "trawl-download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "items.csv")
	if err := export(path); err != nil {
		return err
	}
	table, err := os.Open(path)
	if err != nil {
		return err
	}
	defer table.Close()
	_, err = io.Copy(to, table)
	return err
}

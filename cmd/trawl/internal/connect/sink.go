package connect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/lib/filename"
	"github.com/trawl/trawl/internal/limits/quantity"
	"github.com/trawl/trawl/sink/file"
	"github.com/trawl/trawl/sink/mysql"
	"github.com/trawl/trawl/sink/parquet"
	"github.com/trawl/trawl/sink/postgres"
	"github.com/trawl/trawl/sink/sqlite"
)

const kinds = "give -, a file that ends in .jsonl, .json, .csv (each also with .gz or .zst), .parquet or .db, or a URL that " +
	"starts with postgres, mysql, mongodb, elastic+http, kafka, amqp, webhook+http or jsonrpc+http"

// schemePrefix wants two letters, since C://out.csv is a path on Windows.
var schemePrefix = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://`)

// nearURL is a URL with a slip in its start, such as a space or a missing slash.
var nearURL = regexp.MustCompile(`^\s*[A-Za-z][A-Za-z0-9+.:-]+:/`)

// schemeOf returns a destination's scheme in lower case, or "" for a file.
func schemeOf(destination string) string {
	return strings.ToLower(strings.TrimSuffix(schemePrefix.FindString(destination), "://"))
}

// Sink opens the sink for a destination. If the sink is an io.Closer, the
// caller closes it. A mistake in the destination is an [ErrUnknown] or an
// [address.ErrInvalid].
func Sink(ctx context.Context, destination string, stdout io.Writer) (sink trawl.Sink, err error) {
	shown, _ := redact.URL(destination)
	switch scheme := schemeOf(destination); scheme {
	case "":
		sink, err = fileSink(ctx, destination, stdout)
	case "postgres", "postgresql":
		sink, err = postgres.Open(ctx, scheme+destination[len(scheme):])
	case "mysql", "mariadb":
		sink, err = mysql.Open(ctx, destination)
	default:
		sink, known, err := serviceSink(ctx, scheme, destination)
		if !known {
			err = fmt.Errorf("%w kind of output %q; %s", ErrUnknown, shown, kinds)
		}
		return sink, redact.Error(err, destination)
	}
	if errors.Is(err, ErrUnknown) {
		err = fmt.Errorf("%w kind of output %q; %s", err, shown, kinds)
	} else if err != nil {
		err = fmt.Errorf("output %s: %w", shown, err)
	}
	if err != nil {
		return nil, redact.Error(err, destination)
	}
	return sink, nil
}

func fileSink(ctx context.Context, destination string, stdout io.Writer) (trawl.Sink, error) {
	if destination == "-" {
		return file.Stream(stdout), nil
	}
	path, options := filename.Cut(destination)
	if _, hasPassword := redact.URL(path); hasPassword || nearURL.MatchString(path) {
		return nil, ErrUnknown // or it would become folders, named with the password
	}
	name := strings.ToLower(path)
	uncompressed := strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")
	var config file.Config
	switch filepath.Ext(name) {
	case ".db", ".sqlite", ".sqlite3":
		return sqlite.Open(ctx, destination)
	case ".parquet":
		split, err := splitSize(options)
		if err != nil {
			return nil, err
		}
		return parquet.Config{Split: split}.Open(path)
	}
	switch filepath.Ext(uncompressed) {
	case ".csv":
		config.RawCSV = options.Choice("formulas", "escape", "keep") == "keep"
	case ".jsonl", ".ndjson", ".json":
	default:
		return nil, ErrUnknown
	}
	var err error
	if config.Split, err = splitSize(options); err != nil {
		return nil, err
	}
	return config.Open(path)
}

// splitSize reads a file's last option. It wants a unit, since a bare number may
// be meant as a count of items.
func splitSize(options *address.Options) (int64, error) {
	text := options.Text("split")
	if err := options.Err(); err != nil || text == "" {
		return 0, err
	}
	size, err := quantity.Size(text)
	if err != nil || !strings.ContainsFunc(text, unicode.IsLetter) {
		return 0, address.Invalid("split is %q; give a size with its unit, such as 500MB or 1GiB", text)
	}
	return size, nil
}

// Storable returns a destination as it may be kept with a run, so that a later
// command in another folder finds it. ok is false if that leaves out a secret,
// and the result is then only for showing.
func Storable(destination string) (stored string, ok bool) {
	if destination == "-" || schemeOf(destination) != "" {
		shown, hadSecret := redact.URL(destination)
		return shown, !hadSecret
	}
	abs, err := filename.Abs(destination)
	if err != nil {
		return destination, false
	}
	return abs, true
}

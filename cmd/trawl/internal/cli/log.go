package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

type logFlags struct {
	verbose bool
	file    string
}

func (f *logFlags) register(flags *pflag.FlagSet) {
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "log each fetch")
	flags.StringVar(&f.file, "log-file", "", "also append the log to `FILE`; with -v, fetches are logged only there")
}

// open returns the logger for a crawl, and a function that closes its file.
func (f *logFlags) open(s *screen) (*slog.Logger, func(), error) {
	level := slog.LevelInfo
	if f.verbose {
		level = slog.LevelDebug
	}
	if f.file == "" {
		return slog.New(screenHandler{screen: s, level: level}), func() {}, nil
	}
	file, err := os.OpenFile(f.file, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o666)
	if err != nil {
		return nil, nil, fmt.Errorf("opening the log file: %w", err)
	}
	both := slog.NewMultiHandler(screenHandler{screen: s, level: slog.LevelInfo}, slog.NewTextHandler(file, &slog.HandlerOptions{Level: level}))
	return slog.New(both), func() { _ = file.Close() }, nil
}

// fileOnly marks a record that the screen shows in a form of its own.
type fileOnly struct{}

// screenHandler logs for a person: a plain line, with no time or level.
type screenHandler struct {
	screen *screen
	level  slog.Level
	attrs  []slog.Attr
}

func (h screenHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= h.level && ctx.Value(fileOnly{}) == nil
}

func (h screenHandler) Handle(_ context.Context, record slog.Record) error {
	var line strings.Builder
	if record.Level >= slog.LevelWarn {
		line.WriteString("warning: ")
	}
	line.WriteString(record.Message)
	record.AddAttrs(h.attrs...)
	record.Attrs(func(attr slog.Attr) bool {
		line.WriteString("  " + attr.String())
		return true
	})
	h.screen.printf("%s", clean(line.String()))
	return nil
}

func (h screenHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

func (h screenHandler) WithGroup(string) slog.Handler { return h }

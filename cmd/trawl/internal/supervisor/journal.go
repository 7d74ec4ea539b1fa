package supervisor

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	logKey      = "log"
	progressKey = "progress"

	// A log keeps its first lines and its last.
	logHead, logTail = 100, 400
	maxLogLine       = 2000
	// At maxSamples, half of them go.
	maxSamples = 400
	saveEvery  = 5 * time.Second
)

// LogLine is a line of a run's log.
type LogLine struct {
	// Number counts from 1. It jumps where lines of a long log were dropped.
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	Level  string    `json:"level"`
	Text   string    `json:"text"`
}

// Sample is how far a run had come at a time.
type Sample struct {
	Time   time.Time `json:"time"`
	Pages  int64     `json:"pages"` // done, missing or failed
	Failed int64     `json:"failed"`
	Items  int64     `json:"items"`
}

// journal is the log and the progress of a run, both of bounded size.
type journal struct {
	run frontier.Run

	mu                   sync.Mutex
	lines                []LogLine
	samples              []Sample
	newLines, newSamples bool
	saved                time.Time
}

func openJournal(ctx context.Context, run frontier.Run) (*journal, error) {
	j := &journal{run: run}
	if err := frontier.GetJSON(ctx, run, logKey, &j.lines); err != nil {
		return nil, err
	}
	return j, frontier.GetJSON(ctx, run, progressKey, &j.samples)
}

func (j *journal) read() ([]LogLine, []Sample) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return append([]LogLine{}, j.lines...), append([]Sample{}, j.samples...)
}

func (j *journal) add(line LogLine) {
	j.mu.Lock()
	defer j.mu.Unlock()
	line.Number = 1
	if len(j.lines) > 0 {
		line.Number = j.lines[len(j.lines)-1].Number + 1
	}
	if len(j.lines) >= logHead+logTail {
		j.lines = slices.Delete(j.lines, logHead, logHead+1)
	}
	j.lines = append(j.lines, line)
	j.newLines = true
}

func (j *journal) sample(now time.Time, c engine.Counts) {
	j.mu.Lock()
	defer j.mu.Unlock()
	next := Sample{now.UTC().Truncate(time.Millisecond), c.Done + c.Missing + c.Failed, c.Failed, c.Items}
	same := func(s Sample) bool {
		s.Time = next.Time
		return s == next
	}
	if n := len(j.samples); n >= 2 && same(j.samples[n-1]) && same(j.samples[n-2]) {
		j.samples[n-1] = next // a period without progress takes two samples, however long it is
		return
	}
	if len(j.samples) >= maxSamples {
		j.samples = downsample(j.samples)
	}
	j.samples = append(j.samples, next)
	j.newSamples = true
}

// downsample returns at most half of the samples, as evenly spread in time as they allow.
func downsample(samples []Sample) []Sample {
	last := samples[len(samples)-1]
	step := time.Second // doubled, so that each thinning keeps to the grid of the one before
	for step*(maxSamples/2-2) < last.Time.Sub(samples[0].Time) {
		step *= 2
	}
	kept := slices.CompactFunc(samples[:len(samples)-1], func(a, b Sample) bool {
		return a.Time.Sub(samples[0].Time)/step == b.Time.Sub(samples[0].Time)/step
	})
	return append(kept, last)
}

// save stores what is new: log lines at once, and samples every saveEvery or if last is set.
func (j *journal) save(ctx context.Context, last bool) (err error) {
	j.mu.Lock()
	newLines := j.newLines
	newSamples := last || j.newSamples && time.Since(j.saved) >= saveEvery
	j.newLines = false
	if newSamples {
		j.newSamples, j.saved = false, time.Now()
	}
	j.mu.Unlock()
	if !newLines && !newSamples {
		return nil
	}
	lines, samples := j.read()
	if newLines || last {
		err = frontier.PutJSON(ctx, j.run, logKey, lines)
	}
	if newSamples && err == nil {
		err = frontier.PutJSON(ctx, j.run, progressKey, samples)
	}
	return err
}

func (j *journal) handler() slog.Handler { return journalHandler{journal: j} }

// journalHandler logs to a journal, from the level Info up.
type journalHandler struct {
	journal *journal
	attrs   []slog.Attr
}

func (journalHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo
}

func (h journalHandler) Handle(_ context.Context, record slog.Record) error {
	text := plainLine(record, h.attrs)
	if len(text) > maxLogLine {
		text = strings.ToValidUTF8(text[:maxLogLine], "") + "…"
	}
	h.journal.add(LogLine{Time: record.Time.UTC().Truncate(time.Millisecond), Level: strings.ToLower(record.Level.String()), Text: text})
	return nil
}

func (h journalHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return journalHandler{h.journal, slices.Concat(h.attrs, attrs)}
}

func (h journalHandler) WithGroup(string) slog.Handler { return h }

// plainLine writes a record's message and attributes for a person, and then more attributes.
func plainLine(record slog.Record, more []slog.Attr) string {
	parts := []string{record.Message}
	record.Attrs(func(attr slog.Attr) bool {
		parts = append(parts, attr.String())
		return true
	})
	for _, attr := range more {
		parts = append(parts, attr.String())
	}
	return strings.Join(parts, "  ")
}

package supervisor

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/trawl/trawl/engine"
)

func TestALongLogKeepsItsEnds(t *testing.T) {
	var j journal
	log := slog.New(j.handler())
	log.Debug("a fetch")
	for i := range 2000 {
		log.Warn("line", "i", i)
	}
	log.Info(strings.Repeat("竹", maxLogLine))
	lines, _ := j.read()
	first, last := lines[0], lines[len(lines)-1]
	if len(lines) != logHead+logTail || first.Text != "line  i=0" || first.Level != "warn" || last.Number != 2001 || lines[logHead].Number != 2002-logTail {
		t.Errorf("%d lines, from %+v to number %d", len(lines), first, last.Number)
	}
	if len(last.Text) > maxLogLine+len("…") || !utf8.ValidString(last.Text) {
		t.Errorf("a long line became %d bytes", len(last.Text))
	}
}

func TestADaysProgressIsBoundedAndEven(t *testing.T) {
	var j journal
	const day = 24 * 60 * 60
	for second := range int64(day) {
		j.sample(time.Unix(second, 0), engine.Counts{Done: second})
	}
	_, samples := j.read()
	if len(samples) > maxSamples || samples[0].Pages != 0 || samples[len(samples)-1].Pages != day-1 {
		t.Fatalf("%d samples, from %+v to %+v", len(samples), samples[0], samples[len(samples)-1])
	}
	for i, s := range samples[1:] {
		if gap := s.Pages - samples[i].Pages; gap > day/60 {
			t.Fatalf("no sample for %d s before %+v", gap, s)
		}
	}
	for second := range int64(1000) {
		j.sample(time.Unix(day+second, 0), engine.Counts{Done: day})
	}
	if _, samples = j.read(); len(slices.DeleteFunc(samples, func(s Sample) bool { return s.Pages < day })) > 2 {
		t.Error("a standstill took more than two samples")
	}
}

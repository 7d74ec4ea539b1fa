// Package sinktest is the one conformance suite for every sink. A package adopts
// it with
//
//	func TestMain(m *testing.M) { sinktest.Main(m, open) }
//
//	func TestConformance(t *testing.T) {
//		sinktest.Run(t, sinktest.Backend{Open: open, Fresh: ..., Read: ..., Server: ...})
//	}
package sinktest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trawl/trawl"
)

// Opener opens the sink for a destination. The suite closes a sink that is an io.Closer.
type Opener func(ctx context.Context, destination string) (trawl.Sink, error)

// Backend is a kind of sink under test.
type Backend struct {
	Open Opener
	// Fresh returns a destination that holds nothing.
	Fresh func(t *testing.T) string
	// Read returns all that has arrived at a destination, repeats included, in any
	// order. It is called once for each, after the sink is closed. Values in Data
	// are compared as text, a null as no value, and FetchedAt to the second.
	Read func(t *testing.T, destination string) []trawl.Item
	// Table is set instead of Read for a destination that has rows and columns. It
	// returns the table with a name, or a file's only one.
	Table func(t *testing.T, destination, name string) Table
	// Types is set if columns have types. It has those for true, 7, 1.5, a text and a list.
	Types []string
	// Stream says that an item may arrive more than once.
	Stream bool
	// Removing is set for a database, which holds the items and not their changes.
	// It returns a destination with the option removals=delete, as [WithRemovals] does.
	Removing func(destination string) string
	// Server, if set, is killed and started again. A *testserver.Process is one.
	Server Server
	// Refused, if set, is data that the destination cannot take in an item of
	// [Type], beside the items of [Items].
	Refused json.RawMessage
}

// Server is what a destination runs on.
type Server interface {
	Kill()
	Start(t testing.TB)
}

// Run checks a backend. Its cases run one at a time, the server's restart last.
func Run(t *testing.T, b Backend) {
	if b.Table != nil {
		b.Read = func(t *testing.T, dest string) []trawl.Item { return b.Table(t, dest, Type).items(t) }
		t.Run("typed columns", b.typedColumns)
		t.Run("types that clash", b.typesThatClash)
		t.Run("awkward names", b.awkwardNames)
	}
	t.Run("repeated delivery", b.repeatedDelivery)
	t.Run("a later run", b.laterRun)
	t.Run("kill in mid-batch", b.killInMidBatch)
	t.Run("rejection", b.rejection)
	t.Run("awkward values", b.awkwardValues)
	t.Run("text stays text", b.textStaysText)
	t.Run("changes", b.changes)
	if b.Removing != nil {
		t.Run("jobs and types", b.jobsAndTypes)
		t.Run("delete while listing", b.deleteWhileListing)
	}
	if b.Server != nil {
		t.Run("server restart", b.serverRestart)
	}
}

func (b Backend) repeatedDelivery(t *testing.T) {
	dest, items := b.Fresh(t), Items(0, 300)
	s := b.begin(t, dest, 1, nil)
	s.mustWrite(t, items[:100])
	stored := s.checkpoint()
	s.mustWrite(t, items[100:200]) // and the process ends before this is noted
	s.close(t)

	s = b.begin(t, dest, 1, stored)
	s.mustWrite(t, items[100:]) // a batch need not come again in the same shape
	s.publish(t)
	b.expect(t, dest, items)
}

func (b Backend) laterRun(t *testing.T) {
	dest, first, second := b.Fresh(t), Items(0, 10), Items(0, 10)
	second[3].Data = json.RawMessage(`{"n":3,"title":"changed"}`)
	second[4].Data = json.RawMessage(`{"n":4}`)
	b.whole(t, dest, 1, first)
	b.whole(t, dest, 2, second)
	if b.Stream {
		second = append(second, first...)
	}
	b.expect(t, dest, second)
}

func (b Backend) rejection(t *testing.T) {
	dest, items := b.Fresh(t), Items(0, 20)
	items[7].Data = json.RawMessage(`{"n":NaN}`)
	want := 1
	if b.Refused != nil {
		items[13].Data, want = b.Refused, 2
	}
	taken, rejections := b.deliver(t, dest, items)
	if len(rejections) != want || rejections[7] == nil || b.Refused != nil && rejections[13] == nil {
		t.Errorf("the wrong items were rejected: %.300v", map[int]error(rejections))
	}
	b.expect(t, dest, taken)
}

var huge = sync.OnceValue(func() string { return strings.Repeat("twenty bytes of text", 1<<20) })

// abridge names the huge text, if it has come whole, since to encode and decode
// it is slow under the race detector.
func abridge(text string) string {
	if len(text) < 20<<20 {
		return text
	}
	start := max(strings.Index(text, huge()[:20]), 0)
	if rest, whole := strings.CutPrefix(text[start:], huge()); whole {
		return text[:start] + "(the huge text)" + rest
	}
	return text
}

// awkwardValues checks that what a sink cannot take is rejected, never changed.
func (b Backend) awkwardValues(t *testing.T) {
	values := []string{`a\u0000b`, "a\xffb", `a\ud800b`, huge()}
	dest, items := b.Fresh(t), Items(0, 2*len(values)+1)
	for i, value := range values {
		items[2*i+1].Data = json.RawMessage(`{"title":"` + value + `"}`)
	}
	taken, rejections := b.deliver(t, dest, items)
	for i, why := range rejections {
		if i%2 == 0 {
			t.Errorf("the ordinary item %d was rejected: %.300v", i, why)
		}
	}
	b.expect(t, dest, taken)
}

func (b Backend) textStaysText(t *testing.T) {
	titles := []string{
		"=1+1", "@SUM(A1)", `<img src=x onerror="alert(1)">`, "'); DROP TABLE page; --", `\'; -- ? $1 %s`,
		"\x1b]0;title\a\x1b[2J\u009b", "a,b\n\"c\"\td", " 中文标题 😀 ", "007", "NULL", `\N`, `{"$gt":""}`,
	}
	dest, items := b.Fresh(t), Items(0, len(titles))
	for i, title := range titles {
		items[i].Data, _ = json.Marshal(map[string]string{"title": title}) // strings always marshal
	}
	b.whole(t, dest, 1, items)
	b.expect(t, dest, items)
}

func (b Backend) serverRestart(t *testing.T) {
	dest, items := b.Fresh(t), Items(0, 300)
	s := b.begin(t, dest, 1, nil)
	s.mustWrite(t, items[:100])
	b.Server.Kill()
	// Twice, since a broken connection and a refused one are different errors.
	for range 2 {
		if err := s.Write(t.Context(), items[100:200]); !asksForRetry(err) {
			t.Errorf("with the server gone, Write gave %v; want a trawl.Error with Retry", err)
		}
	}
	b.Server.Start(t)
	s.mustWrite(t, items[100:200])
	s.mustWrite(t, items[200:])
	s.publish(t)
	b.expect(t, dest, items)
}

// deliver makes a whole run of one batch, and returns the items that were taken.
func (b Backend) deliver(t *testing.T, dest string, items []trawl.Item) (taken []trawl.Item, rejections trawl.Rejections) {
	t.Helper()
	s := b.begin(t, dest, 1, nil)
	if err := s.persist(t.Context(), items); err != nil && !errors.As(err, &rejections) {
		t.Fatalf("Write: %.500v", err)
	}
	s.publish(t)
	for i, item := range items {
		if why, rejected := rejections[i]; !rejected {
			taken = append(taken, item)
		} else if why == nil || why.Error() == "" {
			t.Errorf("item %d was rejected without a reason", i)
		}
	}
	return taken, rejections
}

// Type is the type of the suite's items.
const Type = "page"

// Items returns n small items, numbered from first.
func Items(first, n int) []trawl.Item {
	items := make([]trawl.Item, n)
	for i := range items {
		k := first + i
		items[i] = trawl.Item{
			// Real IDs are hashes, so an index gets them in no order.
			Type: Type, ID: fmt.Sprintf("%016x%016x", uint64(k)*0x9E3779B97F4A7C15, k), Job: "suite",
			URL:       fmt.Sprintf("http://localhost/%d", k),
			FetchedAt: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
			Data:      fmt.Appendf(nil, `{"n":%d,"title":"Page %d"}`, k, k),
		}
	}
	return items
}

// Benchmark reports how many new small items a second a sink takes, in batches
// of the engine's size.
func Benchmark(b *testing.B, open Opener, destination string) {
	const batch = 1000
	s := Backend{Open: open}.begin(b, destination, 1, nil)
	s.mustWrite(b, Items(0, batch)) // makes the table or topic
	written := 0
	for b.Loop() {
		written += batch
		s.mustWrite(b, Items(written, batch))
	}
	b.ReportMetric(float64(written)/b.Elapsed().Seconds(), "items/s")
	s.publish(b)
}

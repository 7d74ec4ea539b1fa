package crashlog

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// life is one process, which parses a page. Its death leaves the file as it was
// at that moment.
type life struct {
	size     int
	parse    time.Duration
	crashes  bool          // at the end of the parse
	killedAt time.Duration // if set, from outside
}

func (c life) run(t *testing.T, path string) error {
	l, err := Open(path, &Gate{})
	must(t, err)
	left := make(chan []byte, 1)
	die := sync.OnceFunc(func() {
		content, _ := os.ReadFile(path)
		left <- content
	})
	if c.killedAt > 0 {
		defer time.AfterFunc(c.killedAt, die).Stop()
	}
	err = l.Parse(t.Context(), frontier.NewKey("page"), c.size, func() {
		time.Sleep(c.parse)
		if c.crashes {
			die()
		}
	})
	die()
	l.Close()
	must(t, os.WriteFile(path, <-left, 0o600))
	return err
}

func TestAPageThatKeepsKillingTheProcessFails(t *testing.T) {
	for name, c := range map[string]struct {
		life
		deaths int
	}{
		"large":                    {life{size: 1 << 20, crashes: true}, 3},
		"small":                    {life{size: 100, crashes: true}, 4},
		"late, with little memory": {life{size: 1 << 20, parse: time.Second, crashes: true}, 7},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "log")
				for range c.deaths {
					must(t, c.run(t, path))
				}
				for range 2 { // the process may die again before the commit
					if err := c.run(t, path); !errors.Is(err, ErrKillsProcess) {
						t.Fatalf("after %d deaths: %v", c.deaths, err)
					}
				}
			})
		})
	}
}

func TestKillsFromOutsideFailNoPage(t *testing.T) {
	// Each kill comes before the parse can end.
	for _, period := range []time.Duration{time.Millisecond, 500 * time.Millisecond, 1050 * time.Millisecond, 2 * time.Second, 9 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "log")
			for kill := range 20 {
				if err := (life{size: 1 << 20, parse: period + time.Second, killedAt: period}).run(t, path); err != nil {
					t.Fatalf("after %d kills, every %v: %v", kill, period, err)
				}
			}
		})
	}
}

func TestASuspectIsParsedAloneAndThenCleared(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	must(t, life{size: 1 << 20, crashes: true}.run(t, path))
	gate := &Gate{waited: maxWait}
	l, err := Open(path, gate)
	must(t, err)
	defer l.Close()
	var parsed atomic.Int32
	for _, wantAlone := range []bool{true, false} {
		must(t, l.Parse(t.Context(), frontier.NewKey("page"), 1<<20, func() {
			parsed.Add(1)
			open := gate.mu.TryRLock()
			if open {
				gate.mu.RUnlock()
			}
			if open == wantAlone {
				t.Errorf("parse %d: others may be parsed: %v", parsed.Load(), open)
			}
		}))
	}
	if parsed.Load() != 2 {
		t.Errorf("%d parses", parsed.Load())
	}
}

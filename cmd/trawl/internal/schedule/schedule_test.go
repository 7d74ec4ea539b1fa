package schedule

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/store/sqlite"
)

// world is a store, a clock, and jobs whose runs end at once.
type world struct {
	*testing.T
	store frontier.Store
	dir   string

	mu      sync.Mutex
	now     time.Time
	started []Schedule
	refusal error
	// die, if set, is called when a run has been made, and Start never returns in time.
	die context.CancelFunc
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, dir: t.TempDir(), now: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)}
	handle, err := sqlite.Open(filepath.Join(w.dir, "trawl.db"))
	w.check(err)
	t.Cleanup(func() { w.check(handle.Close()) })
	w.store = frontier.Unwrap(handle)
	return w
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) Start(ctx context.Context, s Schedule) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refusal != nil {
		return w.refusal
	}
	run, err := w.store.Create(ctx, s.Job, []byte("{}"))
	if err != nil {
		return err
	}
	w.started = append(w.started, s)
	if _, err = run.Move(ctx, frontier.Unfinished(), frontier.Finished, ""); w.die != nil {
		w.die()
		return ctx.Err()
	}
	return err
}

// write saves a "spider", which here is JOB|CRON|on_start.
func (w *world) write(name, text string) string {
	path := filepath.Join(w.dir, name)
	w.check(os.WriteFile(path+".new", []byte(text), 0o644))
	w.check(os.Rename(path+".new", path))
	return path
}

func (w *world) config(files ...string) Config {
	return Config{Store: w.store, Jobs: w, Files: files, Now: func() time.Time { return w.now }, Load: func(path string) (Schedule, error) {
		text, err := os.ReadFile(path)
		parts := strings.Split(string(text)+"||", "|")
		return Schedule{Job: parts[0], Cron: parts[1], Timezone: "UTC", OnStart: parts[2] != ""}, err
	}}
}

func (w *world) serve(files ...string) *Scheduler {
	s, err := New(w.Context(), w.config(files...))
	w.check(err)
	return s
}

// pass lets time go by, has the servers look at once, and checks the number of runs so far.
func (w *world) pass(d time.Duration, runs int, servers ...*Scheduler) {
	w.Helper()
	w.now = w.now.Add(d)
	var ticks sync.WaitGroup
	for _, s := range servers {
		ticks.Go(func() {
			if err := s.Tick(w.Context()); err != nil {
				w.Error(err)
			}
		})
	}
	if ticks.Wait(); len(w.started) != runs {
		w.Fatalf("%d runs by %v, want %d", len(w.started), w.now, runs)
	}
}

const (
	nightly = "shop|0 2 * * *"
	toTwo   = 14 * time.Hour
	day     = 24 * time.Hour
)

func TestEachFiringHappensOnceAmongServers(t *testing.T) {
	w := newWorld(t)
	path := w.write("shop.yaml", nightly)
	servers := []*Scheduler{w.serve(path), w.serve(path), w.serve(path), w.serve()}
	w.pass(toTwo-time.Second, 0, servers...)
	w.pass(time.Second, 1, servers...)
	for night := 2; night < 20; night++ {
		w.pass(day-time.Second, night-1, servers...)
		w.pass(time.Second, night, servers...)
	}
	w.pass(day, 19, servers[3])
	if all, err := servers[3].List(t.Context()); err != nil || len(all) != 1 || !all[0].Elsewhere || !all[0].Due {
		t.Errorf("a server without the file lists %+v, %v", all, err)
	}
}

func TestStoreOnlyLeavesFiringToOthers(t *testing.T) {
	w := newWorld(t)
	cfg := w.config(w.write("shop.yaml", nightly))
	cfg.StoreOnly = true
	s, err := New(t.Context(), cfg)
	w.check(err)
	w.pass(day, 0, s)
	w.pass(0, 1, w.serve(cfg.Files...))
}

func TestMissedFiringsRunOnce(t *testing.T) {
	w := newWorld(t)
	path := w.write("shop.yaml", nightly)
	w.serve(path)
	w.now = w.now.Add(3 * day)
	s := w.serve(path)
	w.pass(0, 1, s)
	w.pass(time.Hour, 1, s)
	w.pass(-2*day, 1, s) // the machine's clock is set back
	w.pass(2*day, 1, s)
}

func TestARunWaitsForItsPredecessor(t *testing.T) {
	w := newWorld(t)
	s := w.serve(w.write("shop.yaml", nightly))
	w.pass(toTwo, 1, s)
	release, err := w.store.Claim(t.Context(), "shop")
	w.check(err)
	w.pass(day, 1, s)
	w.pass(day, 1, s)
	release()
	w.pass(time.Second, 2, s)
	w.pass(time.Hour, 2, s)
}

func TestAFailedStartIsShownAndTriedAgain(t *testing.T) {
	w := newWorld(t)
	s := w.serve(w.write("shop.yaml", nightly))
	w.refusal = errors.New("the database is away")
	w.pass(toTwo, 0, s)
	if got, _ := s.Get(t.Context(), "shop"); !got.Due || got.Error != "the database is away" {
		t.Errorf("after a failed start: %+v", got)
	}
	w.refusal = nil
	w.pass(time.Second, 0, s)
	w.pass(claimTTL, 1, s)
	if got, _ := s.Get(t.Context(), "shop"); got.Due || got.Error != "" || !got.Fired.Equal(w.now) {
		t.Errorf("after a start: %+v", got)
	}
}

func TestAServerThatDiesWhileFiring(t *testing.T) {
	w := newWorld(t)
	path := w.write("shop.yaml", nightly)
	dying, other := w.serve(path), w.serve(path)

	w.now = w.now.Add(toTwo)
	_, err := dying.claim(t.Context(), "shop") // before it has made the run
	w.check(err)
	w.pass(time.Second, 0, other)
	w.pass(claimTTL, 1, other)

	var ctx context.Context
	ctx, w.die = context.WithCancel(t.Context()) // after it has
	w.now = w.now.Add(day)
	w.check(dying.Tick(ctx))
	w.die = nil
	w.pass(claimTTL, 2, other)
	w.pass(claimTTL, 2, other)
	w.pass(day, 3, other)
}

func TestOnStart(t *testing.T) {
	w := newWorld(t)
	path := w.write("shop.yaml", nightly+"|on_start")
	w.pass(0, 1, w.serve(path), w.serve(path))
	w.pass(time.Second, 1, w.serve(path))
	w.pass(time.Hour, 1)
	w.pass(0, 2, w.serve(path))
}

func TestChangedFiles(t *testing.T) {
	w := newWorld(t)
	s := w.serve(w.write("shop.yaml", nightly))
	w.write("shop.yaml", "shop|0 13 * * *")
	w.pass(0, 0, s)
	w.pass(time.Hour, 1, s)
	w.write("shop.yaml", "shop|nonsense") // keeps its times
	w.pass(day, 2, s)
	w.write("shop.yaml", "store|0 14 * * *")
	w.pass(0, 2, s)
	if w.pass(day, 3, s); w.started[2].Job != "store" {
		t.Errorf("a renamed spider ran as %s", w.started[2].Job)
	}
	w.write("shop.yaml", "store|")
	if w.pass(day, 3, s); s.fileOf("store") != "" {
		t.Error("a schedule that was taken out is still there")
	}

	_, err := New(t.Context(), w.config(w.write("a.yaml", nightly), w.write("b.yaml", nightly), "absent.yaml"))
	if _, ok := errors.AsType[FileError](err); !ok || !strings.Contains(err.Error(), "both schedule") || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("bad files: %v", err)
	}
	if all, _ := s.List(t.Context()); len(all) != 0 {
		t.Errorf("bad files left %+v", all)
	}
}

func TestSetAndRemove(t *testing.T) {
	w := newWorld(t)
	s := w.serve(w.write("shop.yaml", "shop|0 0 1 6 *"))
	if _, err := s.Set(t.Context(), Schedule{Job: "shop", Cron: "@daily"}); !errors.Is(err, ErrFromFile) {
		t.Errorf("setting a file's schedule: %v", err)
	}
	got, err := s.Set(t.Context(), Schedule{Job: "news", Cron: "0 2 * * *", Timezone: "Asia/Shanghai"})
	if err != nil || len(got.Next) != shownTimes || got.Next[0].Format(time.RFC3339) != "2026-01-02T02:00:00+08:00" {
		t.Fatalf("%+v, %v", got, err)
	}
	if w.pass(6*time.Hour, 1, w.serve()); w.started[0].Job != "news" {
		t.Errorf("the job was %s", w.started[0].Job)
	}
	w.check(s.Remove(t.Context(), "news"))
	if w.pass(day, 1, s); !errors.Is(s.Remove(t.Context(), "news"), ErrNone) {
		t.Error("a schedule was removed twice")
	}
}

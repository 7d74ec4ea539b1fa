package frontiertest

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/trawl/trawl/internal/frontier"
)

var jobTests = map[string]func(*fixture){
	"runs are numbered, kept apart and deleted": func(f *fixture) {
		first := f.start("b", unlimited, "h/1")
		first.done(first.lease("h/1"))
		f.ok(first.queue.Close())
		first.releaseClaim()
		second, other := f.start("b", unlimited, "h/1", "h/2"), f.start("a", unlimited, "h/1")
		f.equal("number and spec", []any{second.info().Number, string(second.info().Spec)}, []any{2, "spec"})
		jobs, err := f.store.Jobs(f.ctx)
		f.ok(err)
		f.equal("jobs", jobs, []string{"a", "b"})

		f.ok(first.run.Delete(f.ctx))
		second.counts(counts{frontier.PageQueued: 2})
		f.ok(second.queue.Close())
		f.ok(second.run.Delete(f.ctx))
		_, errRuns := f.store.Runs(f.ctx, "b")
		if _, err := first.run.Info(f.ctx); !errors.Is(err, frontier.ErrNoJob) || !errors.Is(errRuns, frontier.ErrNoJob) {
			f.Errorf("after deleting: %v and %v, want ErrNoJob", err, errRuns)
		}
		f.equal("the other job's pages", other.drain(noLinks), []string{"h/1"})
	},

	"a job has one owner": func(f *fixture) {
		c, elsewhere := f.start("job", unlimited), f.open()
		_, err := elsewhere.Claim(f.ctx, "job")
		if busy, ok := errors.AsType[*frontier.BusyError](err); !ok || busy.Owner == "" {
			f.Fatalf("a second claim: %v, want a BusyError that names the owner", err)
		}
		f.equal("state while claimed", c.info().Shown(), frontier.Running)
		f.ok(c.queue.Close())
		c.releaseClaim()
		f.equal("state once let go", c.info().Shown(), frontier.Interrupted)
		release, err := elsewhere.Claim(f.ctx, "job")
		f.ok(err)
		release()
	},

	"a move from elsewhere is seen": func(f *fixture) {
		c := f.start("job", unlimited)
		seen := make(chan frontier.State)
		go func() {
			state, _ := c.run.Await(f.ctx, frontier.Running)
			seen <- state
		}()
		run, err := frontier.Latest(f.ctx, f.open(), "job")
		f.ok(err)
		f.ok(frontier.SetState(f.ctx, run, frontier.Paused))
		f.equal("awaited", <-seen, frontier.Paused)
		f.ok(frontier.SetState(f.ctx, run, frontier.Paused))
		f.ok(frontier.SetState(f.ctx, run, frontier.Stopped))
		f.equal("resuming a stopped run", frontier.SetState(f.ctx, run, frontier.Running), &frontier.StateError{Is: frontier.Stopped, Wanted: frontier.Running})
		f.equal("state and end", []any{c.info().State, c.info().Ended.IsZero()}, []any{frontier.Stopped, false})
	},

	"one of those who race to swap a value wins": func(f *fixture) {
		var wins atomic.Int32
		var racing sync.WaitGroup
		for _, store := range []frontier.Store{f.store, f.store, f.open(), f.open()} {
			racing.Go(func() {
				if won, err := store.Swap(f.ctx, "at/b", nil, []byte("\x00\xff")); err != nil {
					f.Error(err)
				} else if won {
					wins.Add(1)
				}
			})
		}
		racing.Wait()
		swap := func(key, old, next string) bool {
			won, err := f.store.Swap(f.ctx, key, []byte(old), []byte(next))
			f.ok(err)
			return won
		}
		f.equal("wins", wins.Load(), int32(1))
		f.equal("swaps",
			[]bool{swap("at/b", "other", "x"), swap("at/a", "", "1"), swap("at/a", "1", "2"), swap("at/c", "", "1"), swap("at/c", "1", ""), swap("AT/d", "", "1")},
			[]bool{false, true, true, true, true, true})
		keys, err := f.store.Keys(f.ctx, "at/")
		f.ok(err)
		f.equal("keys", keys, []string{"at/a", "at/b"})
		for key, want := range map[string][]byte{"at/a": []byte("2"), "at/b": {0, 255}, "at/c": nil} {
			value, err := f.store.Value(f.ctx, key)
			f.ok(err)
			f.equal(key, value, want)
		}
	},

	"no amendment is lost": func(f *fixture) {
		c := f.start("job", unlimited)
		var amending sync.WaitGroup
		for range 20 {
			amending.Go(func() {
				if err := c.queue.Update(f.ctx, "sum", func(old []byte) ([]byte, error) { return append(slices.Clip(old), '+'), nil }); err != nil {
					f.Error(err)
				}
			})
		}
		amending.Wait()
		f.ok(c.queue.Update(f.ctx, "sum", func([]byte) ([]byte, error) { return nil, nil }))
		c.restart()
		sum, err := c.queue.Load(f.ctx, "sum")
		f.ok(err)
		f.equal("amendments", len(sum), 20)
	},

	"values last": func(f *fixture) {
		c := f.start("job", unlimited, "h/1")
		load := func(key string) string {
			value, err := c.queue.Load(f.ctx, key)
			f.ok(err)
			return string(value)
		}
		f.ok(c.run.Put(f.ctx, "put", []byte("\x00\xff")))
		f.equal("before Keep", load("kept"), "")
		c.queue.Save("kept", []byte("1"))
		f.equal("after Keep", load("kept"), "1")
		c.done(c.lease("h/1"))
		stored, err := c.run.Get(f.ctx, "kept")
		f.ok(err)
		f.equal("after Commit", string(stored), "1")
		c.queue.Save("kept", []byte("2"))
		c.restart()
		f.equal("after a restart", []string{load("kept"), load("put")}, []string{"2", "\x00\xff"})
	},
}

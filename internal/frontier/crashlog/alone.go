package crashlog

import (
	"context"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	// The wait is several times as long as the suspect's earlier parses lasted, so
	// a kill from outside is far more likely to hit the wait than the parse.
	minWait    = time.Second
	maxWait    = time.Minute
	waitFactor = 5

	// A crash points to the page if it comes this soon after the parse began, or
	// once the process has taken this much more memory.
	soon       = 100 * time.Millisecond
	muchMemory = 128 << 20

	sampleInterval = 20 * time.Millisecond
)

// Gate lets a suspect be parsed while no other page is. The logs of all jobs on a
// store share one. The zero value is ready.
type Gate struct {
	mu     sync.RWMutex
	waited time.Duration // one wait serves all suspects
}

func (l *Log) beginSuspect(ctx context.Context, e entry) (end func(), err error) {
	if e.score >= maxScore {
		return nil, ErrKillsProcess // it stays listed, in case another crash comes before the commit
	}
	l.gate.mu.Lock()
	if err := l.wait(ctx, e); err != nil {
		l.gate.mu.Unlock()
		return nil, err
	}
	e.phase = likelyCause
	l.write(e)
	done := make(chan struct{})
	var watching sync.WaitGroup
	began, memory := time.Now(), memoryInUse()
	watching.Go(func() { l.watch(e, began, memory, done) })
	return func() {
		close(done)
		watching.Wait()
		l.remove(e)
		l.gate.mu.Unlock()
	}, nil
}

func (l *Log) wait(ctx context.Context, e entry) error {
	wait := min(minWait+waitFactor*e.spent, maxWait)
	if wait <= l.gate.waited {
		return nil
	}
	e.phase = waiting
	l.write(e)
	frontier.Sleep(ctx, nil, time.Now().Add(wait-l.gate.waited))
	if ctx.Err() != nil {
		e.phase = suspected
		l.write(e)
		return ctx.Err()
	}
	l.gate.waited = wait
	return nil
}

// watch keeps a suspect's entry up to date, since a crash gives no warning.
func (l *Log) watch(e entry, began time.Time, memory int64, done <-chan struct{}) {
	tick := time.NewTicker(sampleInterval)
	defer tick.Stop()
	earlier := e.spent
	for {
		select {
		case <-done:
			return
		case <-tick.C:
		}
		elapsed := time.Since(began)
		e.phase, e.spent = parsingAlone, earlier+elapsed
		if elapsed < soon || memoryInUse()-memory > muchMemory {
			e.phase = likelyCause
		}
		l.write(e)
	}
}

// memoryInUse returns what the Go runtime has from the system.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

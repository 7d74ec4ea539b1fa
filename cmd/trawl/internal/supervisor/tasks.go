package supervisor

import (
	"context"
	"sync"
)

// taskGroup tracks a supervisor's goroutines, and serializes the changes to each job.
type taskGroup struct {
	ctx    context.Context // ends at shutdown; the parent of every run's context
	cancel context.CancelCauseFunc
	wg     sync.WaitGroup

	mu    sync.Mutex
	locks map[string]chan struct{} // by job; closed when the lock is released
}

func newTaskGroup() *taskGroup {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &taskGroup{ctx: ctx, cancel: cancel, locks: map[string]chan struct{}{}}
}

// close cancels every task and waits for it.
func (g *taskGroup) close() {
	g.mu.Lock()
	g.cancel(ErrClosing)
	g.mu.Unlock()
	g.wg.Wait()
}

func (g *taskGroup) locked(job string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.locks[job] != nil
}

// withLock calls change with the job's lock held. ctx limits only the wait for the
// lock: once a change has started, it continues even if the client has gone.
func (g *taskGroup) withLock(ctx context.Context, job string, change func(context.Context) error) error {
	if err := g.lock(ctx, job); err != nil {
		return err
	}
	defer g.unlock(job)
	err := change(g.ctx)
	if err != nil && g.ctx.Err() != nil {
		return ErrClosing
	}
	return err
}

func (g *taskGroup) lock(ctx context.Context, job string) error {
	g.mu.Lock()
	for g.locks[job] != nil {
		released := g.locks[job]
		g.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		g.mu.Lock()
	}
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return ErrClosing
	}
	g.locks[job] = make(chan struct{})
	g.wg.Add(1)
	return nil
}

func (g *taskGroup) unlock(job string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.locks[job])
	delete(g.locks, job)
	g.wg.Done()
}

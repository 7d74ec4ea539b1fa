package flow

import (
	"sync"
	"time"
)

// idleTimeout is how long a goroutine waits at least for its next task. To start one for each
// task would cost a busy crawl a new stack and new buffers for every page.
const idleTimeout = time.Second

// Workers is a bounded set of goroutines, which exist only while there is work.
type Workers[T any] struct {
	limit  int
	handle func(T) (abandoned bool)
	tasks  chan T
	done   sync.WaitGroup

	mu         sync.Mutex
	running    int
	unfinished int // tasks
}

// NewWorkers returns up to limit goroutines that call handle. queue more tasks may wait.
// handle reports whether Abandon was called for its task.
func NewWorkers[T any](limit, queue int, handle func(T) (abandoned bool)) *Workers[T] {
	return &Workers[T]{limit: limit, handle: handle, tasks: make(chan T, queue)}
}

// Submit adds a task. It waits while the queue is full.
func (w *Workers[T]) Submit(task T) {
	w.mu.Lock()
	w.unfinished++
	w.startIfNeeded()
	w.mu.Unlock()
	w.tasks <- task
}

// Abandon stops waiting for one task whose handler does not return, and for its goroutine.
func (w *Workers[T]) Abandon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unfinished--
	w.running--
	w.startIfNeeded()
	w.done.Done()
}

func (w *Workers[T]) startIfNeeded() {
	if w.running < min(w.unfinished, w.limit) {
		w.running++
		w.done.Add(1)
		go func() {
			abandoned := w.work()
			if !abandoned {
				w.done.Done()
			}
		}()
	}
}

// Close waits for all tasks. No Submit may run or follow.
func (w *Workers[T]) Close() {
	close(w.tasks)
	w.done.Wait()
}

func (w *Workers[T]) work() (abandoned bool) {
	idle := time.NewTimer(idleTimeout)
	defer idle.Stop()
	var busy bool // since the timer was set
	for {
		select {
		case task, open := <-w.tasks:
			if !open {
				return false
			}
			if abandoned := w.handle(task); abandoned {
				return true
			}
			busy = true
			w.mu.Lock()
			w.unfinished--
			w.mu.Unlock()
		case <-idle.C:
			if !busy && w.exitIfIdle() {
				return false
			}
			busy = false
			idle.Reset(idleTimeout)
		}
	}
}

// exitIfIdle removes the calling goroutine from the count if no task needs it. It then
// reports true, and the goroutine must end.
func (w *Workers[T]) exitIfIdle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running <= w.unfinished {
		return false
	}
	w.running--
	return true
}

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
	tasks  chan message[T]
	done   sync.WaitGroup

	mu         sync.Mutex
	running    int
	unfinished int         // tasks
	peak       int         // of unfinished, since the last check for idle goroutines
	check      *time.Timer // runs while there are goroutines; one for each would cost every task more
	closed     bool
}

// A message is a task, or tells the goroutine that gets it to end.
type message[T any] struct {
	task T
	exit bool
}

// NewWorkers returns up to limit goroutines that call handle. queue more tasks may wait.
// handle reports whether Abandon was called for its task.
func NewWorkers[T any](limit, queue int, handle func(T) (abandoned bool)) *Workers[T] {
	return &Workers[T]{limit: limit, handle: handle, tasks: make(chan message[T], queue)}
}

// Submit adds a task. It waits while the queue is full.
func (w *Workers[T]) Submit(task T) {
	w.mu.Lock()
	w.unfinished++
	w.peak = max(w.peak, w.unfinished)
	if w.check == nil {
		w.check = time.AfterFunc(idleTimeout, w.endIdle)
	}
	w.startIfNeeded()
	w.mu.Unlock()
	w.tasks <- message[T]{task: task}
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
	w.mu.Lock()
	w.closed = true
	if w.check != nil {
		w.check.Stop()
	}
	w.mu.Unlock()
	close(w.tasks)
	w.done.Wait()
}

func (w *Workers[T]) work() (abandoned bool) {
	for m := range w.tasks {
		if m.exit {
			break
		}
		if abandoned := w.handle(m.task); abandoned {
			return true
		}
		w.mu.Lock()
		w.unfinished--
		w.mu.Unlock()
	}
	return false
}

// endIdle ends the goroutines that no task has needed since the last check.
func (w *Workers[T]) endIdle() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	for w.running > w.peak && w.sendExit() {
		w.running--
	}
	w.peak = w.unfinished
	if w.running > 0 {
		w.check.Reset(idleTimeout)
	} else {
		w.check = nil
	}
}

func (w *Workers[T]) sendExit() (sent bool) {
	select {
	case w.tasks <- message[T]{exit: true}:
		return true
	default:
		return false
	}
}

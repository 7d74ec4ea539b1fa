// Package workers runs tasks on goroutines that exist only while there is work.
package workers

import (
	"sync"
	"time"
)

// idleLife is how long a goroutine waits for its next task. To start one for each
// task would cost a busy crawl a new stack and new buffers for every page.
const idleLife = time.Second

// Group is a bounded set of goroutines.
type Group[T any] struct {
	limit      int
	newHandler func() func(T)
	tasks      chan T
	done       sync.WaitGroup

	mu         sync.Mutex
	running    int
	unfinished int // tasks
}

// New returns a group of at most limit goroutines, with a queue for so many more tasks.
// Each goroutine calls newHandler once, and gives its tasks to the result.
func New[T any](limit, queue int, newHandler func() func(T)) *Group[T] {
	return &Group[T]{limit: limit, newHandler: newHandler, tasks: make(chan T, queue)}
}

// Submit adds a task. It waits while the queue is full.
func (g *Group[T]) Submit(task T) {
	g.mu.Lock()
	g.unfinished++
	if g.running < min(g.unfinished, g.limit) {
		g.running++
		g.done.Go(g.work)
	}
	g.mu.Unlock()
	g.tasks <- task
}

// Close waits for all tasks. No Submit may run or follow.
func (g *Group[T]) Close() {
	close(g.tasks)
	g.done.Wait()
}

func (g *Group[T]) work() {
	handle := g.newHandler()
	idle := time.NewTimer(idleLife)
	defer idle.Stop()
	for {
		select {
		case task, open := <-g.tasks:
			if !open {
				return
			}
			handle(task)
			g.mu.Lock()
			g.unfinished--
			g.mu.Unlock()
		case <-idle.C:
			if g.leave() {
				return
			}
		}
		idle.Reset(idleLife)
	}
}

// leave reports whether the group can do without the calling goroutine, which must then end.
func (g *Group[T]) leave() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running <= g.unfinished {
		return false
	}
	g.running--
	return true
}

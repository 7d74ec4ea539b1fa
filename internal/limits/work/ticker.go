package work

import (
	"sync"
	"time"
)

// A Ticker serves one call of [Run] after another. Its timer goes on between them, which costs
// less than a timer for each. So a parser's first tick may come early. The zero value is ready.
type Ticker struct {
	mu      sync.Mutex
	timer   *time.Timer // nil while it is stopped
	current *watchdog
}

// watch calls w.onTick at each tick, until it is called again. w may be nil.
func (t *Ticker) watch(w *watchdog) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.current = w
	if t.timer == nil && w != nil {
		t.timer = time.AfterFunc(tick, t.onTick)
	}
}

func (t *Ticker) onTick() {
	t.mu.Lock()
	w := t.current
	if w == nil {
		t.timer = nil
	} else {
		t.timer.Reset(tick)
	}
	t.mu.Unlock()
	if w != nil {
		w.onTick()
	}
}

package sqlite

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
)

// checkpointPages is how many pages of the write-ahead log make a checkpoint due.
const checkpointPages = 2048

// checkpointer copies the write-ahead log into the database while a crawl goes on. SQLite
// would do that in a commit, and every fetcher would soon wait for the disk.
type checkpointer struct {
	db      *sql.DB
	w       *writer
	written atomic.Bool // a queue has committed since the log was last measured
	running sync.Mutex
}

// runIfDue ignores errors. If the log keeps growing, a commit checkpoints it and reports them.
func (c *checkpointer) runIfDue() {
	if !c.running.TryLock() {
		return
	}
	defer c.running.Unlock()
	if !c.written.Swap(false) || c.checkpoint("NOOP") < checkpointPages {
		return
	}
	c.checkpoint("PASSIVE")
	// The log starts again only after a checkpoint that no commit has overtaken. This one is short.
	c.w.mu.Lock()
	defer c.w.mu.Unlock()
	_, _ = c.w.exec("PRAGMA wal_checkpoint(PASSIVE)") // commits must not wait for a reading connection
}

// checkpoint returns how many pages of the log are still to be copied.
func (c *checkpointer) checkpoint(mode string) int {
	var busy, logged, copied int
	_ = c.db.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint("+mode+")").Scan(&busy, &logged, &copied)
	return logged - copied
}

package frontier

import (
	"context"
	"errors"
)

// ErrTableChanged reports that a table is not as its writer left it.
var ErrTableChanged = errors.New("the store lost its last writes, or another process has taken over the job; run the same command again")

// Table is a map of any size from keys to values. Anyone may read it, and only the job's
// owner writes to it. One goroutine at a time may use a Table, and it must not be kept
// while another one writes: a store may then return ErrTableChanged.
type Table interface {
	// Get returns the value of each key, or nil where there is none.
	Get(ctx context.Context, keys []string) ([][]byte, error)
	// Write stores all rows or none. An empty value removes its key, which is never empty.
	Write(ctx context.Context, rows map[string][]byte) error
}

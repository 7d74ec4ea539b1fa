package frontier

import (
	"context"
	"encoding/json"
)

// GetJSON reads a value that PutJSON stored with a run. If there is none, it leaves value unchanged.
func GetJSON[T any](ctx context.Context, run Run, key string, value *T) error {
	raw, err := run.Get(ctx, key)
	if err != nil || len(raw) == 0 {
		return err
	}
	return json.Unmarshal(raw, value)
}

// PutJSON stores a value with a run.
func PutJSON[T any](ctx context.Context, run Run, key string, value T) error {
	raw, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return run.Put(ctx, key, raw)
}

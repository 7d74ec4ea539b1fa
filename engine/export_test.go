package engine

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/outputs"
	"github.com/trawl/trawl/internal/frontier"
)

// FillBacklog counts the first sink as being n items from the limit, since to make that
// many takes too long under the race detector.
func (j *Job) FillBacklog(n int) {
	j.run.outputs.Feeds()[0].Committed(outputs.MaxBacklog-n, j.run.pipeline.barrier)
}

// SettingsVersion returns the value whose change makes nodes leave a job's run.
func SettingsVersion(ctx context.Context, store *trawl.Store, job string) (string, error) {
	_, spec, err := joinableRun(ctx, frontier.Unwrap(store), job)
	return spec.Since, err
}

package client

import (
	"context"
	"io"
	"net/url"
	"strconv"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/internal/deliver/changes"
)

// endOfChanges is the position after the last change. No cursor looks like it.
const endOfChanges = "end"

// ExportChanges is Export for what differs from the published run before.
func (c *Client) ExportChanges(ctx context.Context, job string, destinations []string, stdout io.Writer, on jobs.ExportEvents) error {
	status, err := c.Status(ctx, job)
	if err != nil {
		return err
	}
	list := changeList{itemLog{Client: c, status: status}}
	first, err := list.batch(ctx, "", 1) // before any output is opened
	if err != nil {
		return err
	}
	if first.Since == 0 {
		return jobs.NoBaseError(job)
	}
	return jobs.ExportDiff(ctx, list, list, destinations, stdout, on)
}

// changeList reads a run's changes from the server.
type changeList struct{ itemLog }

func (l changeList) batch(ctx context.Context, cursor string, limit int) (jobs.ChangeBatch, error) {
	query := url.Values{"run": {strconv.Itoa(l.status.Run)}, "cursor": {cursor}, "limit": {strconv.Itoa(limit)}}
	return get[jobs.ChangeBatch](ctx, l.Client, l.status.Name, "/changes", query)
}

func (l changeList) Read(ctx context.Context, after string, limit int) ([]changes.Change, string, error) {
	if after == endOfChanges {
		return nil, after, nil
	}
	batch, err := l.batch(ctx, after, limit)
	if err != nil {
		return nil, "", err
	}
	all := make([]changes.Change, len(batch.Changes))
	for i, change := range batch.Changes {
		item, err := asStored(change.Item)
		if err != nil {
			return nil, "", err
		}
		all[i] = changes.Change{Item: item, Kind: change.Change, Fields: change.ChangedFields}
	}
	if batch.Next == "" {
		return all, endOfChanges, nil
	}
	return all, batch.Next, nil
}

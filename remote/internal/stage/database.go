package stage

import (
	"context"
	"errors"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/remote/internal/wire"
)

// Query calls a method of the worker's sink, if that is a [trawl.Database].
func (r *Runner) Query(ctx context.Context, method string, query *wire.Query) *wire.Answer {
	if err := frontier.CheckName(query.Job); err != nil {
		return &wire.Answer{Error: wire.Malformed(err)}
	}
	answer := &wire.Answer{}
	failure := r.withDelivery(ctx, query.Job, func(d *delivery) error {
		_, err := r.seek(ctx, d, &wire.Batch{Job: query.Job, Run: query.Run, Started: query.Started, Checkpoint: query.Checkpoint})
		if err != nil {
			return err
		}
		err = callDatabase(ctx, d.sink, method, query, answer)
		if errors.Is(err, errors.ErrUnsupported) {
			answer.Unsupported = true
			return nil
		}
		return err
	})
	if failure != nil {
		return &wire.Answer{Error: failure}
	}
	return answer
}

func callDatabase(ctx context.Context, sink trawl.Sink, method string, query *wire.Query, answer *wire.Answer) (err error) {
	db, ok := sink.(trawl.Database)
	if !ok {
		return errors.ErrUnsupported
	}
	switch method {
	case wire.MethodHas:
		answer.Found, err = db.Has(ctx, query.Job, query.Type)
		answer.DeletesRemoved = db.DeletesRemoved()
	case wire.MethodList:
		var items []trawl.Item
		items, answer.Next, err = db.List(ctx, query.Job, query.Type, query.After)
		answer.Items = wire.RowsOf(items)
	case wire.MethodDelete:
		err = db.Delete(ctx, wire.ItemsOf(query.Items))
	}
	return err
}

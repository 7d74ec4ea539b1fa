package jsonrpc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/remote/internal/wire"
)

// maxDeletes is how many items one call names.
const maxDeletes = 1000

var databaseMethods = []string{wire.MethodHas, wire.MethodList, wire.MethodDelete}

// Has implements [trawl.Database]. It returns [errors.ErrUnsupported] if the saver
// does not write to a database, or lacks the method.
func (s *Sink) Has(ctx context.Context, job, itemType string) (bool, error) {
	answer, err := s.query(ctx, wire.MethodHas, wire.Query{Job: job, Type: itemType})
	if err != nil {
		return false, err
	}
	s.deletesRemoved = answer.DeletesRemoved
	return answer.Found, nil
}

// List implements [trawl.Database].
func (s *Sink) List(ctx context.Context, job, itemType, after string) (items []trawl.Item, next string, err error) {
	answer, err := s.query(ctx, wire.MethodList, wire.Query{Job: job, Type: itemType, After: after})
	if err != nil {
		return nil, "", err
	}
	return wire.ItemsOf(answer.Items), answer.Next, nil
}

// Delete implements [trawl.Database].
func (s *Sink) Delete(ctx context.Context, items []trawl.Item) error {
	for some := range slices.Chunk(items, maxDeletes) {
		if _, err := s.query(ctx, wire.MethodDelete, wire.Query{Job: s.delivery.Job, Items: wire.RowsOf(some)}); err != nil {
			return err
		}
	}
	return nil
}

// DeletesRemoved implements [trawl.Database]. It is what the saver said in its last
// answer to Has.
func (s *Sink) DeletesRemoved() bool { return s.deletesRemoved }

func (s *Sink) query(ctx context.Context, method string, query wire.Query) (*wire.Answer, error) {
	if !slices.Contains(s.methods, method) {
		return nil, fmt.Errorf("%w: the saver has no method %s", errors.ErrUnsupported, method)
	}
	query.Run, query.Started = s.delivery.Run, s.delivery.Started.UTC()
	if query.Job == s.delivery.Job {
		query.Checkpoint = s.delivery.Checkpoint
	}
	calling, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	var answer wire.Answer
	err := s.saver.call(calling, method, &query, &answer)
	if err == nil && answer.Error != nil {
		err = answer.Error
	}
	if err != nil {
		return nil, sinkError(ctx, err)
	}
	if answer.Unsupported {
		return nil, fmt.Errorf("%w: the saver's output is not a database that it can read", errors.ErrUnsupported)
	}
	return &answer, nil
}

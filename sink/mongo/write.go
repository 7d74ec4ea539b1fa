package mongo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/trawl/trawl/sink/internal/outbox"
)

// entry is a message and its document, of which a deletion has none.
type entry struct {
	*outbox.Message
	doc bson.Raw
}

// write brings one collection up to date.
func write(ctx context.Context, collection *mongo.Collection, messages []*outbox.Message) error {
	entries := make([]entry, 0, len(messages))
	for _, m := range messages {
		if m.Delete {
			entries = append(entries, entry{Message: m})
		} else if doc, err := document(m.Body); err != nil {
			m.Settle(err)
		} else {
			entries = append(entries, entry{m, doc})
		}
	}
	rest, err := insertNew(ctx, collection, entries)
	if err != nil {
		return err
	}
	models := make([]mongo.WriteModel, len(rest))
	for i, e := range rest {
		if filter := (bson.D{{Key: "_id", Value: e.ID}}); e.Delete {
			models[i] = mongo.NewDeleteOneModel().SetFilter(filter)
		} else {
			models[i] = mongo.NewUpdateOneModel().SetFilter(filter).SetUpdate(setOwnFields(e.doc)).SetUpsert(true)
		}
	}
	refusals, err := bulk(ctx, collection, models)
	for _, r := range refusals {
		rest[r.Index].Settle(fmt.Errorf("%.500s", r.WriteError.Error()))
	}
	return err
}

// setOwnFields returns the update that writes a document's fields, and leaves those
// that the user has added beside them.
func setOwnFields(doc bson.Raw) bson.D {
	elements, _ := doc.Elements() // it was just made
	var fields bson.D
	for _, element := range elements {
		if element.Key() != "_id" {
			fields = append(fields, bson.E{Key: element.Key(), Value: element.Value()})
		}
	}
	return bson.D{{Key: "$set", Value: fields}}
}

// insertNew inserts the documents that the collection lacks, which costs the server
// far less than to upsert them, and returns the other entries. Among those is any
// that was refused, since another writer may just have made it.
func insertNew(ctx context.Context, collection *mongo.Collection, entries []entry) (rest []entry, err error) {
	held, err := existing(ctx, collection, entries)
	if denied(err) {
		return entries, nil // the user may write but not read
	} else if err != nil {
		return nil, classify(err)
	}
	var models []mongo.WriteModel
	var sent []entry
	for _, e := range entries {
		if e.Delete || held[e.ID] {
			rest = append(rest, e)
		} else {
			models, sent = append(models, mongo.NewInsertOneModel().SetDocument(e.doc)), append(sent, e)
		}
	}
	refusals, err := bulk(ctx, collection, models)
	for _, r := range refusals {
		rest = append(rest, sent[r.Index])
	}
	return rest, err
}

// existing returns which of the entries' IDs the collection holds. To insert and
// see would not do: where it is sharded by another field, an _id can be there twice.
func existing(ctx context.Context, collection *mongo.Collection, entries []entry) (map[string]bool, error) {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	result := collection.Distinct(ctx, "_id", bson.D{{Key: "_id", Value: bson.D{{Key: "$in", Value: ids}}}})
	if err := result.Err(); err != nil {
		return nil, err
	}
	var found []string
	err := result.Decode(&found)
	held := make(map[string]bool, len(found))
	for _, id := range found {
		held[id] = true
	}
	return held, err
}

// bulk makes the writes, and returns those that were refused for their document.
func bulk(ctx context.Context, collection *mongo.Collection, models []mongo.WriteModel) ([]mongo.BulkWriteError, error) {
	if len(models) == 0 {
		return nil, nil
	}
	// An ordered write would stop at the first item that is refused.
	_, err := collection.BulkWrite(ctx, models, options.BulkWrite().SetOrdered(false))
	failed, ok := errors.AsType[mongo.BulkWriteException](err)
	if !ok || failed.WriteConcernError != nil || len(failed.WriteErrors) == 0 ||
		slices.ContainsFunc(failed.WriteErrors, func(e mongo.BulkWriteError) bool { return !blamesDocument(e.Code) }) {
		return nil, classify(err)
	}
	return failed.WriteErrors, nil
}

package mongo

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/sink/internal/outbox"
)

// listSize is the most documents that one call of List reads.
const listSize = 1000

// Has implements [trawl.Database]. A collection that the user may write to but not
// read is taken to have items, so that a bad run cannot overwrite them.
func (s *Sink) Has(ctx context.Context, job, itemType string) (bool, error) {
	found, err := s.has(ctx, job, itemType)
	return found, s.outbox.Failure(ctx, classify(err))
}

func (s *Sink) has(ctx context.Context, job, itemType string) (bool, error) {
	names, err := s.collections(ctx, itemType)
	if denied(err) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	for _, name := range names {
		if checkCollection(s.db.Name(), name) != nil {
			continue
		}
		onlyID := options.FindOne().SetProjection(bson.M{"_id": 1})
		err := s.db.Collection(name).FindOne(ctx, itemsOf(job, itemType, ""), onlyID).Err()
		if denied(err) {
			err = s.tryWriting(ctx, name)
		}
		if !denied(err) && !errors.Is(err, mongo.ErrNoDocuments) {
			return err == nil, err
		}
	}
	return false, nil
}

// collections returns where the items of a type, or of any type, may be.
func (s *Sink) collections(ctx context.Context, itemType string) ([]string, error) {
	if name := cmp.Or(s.collection, itemType); name != "" {
		return []string{name}, nil
	}
	return s.db.ListCollectionNames(ctx, bson.M{"type": "collection"}, options.ListCollections().SetAuthorizedCollections(true))
}

// itemsOf matches a job's items with IDs above after. Documents of another shape
// are not trawl's.
func itemsOf(job, itemType, after string) bson.M {
	filter := bson.M{"_id": bson.M{"$gt": after}, "job": job, "url": bson.M{"$type": "string"}, "fetched_at": bson.M{"$exists": true}}
	if itemType != "" {
		filter["type"] = itemType
	}
	return filter
}

// List implements [trawl.Database].
func (s *Sink) List(ctx context.Context, job, itemType, after string) (items []trawl.Item, next string, err error) {
	name := cmp.Or(s.collection, itemType)
	if checkCollection(s.db.Name(), name) != nil {
		return nil, "", nil // its items were rejected
	}
	var docs []struct {
		ID             string `bson:"_id"`
		Type, URL, Job string
	}
	page := options.Find().SetProjection(bson.M{"type": 1, "url": 1, "job": 1}).SetSort(bson.M{"_id": 1}).SetLimit(listSize)
	cursor, err := s.db.Collection(name).Find(ctx, itemsOf(job, itemType, after), page)
	if err == nil {
		err = cursor.All(ctx, &docs)
	}
	if denied(err) {
		return nil, "", fmt.Errorf("%w: this user may not read the collection %s", errors.ErrUnsupported, name)
	}
	if err != nil {
		return nil, "", s.outbox.Failure(ctx, classify(err))
	}
	for _, doc := range docs {
		// The collection's collation may ignore case.
		if doc.Job == job && doc.Type == itemType {
			items = append(items, trawl.Item{Type: itemType, ID: doc.ID, URL: doc.URL})
		}
	}
	if len(docs) == listSize {
		next = docs[listSize-1].ID
	}
	return items, next, nil
}

// Delete implements [trawl.Database].
func (s *Sink) Delete(ctx context.Context, items []trawl.Item) error {
	return s.outbox.Delete(ctx, items, s.send)
}

// DeletesRemoved implements [trawl.Database].
func (s *Sink) DeletesRemoved() bool { return s.outbox.Changes == outbox.UpsertAndDelete }

// denied reports whether an error says that the user lacks a right.
func denied(err error) bool {
	const unauthorized = 13
	server, ok := errors.AsType[mongo.ServerError](err)
	return ok && server.HasErrorCode(unauthorized)
}

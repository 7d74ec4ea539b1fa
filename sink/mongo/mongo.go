// Package mongo keeps items in MongoDB, each as the document with its ID, in a
// collection for each type.
package mongo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/sink/internal/outbox"
)

// Sink is a [trawl.Sink] for one database.
type Sink struct {
	outbox     outbox.Outbox
	db         *mongo.Database
	collection string // for all types, if set
}

// Open returns the sink for a mongodb:// or mongodb+srv:// connection string that
// names a database, and checks that it may write there. Besides MongoDB's own
// options there are collection=NAME, which puts all types in one collection, and
// removals=delete, which deletes the items that are delivered as removed.
func Open(ctx context.Context, destination string) (*Sink, error) {
	s, err := open(ctx, destination)
	return s, redact.Error(err, destination)
}

func open(ctx context.Context, destination string) (*Sink, error) {
	t, err := parse(destination)
	if err != nil {
		return nil, err
	}
	client, err := mongo.Connect(t.client)
	if err != nil {
		return nil, err
	}
	s := &Sink{
		outbox: outbox.Outbox{Destination: destination, MaxItems: 1000, MaxBytes: 8 << 20, Changes: t.changes},
		db:     client.Database(t.database), collection: t.collection,
	}
	if err := s.journalOnALoneServer(ctx, t.client.WriteConcern); err != nil {
		_ = s.Close()
		return nil, classify(err)
	}
	if err := s.checkRights(ctx); err != nil {
		_ = s.Close()
		return nil, classify(err)
	}
	return s, nil
}

// checkRights fails if the user may write to no collection that items could go to.
// Their types are not known yet, so any that the user's roles name will do.
func (s *Sink) checkRights(ctx context.Context) error {
	err := s.tryWriting(ctx, cmp.Or(s.collection, "page"))
	if !denied(err) || s.collection != "" {
		return err
	}
	var status struct {
		AuthInfo struct {
			Privileges []struct {
				Resource struct{ DB, Collection string }
			} `bson:"authenticatedUserPrivileges"`
		} `bson:"authInfo"`
	}
	// If the server does not say, the refusal stands.
	_ = s.db.RunCommand(ctx, bson.D{{Key: "connectionStatus", Value: 1}, {Key: "showPrivileges", Value: true}}).Decode(&status)
	for _, right := range status.AuthInfo.Privileges {
		on := right.Resource
		if cmp.Or(on.DB, s.db.Name()) == s.db.Name() && checkCollection(s.db.Name(), on.Collection) == nil && s.tryWriting(ctx, on.Collection) == nil {
			return nil
		}
	}
	return err
}

// tryWriting changes nothing, but needs the right to. A ping needs no password.
func (s *Sink) tryWriting(ctx context.Context, name string) error {
	collection, nothing := s.db.Collection(name), bson.D{{Key: "_id", Value: bson.D{{Key: "$in", Value: bson.A{}}}}}
	_, err := collection.ReplaceOne(ctx, nothing, bson.D{})
	if err == nil && s.outbox.Changes == outbox.UpsertAndDelete {
		_, err = collection.DeleteOne(ctx, nothing)
	}
	return err
}

// journalOnALoneServer asks for w=1 in place of a majority, which is the same there.
// For a majority the server leaves it to replication to wait for the journal, so one
// with no replica set acknowledges what a crash can still take from it.
func (s *Sink) journalOnALoneServer(ctx context.Context, concern *writeconcern.WriteConcern) error {
	var hello struct {
		SetName string `bson:"setName"`
		Router  string `bson:"msg"`
	}
	err := s.db.RunCommand(ctx, bson.D{{Key: "hello", Value: 1}}).Decode(&hello)
	if err == nil && hello.SetName == "" && hello.Router == "" && concern.W == "majority" {
		lone := &writeconcern.WriteConcern{W: 1, Journal: cmp.Or(concern.Journal, new(true))}
		s.db = s.db.Client().Database(s.db.Name(), options.Database().SetWriteConcern(lone))
	}
	return err
}

// Write upserts the items. One that MongoDB cannot hold, or that a validator or a
// unique index refuses, is rejected.
func (s *Sink) Write(ctx context.Context, items []trawl.Item) error {
	return s.outbox.Write(ctx, items, s.send)
}

func (s *Sink) send(ctx context.Context, messages []*outbox.Message) error {
	groups := map[string][]*outbox.Message{}
	for _, m := range messages {
		name := cmp.Or(s.collection, m.Type)
		if err := checkCollection(s.db.Name(), name); err != nil {
			m.Settle(err)
			continue
		}
		groups[name] = append(groups[name], m)
	}
	for name, group := range groups {
		if err := write(ctx, s.db.Collection(name), group); err != nil {
			return err
		}
	}
	return nil
}

// blamesDocument lists the server's codes for a fault of the one document. Others,
// such as a full disk, would cost every item if they were taken for rejections.
func blamesDocument(code int) bool {
	return slices.Contains([]int{
		2, 14, 15, 22, // BadValue, TypeMismatch, Overflow, InvalidBSON
		52, 55, 56, 57, // a field's name
		61, 66, // ShardKeyNotFound, ImmutableField
		121, 11000, // a validator, a unique index
		171, 201, 16746, 16755, 16766, 17261, 17262, 17280, // values that an index cannot hold
		10334, 17419, 17420, // too large
	}, code)
}

// classify asks for a retry if the server is away, busy or changing its role.
func classify(err error) error {
	if selection, ok := errors.AsType[topology.ServerSelectionError](err); ok {
		// The driver's text is a dump of the whole topology.
		for _, server := range selection.Desc.Servers {
			if server.LastError != nil {
				return outbox.Away(server.LastError)
			}
		}
		return outbox.Away(errors.New("no server that takes writes has answered; a replica set must have a primary, and the name that replicaSet gives"))
	}
	if mongo.IsNetworkError(err) || mongo.IsTimeout(err) {
		return outbox.Away(err)
	}
	if server, ok := errors.AsType[mongo.ServerError](err); ok {
		passing := []int{6, 7, 24, 50, 64, 89, 91, 112, 133, 134, 189, 262, 462, 9001, 10107, 11600, 11601, 11602, 13435, 13436, 16500}
		if server.HasErrorLabel("RetryableWriteError") || slices.ContainsFunc(passing, server.HasErrorCode) {
			return outbox.Away(err)
		}
	}
	// The pool fails its waiters with an error of this kind when a server goes.
	if e, ok := errors.AsType[interface {
		error
		Retryable() bool
	}](err); ok && e.Retryable() {
		return outbox.Away(err)
	}
	return err
}

// String returns the destination without its secrets.
func (s *Sink) String() string { return s.outbox.String() }

// Shared implements [trawl.Sharer].
func (s *Sink) Shared() bool { return true }

// Close ends the sink's connections.
func (s *Sink) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return s.db.Client().Disconnect(ctx)
}

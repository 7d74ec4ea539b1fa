package mongo_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
	"github.com/trawl/trawl/sink/mongo"
)

var open = outboxtest.Opener(mongo.Open)

func TestMain(m *testing.M) { sinktest.Main(m, open) }

func TestAddresses(t *testing.T) {
	addr := testserver.FreeAddr(t)
	base := "mongodb://ann:s3cr3t@" + addr
	outboxtest.Malformed(t, open, map[string]string{
		base:                                      "name a database",
		base + "/a.b":                             "name a database",
		base + "/db?removals=yes":                 "one of keep, delete",
		base + "/db?w=0":                          "w=0",
		base + "/db?colection=c":                  `unknown option "colection"`,
		base + "/db?collection=system.c":          "name of a collection",
		base + "/db?tlsCAFile=/no/such/ca.pem":    "TLS CA file",
		"mongodb://ann:s3cr3t/x@" + addr + "/db":  "unescaped slash",
		"mongodb://ann:s3cr3t%zz@" + addr + "/db": "percent-encoding",
	})
	outboxtest.Unusable(t, open, map[string]string{base + "/db?serverSelectionTimeoutMS=300": "unavailable"})
}

// server asks for passwords, and takes connections with or without TLS.
type server struct {
	*testserver.Process
	testserver.Identity
	root *driver.Client
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, uri string) *driver.Client {
	client, err := driver.Connect(options.Client().ApplyURI(uri))
	check(t, err)
	t.Cleanup(func() { _ = client.Disconnect(t.Context()) })
	return client
}

func addUser(t *testing.T, db *driver.Database, role string) {
	command := bson.D{{Key: "createUser", Value: testserver.Account}, {Key: "pwd", Value: testserver.AccountPassword}, {Key: "roles", Value: bson.A{role}}}
	check(t, db.RunCommand(t.Context(), command).Err())
}

func TestMongoDB(t *testing.T) {
	s := server{Identity: testserver.NewIdentity(t)}
	s.Process = testserver.MongoDB(t, "--auth", "--setParameter", "enableTestCommands=1", "--tlsMode", "allowTLS", "--tlsCertificateKeyFile", s.Pair, "--tlsCAFile", s.CA)
	addUser(t, connect(t, "mongodb://"+s.Addr).Database("admin"), "root")
	s.root = connect(t, "mongodb://"+testserver.AccountInURL+s.Addr)

	t.Run("sign-in", s.signIn)
	t.Run("a user who may not read", s.writeOnly)
	t.Run("a user of one collection", s.oneCollection)
	t.Run("several writers", s.severalWriters)
	t.Run("SRV", s.srv)
	t.Run("values", s.values)
	t.Run("refusals", s.refusals)
	t.Run("the user's fields", s.usersFields)
	for _, option := range []string{"", "&w=1"} {
		t.Run("waits for the journal"+option, func(t *testing.T) { s.waitsForTheJournal(t, s.fresh(t)+option) })
	}
	t.Run("frozen", func(t *testing.T) { outboxtest.Frozen(t, open, s.fresh(t)+"&timeoutMS=3000", s.Pid()) })
	sinktest.Run(t, sinktest.Backend{Open: open, Fresh: s.fresh, Read: s.read, Server: s, Removing: sinktest.WithRemovals, Refused: json.RawMessage(`{"a\u0000b":1}`)})
}

func (s server) fresh(*testing.T) string {
	return "mongodb://" + testserver.AccountInURL + s.Addr + "/" + rand.Text() + "?authSource=admin"
}

func (s server) database(destination string) *driver.Database {
	destination, _, _ = strings.Cut(destination, "?")
	return s.root.Database(destination[strings.LastIndexByte(destination, '/')+1:])
}

func (s server) read(t *testing.T, destination string) (items []trawl.Item) {
	cursor, err := s.database(destination).Collection(sinktest.Type).Find(t.Context(), bson.D{})
	check(t, err)
	var docs []struct {
		ID             string `bson:"_id"`
		Type, URL, Job string
		FetchedAt      time.Time `bson:"fetched_at"`
		Data           bson.Raw
	}
	check(t, cursor.All(t.Context(), &docs))
	for _, d := range docs {
		data, err := bson.MarshalExtJSON(d.Data, false, false)
		check(t, err)
		items = append(items, trawl.Item{ID: d.ID, Type: d.Type, URL: d.URL, Job: d.Job, FetchedAt: d.FetchedAt, Data: data})
	}
	return items
}

func (s server) usersFields(t *testing.T) {
	destination, items := s.fresh(t), sinktest.Items(0, 1)
	sink, collection := outboxtest.Open(t, open, destination), s.database(destination).Collection(sinktest.Type)
	outboxtest.Deliver(t, sink, items, nil)
	_, err := collection.UpdateByID(t.Context(), items[0].ID, bson.M{"$set": bson.M{"note": "seen"}})
	check(t, err)
	items[0].Data = json.RawMessage(`{"n":7}`)
	outboxtest.Deliver(t, sink, items, nil)
	var doc struct {
		Note string
		Data map[string]int
	}
	check(t, collection.FindOne(t.Context(), bson.M{}).Decode(&doc))
	if doc.Note != "seen" || len(doc.Data) != 1 || doc.Data["n"] != 7 {
		t.Errorf("the document is %v", doc)
	}
}

func (s server) waitsForTheJournal(t *testing.T, destination string) {
	sink := outboxtest.Open(t, open, destination)
	outboxtest.Deliver(t, sink, sinktest.Items(0, 1), nil)
	pause := func(mode string) {
		command := bson.D{{Key: "configureFailPoint", Value: "pauseJournalFlusherBeforeFlush"}, {Key: "mode", Value: mode}}
		check(t, s.root.Database("admin").RunCommand(t.Context(), command).Err())
	}
	pause("alwaysOn")
	defer pause("off")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if sink.Write(ctx, sinktest.Items(1, 3)) == nil {
		t.Error("items were taken as delivered while the server could not write its journal")
	}
}

func (s server) signIn(t *testing.T) {
	addUser(t, s.root.Database("shop"), "readWrite")
	addUser(t, s.root.Database("archive"), "read")
	base := "mongodb://" + testserver.AccountInURL + s.Addr
	sink := outboxtest.Open(t, open, base+"/shop?tls=true&tlsCAFile="+s.CA+"&tlsCertificateKeyFile="+s.Pair)
	outboxtest.Deliver(t, sink, sinktest.Items(0, 3), nil)
	outboxtest.Count(t, s.read(t, "shop"), 3)
	outboxtest.Unusable(t, open, map[string]string{
		"mongodb://ann:s3cr3t-not@" + s.Addr + "/shop": "AuthenticationFailed",
		"mongodb://" + s.Addr + "/shop":                "requires authentication",
		base + "/archive":                              "not authorized",
		base + "/shop?tls=true":                        "unknown authority",
	})
}

// writer makes a user who may only write to a collection, or to all for "", and
// returns the destination.
func (s server) writer(t *testing.T, database, collection string) string {
	db := s.root.Database(database)
	rights := bson.M{"resource": bson.M{"db": database, "collection": collection}, "actions": bson.A{"insert", "update"}}
	role := bson.D{{Key: "createRole", Value: "writer"}, {Key: "privileges", Value: bson.A{rights}}, {Key: "roles", Value: bson.A{}}}
	check(t, db.RunCommand(t.Context(), role).Err())
	addUser(t, db, "writer")
	return "mongodb://" + testserver.AccountInURL + s.Addr + "/" + database
}

func (s server) oneCollection(t *testing.T) {
	destination, items := s.writer(t, "narrow", "book"), sinktest.Items(0, 1)
	items[0].Type = "book"
	outboxtest.Deliver(t, outboxtest.Open(t, open, destination), items, nil)
	check(t, s.database(destination).Collection("book").FindOne(t.Context(), bson.M{"_id": items[0].ID}).Err())
	outboxtest.Unusable(t, open, map[string]string{
		destination + "?collection=other": "not authorized", destination + "?removals=delete": "not authorized",
	})
}

func (s server) writeOnly(t *testing.T) {
	destination := s.writer(t, "blind", "")
	sink := outboxtest.Open(t, open, destination)
	outboxtest.Deliver(t, sink, sinktest.Items(0, 2), nil)
	outboxtest.Deliver(t, sink, sinktest.Items(1, 2), nil)
	outboxtest.Count(t, s.read(t, destination), 3)
	sinktest.ExpectUnreadable(t, sink.(trawl.Database), "", sinktest.Type)
	outboxtest.Unusable(t, open, map[string]string{destination + "?removals=delete": "not authorized"})
}

// severalWriters has each find the same items missing, as when a lease has lapsed.
func (s server) severalWriters(t *testing.T) {
	destination, items := s.fresh(t), sinktest.Items(0, 300)
	var writers sync.WaitGroup
	for _, sink := range []trawl.Sink{outboxtest.Open(t, open, destination), outboxtest.Open(t, open, destination)} {
		writers.Go(func() {
			if err := sink.Write(t.Context(), items); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	outboxtest.Count(t, s.read(t, destination), len(items))
}

func (s server) values(t *testing.T) {
	destination, items := s.fresh(t), sinktest.Items(0, 1)
	items[0].Type = "other"
	items[0].Data = json.RawMessage(`{"z":9007199254740993,"big":18446744073709551616,"huge":1234567890123456789012345678901234567891,` +
		`"f":0.10,"fine":0.12345678901234567890123,"tiny":1e-400,"$set":{"$date":"x","$ref":1},"a.b":[null,true,[],{}],"":"\u0000","_id":1}`)
	sink := outboxtest.Open(t, open, destination+"&collection=all")
	for range 2 { // a replacement is checked more strictly than an insertion
		outboxtest.Deliver(t, sink, items, nil)
	}
	doc, err := s.database(destination).Collection("all").FindOne(t.Context(), bson.D{}).Raw()
	check(t, err)
	got, err := bson.MarshalExtJSON(doc, true, false)
	check(t, err)
	want := `{"_id":"` + items[0].ID + `","type":"other","url":"http://localhost/0","job":"suite","fetched_at":{"$date":{"$numberLong":"1767323045000"}},` +
		`"data":{"z":{"$numberLong":"9007199254740993"},"big":{"$numberDecimal":"18446744073709551616"},"huge":"1234567890123456789012345678901234567891",` +
		`"f":{"$numberDouble":"0.1"},"fine":{"$numberDecimal":"0.12345678901234567890123"},"tiny":{"$numberDecimal":"1E-400"},` +
		`"$set":{"$date":"x","$ref":{"$numberLong":"1"}},"a.b":[null,true,[],{}],"":"\u0000","_id":{"$numberLong":"1"}}}`
	if string(got) != want {
		t.Errorf("stored %s\nwant   %s", got, want)
	}
}

func (s server) refusals(t *testing.T) {
	destination, items := s.fresh(t), sinktest.Items(0, 12)
	db := s.database(destination)
	validator := options.CreateCollection().SetValidator(bson.M{"data.n": bson.M{"$ne": 1}})
	check(t, db.CreateCollection(t.Context(), sinktest.Type, validator))
	_, err := db.Collection(sinktest.Type).Indexes().CreateOne(t.Context(), driver.IndexModel{Keys: bson.M{"url": 1}, Options: options.Index().SetUnique(true)})
	check(t, err)
	items[3].URL = items[2].URL
	items[4].Type = "system.users"
	items[5].Data = outboxtest.Text(16 << 20)
	items[6].Data = fmt.Appendf(nil, `{"a":%s%s}`, strings.Repeat("[", 250), strings.Repeat("]", 250))
	items[7].Data = outboxtest.Text(16<<20 - 200) // just fits
	items[8].Type = "other"
	outboxtest.Deliver(t, outboxtest.Open(t, open, destination), items, map[int]string{
		1: "failed validation", 3: "duplicate key", 4: "name of a collection", 5: "16 MiB", 6: "100 levels",
	})
	outboxtest.Count(t, s.read(t, destination), 6)
	check(t, db.Collection("other").FindOne(t.Context(), bson.M{"_id": items[8].ID}).Err())
}

func BenchmarkWrite(b *testing.B) {
	sinktest.Benchmark(b, open, "mongodb://"+testserver.MongoDB(b).Addr+"/items")
}

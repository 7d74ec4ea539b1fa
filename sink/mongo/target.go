package mongo

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/sink/internal/outbox"
)

// target is what a connection string says.
type target struct {
	client               *options.ClientOptions
	database, collection string
	changes              outbox.Changes
}

func parse(destination string) (target, error) {
	scheme, rest, _ := strings.Cut(destination, "://")
	destination = strings.ToLower(scheme) + "://" + rest
	parsed, err := connstring.ParseAndValidate(destination)
	if _, lookup := errors.AsType[*net.DNSError](err); lookup {
		return target{}, err
	} else if err != nil {
		return target{}, address.Invalid("%w", err)
	}
	t := target{database: parsed.Database}
	if t.database == "" || len(t.database) > 63 || strings.ContainsAny(t.database, "/\\. \"$\x00") {
		return t, address.Invalid(`name a database, as in mongodb://HOST/DATABASE, with at most 63 bytes and no space or / \ . " $`)
	}
	if err := t.readOwn(parsed.UnknownOptions); err != nil {
		return t, err
	}
	t.client = options.Client().SetAppName("trawl").SetServerSelectionTimeout(5 * time.Second).SetTimeout(time.Minute).
		ApplyURI(destination).
		// What is read decides what is written, so it must not be stale.
		SetReadPreference(readpref.Primary())
	if err := t.client.Validate(); err != nil {
		return t, address.Invalid("%w", err)
	}
	// By default a lone server acknowledges what a crash can still take from it. Each
	// default stands by itself, since the driver would drop both for either option.
	concern := cmp.Or(t.client.WriteConcern, &writeconcern.WriteConcern{})
	if concern.W == nil {
		concern.W = "majority"
	}
	if concern.Journal == nil && concern.W != 0 {
		concern.Journal = new(true)
	}
	t.client.SetWriteConcern(concern)
	if !concern.Acknowledged() {
		return t, address.Invalid("with w=0 items could be lost unnoticed; give w=1 or more")
	}
	return t, nil
}

// readOwn reads the options that the driver does not know, and would pass over.
func (t *target) readOwn(given url.Values) error {
	own := address.ParseOptions(strings.ReplaceAll(given.Encode(), "+", "%20"))
	t.collection, t.changes = own.Text("collection"), outbox.Applied(own)
	if err := own.Err(); err != nil {
		return fmt.Errorf("%w (besides MongoDB's own options)", err)
	}
	if err := checkCollection(t.database, t.collection); t.collection != "" && err != nil {
		return address.Invalid("%w", err)
	}
	return nil
}

func checkCollection(database, name string) error {
	if name == "" || strings.ContainsAny(name, "$\x00") || strings.HasPrefix(name, "system.") || name[0] == '.' || len(database)+1+len(name) > 255 {
		return fmt.Errorf("%.80q cannot be the name of a collection", name)
	}
	return nil
}

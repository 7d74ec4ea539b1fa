// Package connect turns what users type into the store or sink that it names.
// It is the one place that knows every backend.
package connect

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9/logging"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redisconn"
	"github.com/trawl/trawl/store/redis"
	"github.com/trawl/trawl/store/sqlite"
)

// ErrUnknown reports an address that names no kind of store or sink.
var ErrUnknown = errors.New("unknown")

// ErrNoStore reports that there is no store where one was to be read.
var ErrNoStore = errors.New("there is no store")

// quietRedis stops the client from printing what its errors say anyway.
var quietRedis = sync.OnceFunc(logging.Disable)

// Store opens the store at an address. Only with create does it make a new file.
func Store(address string, create bool) (*trawl.Store, error) {
	scheme, _, isURL := strings.Cut(address, "://")
	if isURL && slices.Contains(redisconn.Schemes(), strings.ToLower(scheme)) {
		return openRedis(address)
	}
	if isURL || address == "" {
		return nil, fmt.Errorf("%w kind of store %q; give the path of a file, or redis://HOST/0", ErrUnknown, scheme)
	}
	if _, err := os.Stat(address); !create && errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w at %s", ErrNoStore, address)
	}
	return sqlite.Open(address)
}

func openRedis(at string) (*trawl.Store, error) {
	quietRedis()
	store, err := redis.Open(at)
	if errors.Is(err, address.ErrInvalid) {
		err = misspelt{err}
	}
	return store, err
}

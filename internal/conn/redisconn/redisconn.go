// Package redisconn reads the addresses of Redis and Valkey servers and connects
// to them, for all that use one: alone, behind Sentinels, or as a Cluster.
package redisconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/trawl/trawl/internal/conn/address"
)

// Server is what an address says. The options may be changed before Connect.
type Server struct{ redis.UniversalOptions }

// Schemes returns the schemes of the addresses that New takes.
func Schemes() []string { return []string{"redis", "rediss", "redis+sentinel", "rediss+sentinel"} }

// New returns the server at an address. It reports any fault in the options, so
// the caller reads its own first.
func New(a address.Address, o *address.Options) (_ *Server, err error) {
	s := &Server{redis.UniversalOptions{
		Addrs: a.HostPorts("6379"), Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		// Retrying is left to the caller, who knows how long it can wait.
		MaxRetries: -1, DialerRetries: 1,
		DialTimeout: 5 * time.Second, ReadTimeout: 10 * time.Second, PoolSize: 16,
	}}
	if a.User != nil {
		s.Username = a.User.Username()
		s.Password, _ = a.User.Password()
	}
	db := strings.TrimSuffix(a.Name(), "/")
	scheme, sentinel := strings.CutSuffix(a.Scheme, "+sentinel")
	if sentinel {
		s.Addrs = a.HostPorts("26379")
		s.SentinelUsername, s.SentinelPassword = o.Text("sentinel_username"), o.Text("sentinel_password")
		if s.MasterName, db, _ = strings.Cut(db, "/"); s.MasterName == "" {
			return nil, address.Invalid("name the master, as in %s://HOST,HOST/MASTER/0", a.Scheme)
		}
	}
	files := address.TLS{CA: o.Text("ca"), Cert: o.Text("cert"), Key: o.Text("key"), ServerName: o.Text("server_name")}
	if err := o.Err(); err != nil {
		return nil, err
	}
	if s.DB, err = strconv.Atoi(cmp.Or(db, "0")); err != nil || s.DB < 0 {
		return nil, address.Invalid("the path must end in the number of a database, such as /0")
	}
	s.TLSConfig, err = files.Config(scheme == "rediss")
	return s, err
}

// Connect finds out what kind of server there is, and returns a *redis.Client or
// a *redis.ClusterClient for it.
func (s *Server) Connect(ctx context.Context) (client redis.UniversalClient, err error) {
	options := s.UniversalOptions
	var reply []any
	for _, seed := range s.Addrs {
		if options.MasterName == "" {
			options.Addrs = []string{seed}
		}
		client = redis.NewUniversalClient(&options)
		if reply, err = client.Do(ctx, "HELLO", 2).Slice(); err == nil {
			break
		}
		_ = client.Close() // it never connected
	}
	if err != nil {
		return nil, explain(err)
	}
	hello := map[string]string{}
	for i := 1; i < len(reply); i += 2 {
		hello[fmt.Sprint(reply[i-1])] = fmt.Sprint(reply[i])
	}
	switch {
	case strings.HasPrefix(hello["version"], "6."):
		err = errTooOld
	case hello["mode"] == "sentinel":
		err = address.Invalid("that is a Sentinel; write redis+sentinel://HOST,HOST/MASTER/0")
	case hello["mode"] == "cluster" && s.DB != 0:
		err = errClusterDB
	case hello["mode"] == "cluster":
		err, client = client.Close(), redis.NewClusterClient(s.Cluster())
	case s.MasterName != "":
	case len(s.Addrs) > 1:
		err = address.Invalid("it has several hosts, but %s is no node of a Cluster", options.Addrs[0])
	case hello["role"] == "replica":
		err = errors.New("that is a replica; give its master, or the Sentinels")
	}
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return client, nil
}

var (
	errTooOld    = errors.New("it needs Redis or Valkey 7 or later")
	errClusterDB = address.Invalid("a Cluster has only database 0")
)

func explain(err error) error {
	switch {
	case redis.HasErrorPrefix(err, "unknown command"):
		return errTooOld
	case redis.HasErrorPrefix(err, "NOAUTH") && strings.Contains(err.Error(), "sentinels"):
		return errors.New("the Sentinels want a password of their own, as in ?sentinel_username=USER&sentinel_password=PASSWORD")
	case redis.HasErrorPrefix(err, "NOAUTH"):
		return errors.New("the server wants a password, as in redis://USER:PASSWORD@HOST")
	case redis.HasErrorPrefix(err, "SELECT is not allowed"):
		return errClusterDB
	}
	return err
}

// Transient reports whether a call that failed may fare better later.
func Transient(err error) bool {
	if reply, ok := errors.AsType[redis.Error](err); ok {
		code, _, _ := strings.Cut(reply.Error(), " ")
		return redis.HasErrorPrefix(err, "max number of clients") || slices.Contains([]string{
			"OOM", "LOADING", "BUSY", "MISCONF", "READONLY", "MASTERDOWN", "NOREPLICAS", "UNBLOCKED", "CLUSTERDOWN", "TRYAGAIN", "MOVED", "ASK",
		}, code)
	}
	if err == nil || errors.Is(err, redis.ErrClosed) {
		return false
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		strings.HasPrefix(err.Error(), "redis: ") // the client's own: no connection free, no Sentinel or node found
}

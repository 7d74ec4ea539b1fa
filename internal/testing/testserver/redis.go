package testserver

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/conn/address"
)

// RedisServer is Redis or Valkey, in any role.
type RedisServer struct {
	Process
	dir      string
	identity *Identity // if it speaks TLS
	busPort  string    // in a Cluster
}

// appending has the settings with which a kill loses nothing. By default Redis
// answers before it writes, for as long as a busy disk holds up the last fsync.
func appending() []string { return []string{"appendonly yes", "appendfsync no", `save ""`} }

// Redis starts a server that keeps an append-only file. Each setting is a line
// of redis.conf.
func Redis(t testing.TB, settings ...string) *RedisServer {
	t.Helper()
	return startRedis(t, Find(t, "redis-server"), nil, append(appending(), settings...))
}

// Valkey is like Redis.
func Valkey(t testing.TB, settings ...string) *RedisServer {
	t.Helper()
	program := Find(t, filepath.Join(ToolsDir(), "valkey/bin/valkey-server"), "valkey-server")
	return startRedis(t, program, nil, append(appending(), settings...))
}

// RedisTLS is like Redis, but speaks only TLS, and wants a client's certificate.
func RedisTLS(t testing.TB, id Identity, settings ...string) *RedisServer {
	t.Helper()
	return startRedis(t, Find(t, "redis-server"), &id, append([]string{"appendonly yes"}, settings...))
}

// Sentinel starts a Sentinel that alone decides when the master called "main" has
// failed. It takes no stall for that, until its down-after-milliseconds is lowered.
// It speaks TLS if the master does.
func Sentinel(t testing.TB, master *RedisServer, settings ...string) *RedisServer {
	t.Helper()
	return startRedis(t, Find(t, "redis-server"), master.identity, append([]string{
		"sentinel monitor main 127.0.0.1 " + Port(master.Addr) + " 1",
		"sentinel down-after-milliseconds main 120000", "sentinel failover-timeout main 15000",
	}, settings...), "--sentinel")
}

// RedisCluster starts masters that share the slots equally.
func RedisCluster(t testing.TB, masters int, settings ...string) []*RedisServer {
	t.Helper()
	return startCluster(t, nil, masters, settings...)
}

// RedisClusterTLS is to RedisCluster what RedisTLS is to Redis.
func RedisClusterTLS(t testing.TB, id Identity, masters int) []*RedisServer {
	t.Helper()
	return startCluster(t, &id, masters)
}

func startCluster(t testing.TB, id *Identity, masters int, settings ...string) (all []*RedisServer) {
	t.Helper()
	const slots = 16384
	for i := range masters {
		s := startClusterNode(t, id, settings)
		// Equal epochs are settled by gossip, at some later time. A takeover before that may
		// get no higher epoch than its master's, and the other nodes then never accept it.
		s.Do(t, fmt.Sprint("CLUSTER SET-CONFIG-EPOCH ", i+1))
		s.meet(t, all)
		s.Do(t, fmt.Sprintf("CLUSTER ADDSLOTSRANGE %d %d", i*slots/masters, (i+1)*slots/masters-1))
		all = append(all, s)
	}
	for _, s := range all {
		s.Await(t, "CLUSTER INFO", "cluster_state:ok")
	}
	return all
}

func startClusterNode(t testing.TB, id *Identity, settings []string) *RedisServer {
	t.Helper()
	bus := Port(FreeAddr(t))
	cluster := append(appending(), "cluster-enabled yes", "cluster-port "+bus, "repl-diskless-sync-delay 0")
	s := startRedis(t, Find(t, "redis-server"), id, append(cluster, settings...))
	s.busPort = bus
	return s
}

// meet introduces a new node of a Cluster to others.
func (s *RedisServer) meet(t testing.TB, others []*RedisServer) {
	t.Helper()
	for _, other := range others {
		other.Do(t, "CLUSTER MEET 127.0.0.1 "+Port(s.Addr)+" "+s.busPort)
	}
}

// AddReplica gives a Cluster's master a replica, which the other nodes named know
// too, and waits for it to be in step.
func (s *RedisServer) AddReplica(t testing.TB, others ...*RedisServer) *RedisServer {
	t.Helper()
	replica, id := startClusterNode(t, s.identity, nil), s.Do(t, "CLUSTER MYID")
	replica.meet(t, append(others, s))
	replica.Await(t, "CLUSTER NODES", id)
	replica.Await(t, "CLUSTER INFO", "cluster_state:ok")
	replica.Do(t, "CLUSTER REPLICATE "+id)
	replica.Await(t, "INFO replication", "master_link_status:up")
	return replica
}

// StopReplicating leaves a replica with what it has, while its master goes on.
func (s *RedisServer) StopReplicating(t testing.TB) {
	t.Helper()
	s.Do(t, "CONFIG SET masterauth wrong")
	s.Do(t, "CLIENT KILL TYPE master")
	s.Await(t, "INFO replication", "master_link_status:down")
}

// RestartInCluster kills a node of a Cluster, and waits until it serves again with
// what it had on disk.
func (s *RedisServer) RestartInCluster(t testing.TB) {
	t.Helper()
	s.Kill()
	s.Start(t)
	s.Await(t, "INFO persistence", "\nloading:0")
	s.Await(t, "CLUSTER INFO", "cluster_state:ok")
}

func startRedis(t testing.TB, program string, id *Identity, settings []string, args ...string) *RedisServer {
	t.Helper()
	dir, addr := Dir(t), FreeAddr(t)
	port := "port " + Port(addr)
	if id != nil {
		port = fmt.Sprintf("port 0\ntls-%s\ntls-replication yes\ntls-cluster yes\ntls-cert-file %s\ntls-key-file %[2]s\ntls-ca-cert-file %s", port, id.Pair, id.CA)
	}
	config := fmt.Sprintf("bind 127.0.0.1\n%s\ndir %s\n%s\n", port, dir, strings.Join(settings, "\n"))
	s := &RedisServer{Process: Process{Command: append([]string{program, putFile(t, dir, "redis.conf", config)}, args...), Addr: addr}, dir: dir, identity: id}
	s.Start(t)
	return s
}

func (s *RedisServer) dial() (net.Conn, error) {
	if s.identity == nil {
		return net.Dial("tcp", s.Addr)
	}
	config, err := address.TLS{CA: s.identity.CA, Cert: s.identity.Pair}.Config(true)
	if err != nil {
		return nil, err
	}
	return tls.Dial("tcp", s.Addr, config)
}

// URL returns the address of database 0.
func (s *RedisServer) URL() string { return "redis://" + s.Addr + "/0" }

// Do sends an inline command, and returns the reply's values, each on a line.
func (s *RedisServer) Do(t testing.TB, command string) string {
	t.Helper()
	conn, err := s.dial()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "%s\r\n", command)
	var values []string
	for in, left := bufio.NewReader(conn), 1; left > 0; left-- {
		line, err := in.ReadString('\n')
		if err != nil || line[0] == '-' {
			t.Fatalf("%s: %s %v", command, line, err)
		}
		value := strings.TrimSpace(line[1:])
		switch n, _ := strconv.Atoi(value); {
		case line[0] == '*':
			left += max(n, 0)
			continue
		case line[0] == '$' && n >= 0:
			bulk := make([]byte, n+2)
			if _, err := io.ReadFull(in, bulk); err != nil {
				t.Fatal(err)
			}
			value = string(bulk[:n])
		}
		values = append(values, value)
	}
	return strings.Join(values, "\n")
}

// Stored returns the append-only file, which has all that was ever written.
func (s *RedisServer) Stored(t testing.TB) string {
	t.Helper()
	stored, err := os.ReadFile(filepath.Join(s.dir, "appendonlydir", "appendonly.aof.1.incr.aof"))
	if err != nil {
		t.Fatal(err)
	}
	return string(stored)
}

// Await repeats a command until its reply holds a text.
func (s *RedisServer) Await(t testing.TB, command, text string) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(25 * time.Millisecond) {
		if reply := s.Do(t, command); strings.Contains(reply, text) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s never gave %q:\n%s", command, text, reply)
		}
	}
}

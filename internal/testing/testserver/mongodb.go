package testserver

import (
	"path/filepath"
	"testing"
)

// MongoDB starts a server with more of mongod's arguments, if any.
func MongoDB(t testing.TB, args ...string) *Process {
	t.Helper()
	mongod, addr := Find(t, filepath.Join(ToolsDir(), "mongodb/bin/mongod"), "mongod"), FreeAddr(t)
	p := &Process{Addr: addr, Command: append([]string{
		mongod, "--dbpath", Dir(t), "--bind_ip", "127.0.0.1", "--port", Port(addr), "--nounixsocket",
		"--wiredTigerCacheSizeGB", "0.5", "--quiet",
	}, args...)}
	p.Start(t)
	return p
}

package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// SQLServer is a database server that offers TLS, and on which [Account] may do
// anything.
type SQLServer struct {
	*Process
	Identity Identity
}

// PostgreSQL starts a server that has the database postgres.
func PostgreSQL(t testing.TB) SQLServer {
	t.Helper()
	bin := filepath.Dir(Find(t, "/usr/lib/postgresql/*/bin/initdb", "initdb"))
	dir, addr, identity := Dir(t), FreeAddr(t), NewIdentity(t)
	data := filepath.Join(dir, "data")
	(&Process{Unprivileged: true, Command: []string{
		filepath.Join(bin, "initdb"), "-D", data, "-E", "UTF8", "--locale=C", "--no-sync", "--auth-local=trust", "--auth-host=scram-sha-256",
		"-U", Account, "--pwfile", putFile(t, dir, "password", AccountPassword),
	}}).Run(t)
	// The server refuses a key that others can read.
	if err := os.Chmod(identity.Pair, 0o600); err != nil {
		t.Fatal(err)
	} else if err := giveAway(identity.Pair); err != nil {
		t.Fatal(err)
	}
	p := &Process{Addr: addr, Unprivileged: true, Command: []string{
		// Its children outlive a kill for a moment, and it will not start until they
		// are gone. Asking for this setting makes the same check.
		"/bin/sh", "-c", `until "$0" -D "$2" -C shared_memory_size; do sleep 0.1; done; exec "$0" "$@"`,
		filepath.Join(bin, "postgres"), "-D", data, "-h", "127.0.0.1", "-p", Port(addr), "-k", "",
		"-c", "ssl=on", "-c", "ssl_cert_file=" + identity.Pair, "-c", "ssl_key_file=" + identity.Pair,
		"-c", "dynamic_shared_memory_type=mmap",
	}}
	p.Ready = func() error {
		return exec.Command(filepath.Join(bin, "pg_isready"), "-h", "127.0.0.1", "-p", Port(addr), "-U", Account, "-d", "postgres").Run()
	}
	p.Start(t)
	t.Cleanup(func() { // a kill would leave its shared memory behind
		if p.cmd != nil && p.cmd.Process.Signal(syscall.SIGQUIT) == nil {
			<-p.exited
		}
	})
	return SQLServer{p, identity}
}

// PgBouncer starts a pooler in transaction mode in front of a PostgreSQL server. It
// gives each transaction the next of its sessions.
func PgBouncer(t testing.TB, server SQLServer) *Process {
	t.Helper()
	program, dir, addr := Find(t, "/usr/sbin/pgbouncer", "pgbouncer"), Dir(t), FreeAddr(t)
	users := putFile(t, dir, "users", fmt.Sprintf("%q %q\n", Account, AccountPassword))
	config := fmt.Sprintf(`[databases]
postgres = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`, Port(server.Addr), Port(addr), users)
	p := &Process{Addr: addr, Unprivileged: true, Command: []string{program, putFile(t, dir, "pgbouncer.ini", config)}}
	p.Start(t)
	return p
}

// MariaDB starts a server that has the database test.
func MariaDB(t testing.TB) SQLServer {
	t.Helper()
	install, server := Find(t, "mariadb-install-db"), Find(t, "/usr/sbin/mariadbd", "mariadbd")
	dir := Dir(t)
	// At its start, a server deletes all temporary tables in its tmpdir, so no two may share one.
	options := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--innodb-log-file-size=48M"}
	(&Process{Unprivileged: true, Command: append(append([]string{install}, options...), "--skip-test-db", "--skip-name-resolve")}).Run(t)
	return startMySQL(t, dir, append([]string{server}, options...))
}

// MySQL starts a server that has the database test.
func MySQL(t testing.TB) SQLServer {
	t.Helper()
	server, dir := Find(t, filepath.Join(ToolsDir(), "mysql/bin/mysqld")), Dir(t)
	command := []string{
		server, "--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--skip-log-bin", "--performance-schema=OFF",
		"--auto-generate-certs=OFF", "--sha256-password-auto-generate-rsa-keys=OFF", "--innodb-redo-log-capacity=48M", "--innodb-doublewrite=OFF",
	}
	(&Process{Unprivileged: true, Command: append(command, "--initialize-insecure")}).Run(t)
	return startMySQL(t, dir, append(command, "--mysqlx=OFF"))
}

func startMySQL(t testing.TB, dir string, command []string) SQLServer {
	t.Helper()
	addr, identity := FreeAddr(t), NewIdentity(t)
	grants := fmt.Sprintf("CREATE DATABASE IF NOT EXISTS test;\nCREATE USER IF NOT EXISTS %s@'%%' IDENTIFIED BY '%s';\n"+
		"GRANT ALL ON *.* TO %[1]s@'%%' WITH GRANT OPTION;\n", Account, AccountPassword)
	p := &Process{Addr: addr, Unprivileged: true, Command: append(command,
		"--bind-address=127.0.0.1", "--port="+Port(addr), "--socket="+filepath.Join(dir, "socket"), "--skip-name-resolve",
		"--ssl-cert="+identity.Pair, "--ssl-key="+identity.Pair, "--init-file="+putFile(t, dir, "grants.sql", grants))}
	p.Start(t)
	return SQLServer{p, identity}
}

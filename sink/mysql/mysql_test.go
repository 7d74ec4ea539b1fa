package mysql_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
	"github.com/trawl/trawl/sink/internal/sqlsink/sqltest"
	"github.com/trawl/trawl/sink/mysql"
)

var (
	open    = outboxtest.Opener(mysql.Open)
	servers = map[string]func(testing.TB) testserver.SQLServer{"MariaDB": testserver.MariaDB, "MySQL": testserver.MySQL}
)

func TestMain(m *testing.M) { sinktest.Main(m, open) }

func urlOf(server testserver.SQLServer) string {
	return "mysql://" + testserver.AccountInURL + server.Addr + "/test"
}

func connect(destination string) (*sql.DB, error) {
	u, err := url.Parse(destination)
	if err != nil {
		return nil, err
	}
	return sql.Open("mysql", fmt.Sprintf("%s:%s@tcp(%s)%s?parseTime=true&sql_mode=ANSI_QUOTES", testserver.Account, testserver.AccountPassword, u.Host, u.Path))
}

func TestServer(t *testing.T) {
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testServer(t, start(t))
		})
	}
}

func testServer(t *testing.T, server testserver.SQLServer) {
	url, databases := urlOf(server), 0
	d := sqltest.Database{Wide: 200, IgnoresCase: true, Connect: connect}
	d.Backend = sinktest.Backend{
		Open: open, Server: server, Types: []string{"TINYINT", "BIGINT", "DOUBLE", "TEXT", "TEXT"},
		Fresh: func(t *testing.T) string {
			databases++
			d.Exec(t, url, fmt.Sprint("CREATE DATABASE test", databases, " CHARACTER SET latin1"))
			return fmt.Sprint(url, databases)
		},
	}

	t.Run("what cannot be used", func(t *testing.T) {
		d.Exec(t, url, "CREATE TABLE one (id int)", "CREATE USER guest IDENTIFIED BY 's3cr3t'", "GRANT SELECT ON test.* TO guest")
		guest := "mysql://guest:s3cr3t@" + server.Addr + "/test"
		outboxtest.Unusable(t, open, map[string]string{guest: "may write to no table"})
		d.Exec(t, url, "GRANT INSERT ON test.one TO guest")
		outboxtest.Open(t, open, guest)
		outboxtest.Unusable(t, open, map[string]string{
			"mysql://ann:s3cr3t@" + server.Addr + "/test":            "Access denied",
			"mysql://ann:s3cr3t@" + testserver.FreeAddr(t) + "/test": "refused",
			url + "x":         "Unknown database",
			url + "?tls=true": "certificate",
			url + "?ssl-ca=" + testserver.NewIdentity(t).CA: "certificate",
		})
	})
	t.Run("TLS", func(t *testing.T) {
		d.Exec(t, url, "CREATE USER secure IDENTIFIED BY 's3cr3t' REQUIRE SSL", "GRANT ALL ON test.* TO secure")
		secure := "mysql://secure:s3cr3t@" + server.Addr + "/test?"
		for _, options := range []string{"", "ssl-mode=required", "ssl-ca=CA", "ssl-mode=VERIFY_IDENTITY&ssl-ca=CA", "tls=skip-verify"} {
			sink := outboxtest.Open(t, open, secure+strings.Replace(options, "CA", server.Identity.CA, 1))
			outboxtest.Deliver(t, sink, sinktest.Items(0, 1), nil)
		}
		outboxtest.Unusable(t, open, map[string]string{secure + "ssl-mode=DISABLED": "Access denied"})
	})
	t.Run("ids that differ in case", func(t *testing.T) {
		dest, items := d.Fresh(t), sinktest.Items(0, 2)
		items[0].ID, items[1].ID = "a", "A"
		outboxtest.Deliver(t, outboxtest.Open(t, open, dest), items, nil)
		if rows := d.Query(t, dest, "page").Rows; len(rows) != 2 {
			t.Errorf("the rows are %v", rows)
		}
	})
	t.Run("killed while widening a boolean", func(t *testing.T) {
		dest, items := d.Fresh(t), sinktest.Items(0, 2)
		items[0].Data, items[1].Data = json.RawMessage(`{"a":true}`), json.RawMessage(`{"a":"1"}`)
		sink := outboxtest.Open(t, open, dest)
		outboxtest.Deliver(t, sink, items[:1], nil)
		d.Exec(t, dest, "ALTER TABLE page MODIFY a varbinary(5)")
		outboxtest.Deliver(t, sink, items[1:], nil)
		if table := d.Query(t, dest, "page"); table.Row(t, items[0])["a"] != "true" || table.Row(t, items[1])["a"] != "1" {
			t.Errorf("the rows are %v", table.Rows)
		}
	})
	t.Run("a small packet", func(t *testing.T) {
		d.Exec(t, url, "SET GLOBAL max_allowed_packet = 65536")
		defer d.Exec(t, url, "SET GLOBAL max_allowed_packet = DEFAULT")
		dest, items := d.Fresh(t), sinktest.Items(0, 1000)
		items[500].Data = outboxtest.Text(70_000)
		outboxtest.Deliver(t, outboxtest.Open(t, open, dest), items, map[int]string{500: "max_allowed_packet"})
		if rows := d.Query(t, dest, "page").Rows; len(rows) != 999 {
			t.Errorf("%d rows arrived", len(rows))
		}
	})
	t.Run("widening keeps attributes and indexes", func(t *testing.T) { widening(t, d) })
	t.Run("widening under a unique index", func(t *testing.T) { uniqueIndex(t, d) })
	t.Run("the user's types of time", func(t *testing.T) { times(t, d) })
	t.Run("a read-only server", func(t *testing.T) {
		d.Exec(t, url, "CREATE USER plain IDENTIFIED BY 's3cr3t'", "GRANT ALL ON test.* TO plain", "SET GLOBAL read_only = ON")
		defer d.Exec(t, url, "SET GLOBAL read_only = OFF")
		outboxtest.Unusable(t, open, map[string]string{"mysql://plain:s3cr3t@" + server.Addr + "/test": "is read-only"})
	})
	t.Run("a user of one table", func(t *testing.T) {
		dest := d.Fresh(t)
		d.Exec(t, dest, "CREATE USER narrow IDENTIFIED BY 's3cr3t'")
		d.UserOfOneTable(t, dest, strings.Replace(dest, testserver.AccountInURL, "narrow:s3cr3t@", 1))
	})
	sqltest.Run(t, d)
}

func TestMalformed(t *testing.T) {
	server := "mysql://ann:s3cr3t@" + testserver.FreeAddr(t)
	outboxtest.Malformed(t, open, map[string]string{
		server:                                    "and a database",
		"mysql://ann:s3cr3t@tcp(127.0.0.1:1)/db":  "HOST:PORT",
		server + "/db?sslmode=require":            "unknown option",
		server + "/db?ssl-mode=always":            "VERIFY_CA",
		server + "/db?tls=true&ssl-mode=REQUIRED": "either",
		server + "/db?removals=yes":               "keep, delete",
	})
}

func BenchmarkWrite(b *testing.B) {
	for name, start := range servers {
		b.Run(name, func(b *testing.B) { sinktest.Benchmark(b, open, urlOf(start(b))) })
	}
}

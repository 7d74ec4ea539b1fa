package postgres_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
	"github.com/trawl/trawl/sink/internal/sqlsink/sqltest"
	"github.com/trawl/trawl/sink/postgres"
)

var open = outboxtest.Opener(postgres.Open)

func TestMain(m *testing.M) { sinktest.Main(m, open) }

func urlOf(server testserver.SQLServer) string {
	return "postgres://" + testserver.AccountInURL + server.Addr + "/postgres"
}

func TestServer(t *testing.T) {
	server := testserver.PostgreSQL(t)
	url, schemas := urlOf(server), 0
	d := sqltest.Database{Wide: 330, Connect: func(url string) (*sql.DB, error) { return sql.Open("pgx", url) }}
	d.Backend = sinktest.Backend{
		Open: open, Server: server, Refused: json.RawMessage(`{"title":"a\u0000b"}`),
		Types: []string{"BOOL", "INT8", "FLOAT8", "TEXT", "JSONB"},
		Fresh: func(t *testing.T) string {
			schemas++
			d.Exec(t, url, fmt.Sprint("CREATE SCHEMA s", schemas))
			return fmt.Sprint(url, "?sslmode=disable&search_path=s", schemas)
		},
	}

	t.Run("what cannot be used", func(t *testing.T) {
		d.Exec(t, url, "CREATE USER guest PASSWORD 's3cr3t'")
		outboxtest.Unusable(t, open, map[string]string{
			"postgres://ann:s3cr3t@" + server.Addr + "/postgres":   "password authentication failed",
			"postgres://guest:s3cr3t@" + server.Addr + "/postgres": "may neither make nor write",
			"postgres://ann:s3cr3t@" + testserver.FreeAddr(t):      "refused",
			url + "2":                                 "does not exist",
			url + "?search_path=nowhere":              "no schema",
			url + "?ssl_mode=require":                 "ssl_mode",
			url + "?default_transaction_read_only=on": "read-only",
			url + "?sslmode=verify-full&sslrootcert=" + testserver.NewIdentity(t).CA: "certificate",
		})
	})
	t.Run("TLS", func(t *testing.T) {
		secure := strings.Replace(d.Fresh(t), "disable", "verify-full&sslrootcert="+server.Identity.CA, 1)
		outboxtest.Deliver(t, outboxtest.Open(t, open, secure), sinktest.Items(0, 1), nil)
	})
	t.Run("the user's type refuses, and does not cut", func(t *testing.T) {
		dest, items := d.Fresh(t), sinktest.Items(9, 2)
		d.Exec(t, dest, "CREATE TABLE page (id text PRIMARY KEY, url text, job text, fetched_at timestamptz, title varchar(6))")
		outboxtest.Deliver(t, outboxtest.Open(t, open, dest), items, map[int]string{1: "too long"})
	})
	t.Run("the user's types of money and time", func(t *testing.T) { moneyAndTimes(t, d) })
	t.Run("an id of the type uuid", func(t *testing.T) {
		dest, items := d.Fresh(t), sinktest.Items(0, 3)
		d.Exec(t, dest, "CREATE TABLE page (id uuid PRIMARY KEY, url text, job text, fetched_at timestamptz)")
		sink := outboxtest.Open(t, open, dest)
		outboxtest.Deliver(t, sink, items, nil)
		if err := sink.(trawl.Database).Delete(t.Context(), items[2:]); err != nil {
			t.Error(err)
		}
		sinktest.ExpectList(t, sink.(trawl.Database), "suite", "page", items[:2], nil)
	})
	t.Run("a user of one table", func(t *testing.T) {
		dest := d.Fresh(t)
		d.Exec(t, dest, "CREATE USER narrow PASSWORD 's3cr3t'", fmt.Sprint("GRANT USAGE ON SCHEMA s", schemas, " TO narrow"))
		d.UserOfOneTable(t, dest, strings.Replace(dest, testserver.AccountInURL, "narrow:s3cr3t@", 1))
	})
	t.Run("behind PgBouncer", func(t *testing.T) { behindPgBouncer(t, d, server) })
	sqltest.Run(t, d)
}

func TestMalformed(t *testing.T) {
	server := "postgres://ann:s3cr3t@" + testserver.FreeAddr(t)
	outboxtest.Malformed(t, open, map[string]string{
		server + "x/db":               "port",
		server + "/db?sslmode=always": "sslmode",
		server + "/db?removals=yes":   "keep, delete",
	})
}

func BenchmarkWrite(b *testing.B) { sinktest.Benchmark(b, open, urlOf(testserver.PostgreSQL(b))) }

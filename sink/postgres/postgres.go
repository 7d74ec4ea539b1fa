// Package postgres has the sink that writes to PostgreSQL: a table for each item
// type and a row for each id, with columns added and widened as the items need.
package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/sink/internal/sqlsink"
)

// Sink writes items to a PostgreSQL database.
type Sink struct{ tables *sqlsink.Sink }

// Open connects to postgres://user:password@host/database, and checks that it
// can write there. It takes libpq's options, such as sslmode, and its environment
// variables and password file. Tables go in the first schema of search_path.
// With the option removals=delete, the row of a removed item is deleted.
func Open(ctx context.Context, url string) (*Sink, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, redact.Error(address.Invalid("%w", err), url)
	}
	// The driver takes any option that it does not know for a setting of the server.
	var removing bool
	if value, given := config.RuntimeParams["removals"]; given {
		delete(config.RuntimeParams, "removals")
		options := address.ParseOptions("removals=" + value)
		if removing = sqlsink.Removing(options); options.Err() != nil {
			return nil, options.Err()
		}
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, sqlsink.ConnectTimeout)
	// No statement is prepared: tables change, and a pooler may give each round trip
	// to another session.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	begin := takeSettings(config.RuntimeParams)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "trawl")
	db := sql.OpenDB(connector{stdlib.GetConnector(*config)})
	d, err := inspect(ctx, db, begin)
	if err != nil {
		return nil, redact.Error(errors.Join(err, db.Close()), url)
	}
	return &Sink{sqlsink.New(db, d, url, removing)}, nil
}

// connector puts the driver's errors on one line. They have one for each try, and
// a host is tried with TLS and without.
type connector struct{ driver.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, oneLine{err}
	}
	return conn, nil
}

type oneLine struct{ error }

func (e oneLine) Unwrap() error { return e.error }

func (e oneLine) Error() string {
	lines := slices.Compact(strings.Split(e.error.Error(), "\n\t"))
	return strings.Replace(strings.Join(lines, "; "), ":; ", ": ", 1)
}

// inspect returns the dialect for a database, and checks that the user may write there.
func inspect(ctx context.Context, db *sql.DB, begin string) (dialect, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return dialect{}, err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, begin); err != nil {
		return dialect{}, err
	}
	var schema sql.NullString
	var moneyDigits int
	var readOnly, allowed bool
	err = conn.QueryRowContext(ctx, `
		SELECT current_schema(), scale(0::money::numeric),
			current_setting('transaction_read_only')::bool OR current_setting('default_transaction_read_only')::bool,
			coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) OR EXISTS (
				SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
				WHERE nspname = current_schema() AND has_table_privilege(c.oid, 'INSERT'))`).Scan(&schema, &moneyDigits, &readOnly, &allowed)
	switch {
	case err != nil:
		return dialect{}, err
	case !schema.Valid:
		return dialect{}, errors.New("no schema in search_path exists and is open to this user")
	case readOnly:
		return dialect{}, errors.New("the database is read-only")
	case !allowed:
		return dialect{}, fmt.Errorf("this user may neither make nor write tables in the schema %s", schema.String)
	}
	_, err = conn.ExecContext(ctx, "ROLLBACK")
	return newDialect(schema.String, begin, moneyDigits), err
}

// String returns the URL without its password.
func (s *Sink) String() string { return s.tables.String() }

// Shared implements [trawl.Sharer].
func (s *Sink) Shared() bool { return true }

// Begin implements [trawl.Resumer]. If the rows that the run wrote are gone, it
// asks for the items from the start.
func (s *Sink) Begin(ctx context.Context, d trawl.Delivery) (resumed bool, err error) {
	return s.tables.Begin(ctx, d)
}

// Write implements [trawl.Sink].
func (s *Sink) Write(ctx context.Context, items []trawl.Item) error {
	return s.tables.Write(ctx, items)
}

// Has implements [trawl.Database].
func (s *Sink) Has(ctx context.Context, job, itemType string) (bool, error) {
	return s.tables.Has(ctx, job, itemType)
}

// List implements [trawl.Database].
func (s *Sink) List(ctx context.Context, job, itemType, after string) (items []trawl.Item, next string, err error) {
	return s.tables.List(ctx, job, itemType, after)
}

// Delete implements [trawl.Database].
func (s *Sink) Delete(ctx context.Context, items []trawl.Item) error {
	return s.tables.Delete(ctx, items)
}

// DeletesRemoved implements [trawl.Database].
func (s *Sink) DeletesRemoved() bool { return s.tables.DeletesRemoved() }

// Checkpoint implements [trawl.Resumer].
func (s *Sink) Checkpoint() []byte { return s.tables.Checkpoint() }

// Close closes the connection.
func (s *Sink) Close() error { return s.tables.Close() }

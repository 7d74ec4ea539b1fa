// Package mysql has the sink that writes to MySQL and MariaDB: a table for each
// item type and a row for each id, with columns added and widened as the items need.
package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	driver "github.com/go-sql-driver/mysql"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/sink/internal/sqlsink"
)

// Sink writes items to a MySQL or MariaDB database.
type Sink struct{ tables *sqlsink.Sink }

// Open connects to mysql://user:password@host/database. It takes the options
// ssl-mode, ssl-ca, ssl-cert, ssl-key and socket, as MySQL's clients do, and
// tls, timeout and allowCleartextPasswords, as go-sql-driver/mysql does. Without a
// password in the URL it reads MYSQL_PWD. With the option removals=delete, the
// row of a removed item is deleted.
func Open(ctx context.Context, url string) (*Sink, error) {
	config, removing, err := parse(url)
	if err != nil {
		return nil, redact.Error(err, url)
	}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, redact.Error(address.Invalid("%w", err), url)
	}
	db := sql.OpenDB(connector)
	// The driver's timeout ends with the dial, and a wrong port may never greet.
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	var d dialect
	if err = db.QueryRowContext(ctx, "SELECT @@max_allowed_packet").Scan(&d.maxPacket); err == nil {
		err = d.mayWrite(ctx, db)
	}
	if err != nil {
		return nil, redact.Error(errors.Join(err, db.Close()), url)
	}
	return &Sink{sqlsink.New(db, d, url, removing)}, nil
}

// mayWrite checks that the user may insert into some table, new or old. The server
// checks the right to a statement when it is prepared, so nothing is run.
func (d dialect) mayWrite(ctx context.Context, db *sql.DB) error {
	const denied = 1142
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := checkWritable(ctx, conn); err != nil {
		return err
	}
	names, err := sqlsink.Collect(ctx, conn, func(name *string) []any { return []any{name} },
		"SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()")
	if err != nil {
		return err
	}
	for _, name := range append([]string{"a new table"}, names...) {
		statement, err := conn.PrepareContext(ctx, "INSERT INTO "+d.Grammar().Table(name)+" () VALUES ()")
		if err == nil {
			return statement.Close()
		} else if answer, ok := errors.AsType[*driver.MySQLError](err); !ok {
			return err
		} else if answer.Number != denied {
			return nil
		}
	}
	return errors.New("this user may write to no table in the database")
}

// checkWritable fails on a server that takes no writes from this user, as a replica.
func checkWritable(ctx context.Context, conn *sql.Conn) error {
	const optionPrevents = 1290
	settings, err := sqlsink.Collect(ctx, conn, func(name *string) []any { return []any{name, new(string)} },
		"SHOW VARIABLES WHERE Variable_name IN ('innodb_read_only', 'transaction_read_only', 'tx_read_only') AND Value = 'ON'")
	if err != nil {
		return err
	}
	if len(settings) > 0 {
		return fmt.Errorf("the server is read-only: %s is on", settings[0])
	}
	// The setting read_only does not bind every user, so the server is asked.
	_, err = conn.ExecContext(ctx, "START TRANSACTION READ WRITE")
	if answer, ok := errors.AsType[*driver.MySQLError](err); ok && answer.Number == optionPrevents {
		return fmt.Errorf("the server is read-only: %w", err)
	}
	if err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, "ROLLBACK")
	return err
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

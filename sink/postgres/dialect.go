package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/trawl/trawl/sink/internal/sqlsink"
	"github.com/trawl/trawl/sink/internal/table"
)

// keyIndex is how the server names a table's key, among the names of tables.
var keyIndex = regexp.MustCompile(`_pkey\d*$`)

type dialect struct{ g sqlsink.Grammar }

func newDialect(schema, begin string, moneyDigits int) dialect {
	return dialect{sqlsink.Grammar{
		Begin: begin, AbortsOnError: true, MoneyDigits: moneyDigits, TimeDigits: 6,
		Schema: pgx.Identifier{schema}.Sanitize() + ".", Mark: `"`, Alias: " AS item", Numbered: true, Unlock: "COMMIT", Time: time.RFC3339Nano, Rounds: true,
		Create: `(id text COLLATE "C" PRIMARY KEY, url text NOT NULL, job text NOT NULL, fetched_at timestamptz NOT NULL)`,
		Types: map[table.Kind]string{
			table.Null: `"char"`, table.Bool: "boolean", table.Int: "bigint", table.Long: "bigint",
			table.Float: "double precision", table.Decimal: "numeric", table.JSON: "jsonb", table.Text: "text",
		},
		Tables: "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()",
		ItemTables: `SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
			WHERE nspname = current_schema() AND relkind IN ('r', 'p') AND attname IN ('id', 'url', 'job', 'fetched_at')
				AND (attname <> 'job' OR atttypid IN (SELECT oid FROM pg_type WHERE typcategory = 'S'))
			GROUP BY relname HAVING count(*) = 4`,
		TableNames: table.Naming{MaxBytes: 63, Allows: table.Printable, Barred: keyIndex},
		Reserved:   []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"},
		// A row must fit a page of 8 KB, where a value keeps up to 24 bytes.
		MaxFields: 300,
		MaxAdds:   300,
	}}
}

func (d dialect) Grammar() sqlsink.Grammar { return d.g }

// Lock also limits the wait for a table, since a waiting ALTER holds up all of
// its readers, and the time for which a node that has vanished holds the lock.
func (d dialect) Lock(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, d.g.Begin+`;
		SET LOCAL lock_timeout = '20s'; SET LOCAL idle_in_transaction_session_timeout = '2min'; SET LOCAL extra_float_digits = 3;
		SELECT pg_advisory_xact_lock(hashtext('trawl'), hashtext(current_schema()))`)
	return err
}

func (d dialect) Columns(ctx context.Context, conn *sql.Conn, name string) ([]sqlsink.Column, error) {
	// Without its length, since a cast to varchar(n) cuts where an assignment refuses.
	// A domain counts as its base type, unless it would then pass for one to widen.
	return sqlsink.ReadColumns(ctx, conn, `
		SELECT attname, CASE
				WHEN d.oid IS NOT NULL AND base.oid IN ('text'::regtype, 'bigint'::regtype, 'boolean'::regtype, 'float8'::regtype, 'jsonb'::regtype)
					OR d.typtypmod < 0 AND base.oid = 'numeric'::regtype THEN format_type(atttypid, -1)
				WHEN base.oid = 'numeric'::regtype OR base.typcategory = 'D' THEN format_type(base.oid, coalesce(d.typtypmod, atttypmod))
				ELSE format_type(base.oid, -1)
			END, attnotnull, atthasdef
		FROM pg_attribute
			LEFT JOIN pg_type d ON d.oid = atttypid AND d.typtype = 'd'
			JOIN pg_type base ON base.oid = coalesce(d.typbasetype, atttypid)
		WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped AND attgenerated = '' AND attidentity = ''
		ORDER BY attnum`, d.g.Table(name))
}

func (d dialect) Widen(ctx context.Context, conn *sql.Conn, name string, column sqlsink.Column, to table.Kind) error {
	// By way of text, since a direct cast of a float keeps only 15 digits.
	_, err := conn.ExecContext(ctx, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s TYPE %s USING %[2]s::text::%[3]s",
		d.g.Table(name), d.g.Quote(column.Name), d.g.Types[to]))
	return err
}

// Upsert sends an array for each column, so a batch of any size is one statement.
func (d dialect) Upsert(ctx context.Context, conn *sql.Conn, rows sqlsink.Rows) error {
	sources, arrays := make([]string, len(rows.Columns)), make([]any, len(rows.Columns))
	for i, column := range rows.Columns {
		array := make([]pgtype.Text, len(rows.Values))
		for j, row := range rows.Values {
			array[j] = pgtype.Text{String: row[i].Text, Valid: row[i].Kind != table.Null}
		}
		sources[i], arrays[i] = fmt.Sprintf("unnest($%d::text[])::%s", i+1, column.Type), pgtype.FlatArray[pgtype.Text](array)
	}
	insert, update := d.g.Insert(rows, func(column string) string { return "excluded." + column })
	// Within a transaction a pooler allows the extra round trip, which lets the arrays go as binary.
	args := append([]any{pgx.QueryExecModeDescribeExec}, arrays...)
	_, err := conn.ExecContext(ctx, insert+" SELECT "+strings.Join(sources, ", ")+" ON CONFLICT (id) DO UPDATE SET "+update, args...)
	return err
}

func (dialect) Judge(err error) sqlsink.Verdict {
	answer, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return sqlsink.Retry
	}
	switch answer.Code[:min(2, len(answer.Code))] {
	case "22", "23", "54", "P0": // bad data, a constraint, too large, a trigger's error
		return sqlsink.Reject
	case "08", "25", "40", "53", "55", "57", "58": // connection, failover, deadlock, resources, lock, shutdown, disk
		return sqlsink.Retry
	}
	return sqlsink.Halt
}

func (dialect) Denied(err error) bool {
	const insufficientPrivilege = "42501"
	answer, ok := errors.AsType[*pgconn.PgError](err)
	return ok && answer.Code == insufficientPrivilege
}

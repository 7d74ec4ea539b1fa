package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/trawl/trawl/sink/internal/sqlsink"
	"github.com/trawl/trawl/sink/internal/table"
)

var ownTables = regexp.MustCompile(`(?i)^sqlite_`)

type dialect struct{}

func (dialect) Grammar() sqlsink.Grammar {
	return sqlsink.Grammar{
		Mark: `"`, Alias: " AS item", Unlock: "COMMIT", IgnoresCase: true, Time: "2006-01-02T15:04:05.000000Z",
		Create: "(id TEXT PRIMARY KEY NOT NULL, url TEXT NOT NULL, job TEXT NOT NULL, fetched_at TEXT NOT NULL)",
		Types: map[table.Kind]string{
			table.Null: "", table.Bool: "BOOLEAN", table.Int: "INTEGER", table.Long: "INTEGER",
			table.Float: "REAL", table.Decimal: "TEXT", table.JSON: "TEXT", table.Text: "TEXT",
		},
		Tables: "SELECT name FROM sqlite_schema",
		ItemTables: `SELECT name FROM pragma_table_list AS t WHERE CASE WHEN schema = 'main' AND type = 'table' THEN
			(SELECT count(*) FROM pragma_table_info(t.name) AS c WHERE lower(c.name) IN ('id', 'url', 'job', 'fetched_at')) END = 4`,
		TableNames: table.Naming{MaxBytes: 63, Allows: table.Printable, Barred: ownTables},
		Reserved:   []string{"rowid", "oid", "_rowid_"},
		MaxFields:  1000,
		MaxAdds:    1,
	}
}

func (dialect) Lock(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, "BEGIN IMMEDIATE")
	return err
}

func (dialect) Columns(ctx context.Context, conn *sql.Conn, name string) ([]sqlsink.Column, error) {
	return sqlsink.ReadColumns(ctx, conn, `SELECT name, upper(type), "notnull", dflt_value NOT NULL FROM pragma_table_info(?)`, name)
}

// booleanTexts has a boolean column's default as that of a text column.
var booleanTexts = map[string]string{"0": "'false'", "false": "'false'", "1": "'true'", "true": "'true'"}

// dependent is an index, view or trigger, which may keep a column from being dropped.
type dependent struct{ kind, name, definition string }

// Widen makes a new column, since SQLite cannot change a type, and would store
// the text 007 in an INTEGER column as 7. Its default, its NOT NULL and its
// dependents are made again.
func (d dialect) Widen(ctx context.Context, conn *sql.Conn, name string, column sqlsink.Column, to table.Kind) error {
	g := d.Grammar()
	t, old, fresh := g.Table(name), g.Quote(column.Name), g.Quote("\twidened")
	var defaultValue string
	err := conn.QueryRowContext(ctx, "SELECT coalesce(dflt_value, '') FROM pragma_table_info(?) WHERE name = ?", name, column.Name).Scan(&defaultValue)
	if err != nil {
		return err
	}
	value := old
	if column.Type == g.Types[table.Bool] {
		defaultValue = cmp.Or(booleanTexts[strings.ToLower(defaultValue)], defaultValue)
		value = fmt.Sprintf("CASE %s WHEN 1 THEN 'true' WHEN 0 THEN 'false' ELSE %[1]s END", old)
	}
	dependents, err := sqlsink.Collect(ctx, conn, func(d *dependent) []any { return []any{&d.kind, &d.name, &d.definition} },
		"SELECT type, name, sql FROM sqlite_schema WHERE type IN ('view', 'trigger') OR type = 'index' AND tbl_name = ? AND sql NOT NULL ORDER BY rowid", name)
	if err != nil {
		return err
	}
	definition, rows := g.Types[to], old+" NOT NULL"
	if defaultValue != "" {
		definition += " DEFAULT (" + defaultValue + ")"
		rows = "true" // a null must not become the default
	}
	steps := []string{
		fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", t, fresh, definition),
		fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s", t, fresh, value, rows),
		fmt.Sprintf("ALTER TABLE %s DROP COLUMN %s", t, old),
		fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s", t, fresh, old),
	}
	if column.NotNull {
		steps = append(steps, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET NOT NULL", t, old))
	}
	for _, d := range dependents {
		steps = slices.Concat([]string{"DROP " + d.kind + " IF EXISTS " + g.Quote(d.name)}, steps, []string{d.definition})
	}
	before, err := countConstraints(ctx, conn, name)
	if err != nil {
		return err
	}
	for _, step := range steps {
		if _, err := conn.ExecContext(ctx, step); err != nil {
			return err
		}
	}
	after, err := countConstraints(ctx, conn, name)
	if err == nil && after < before { // the error rolls the steps back
		err = fmt.Errorf("that would drop its CHECK, COLLATE or REFERENCES; change its type to %s yourself", g.Types[to])
	}
	return err
}

var constraintWord = regexp.MustCompile(`(?i)\b(check|collate|references)\b`)

// countConstraints counts the clauses of a table that no pragma describes by column.
func countConstraints(ctx context.Context, conn *sql.Conn, table string) (int, error) {
	var definition string
	err := conn.QueryRowContext(ctx, "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ? COLLATE NOCASE", table).Scan(&definition)
	return len(constraintWord.FindAllStringIndex(definition, -1)), err
}

func (d dialect) Upsert(ctx context.Context, conn *sql.Conn, rows sqlsink.Rows) error {
	g := d.Grammar()
	insert, update := g.Insert(rows, func(column string) string { return "excluded." + column })
	statement, err := conn.PrepareContext(ctx, insert+" VALUES "+sqlsink.Placeholders(len(rows.Columns))+" ON CONFLICT (id) DO UPDATE SET "+update)
	if err != nil {
		return err
	}
	defer statement.Close()
	// A context that can end costs a goroutine a row, and no row has to wait.
	ctx, bind := context.WithoutCancel(ctx), g.Binder(rows.Columns)
	var args []any
	for _, row := range rows.Values {
		args = bind(args[:0], row)
		if _, err := statement.ExecContext(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (dialect) Judge(err error) sqlsink.Verdict {
	if answer, ok := errors.AsType[*driver.Error](err); ok {
		switch answer.Code() & 0xff {
		case codes.SQLITE_BUSY, codes.SQLITE_LOCKED:
			return sqlsink.Retry
		case codes.SQLITE_CONSTRAINT, codes.SQLITE_TOOBIG, codes.SQLITE_MISMATCH:
			return sqlsink.Reject
		}
	}
	return sqlsink.Halt
}

func (dialect) Denied(error) bool { return false }

package sqlsink

import (
	"context"
	"database/sql"
	"strconv"
	"strings"

	"github.com/trawl/trawl/sink/internal/table"
)

// A Dialect is what differs from one database to the next. Its statements run
// on one connection, after Lock.
type Dialect interface {
	Grammar() Grammar
	// Lock keeps out other writers of items, so that the tables stay as they were read.
	Lock(ctx context.Context, conn *sql.Conn) error
	// Columns returns the columns that can be written, or none if there is no such table.
	Columns(ctx context.Context, conn *sql.Conn, table string) ([]Column, error)
	// Widen gives a column the type for a kind, and keeps its values.
	Widen(ctx context.Context, conn *sql.Conn, table string, column Column, to table.Kind) error
	Upsert(ctx context.Context, conn *sql.Conn, rows Rows) error
	// Judge says what follows from an error.
	Judge(err error) Verdict
	// Denied reports whether an error says that the user lacks a right.
	Denied(err error) bool
}

// Grammar is the part of a dialect that is only text.
type Grammar struct {
	// Schema goes before a table's name. It is quoted, and ends in a dot.
	Schema string
	// Mark goes around names.
	Mark string
	// Alias follows a table's name in an INSERT, so that it may be "excluded".
	Alias string
	// Numbered says that a statement's values are $1, $2 and on, not ?.
	Numbered bool
	// Create follows a table's name, and defines id, url, job and fetched_at.
	Create string
	// TableOptions follows the columns of any new table.
	TableOptions string
	// Types has a column type for each kind, as Columns spells it.
	Types map[table.Kind]string
	// HalfWidened, if set, is the type of a column whose widening was interrupted.
	HalfWidened string
	// Tables lists the names that a new table's must differ from in more than case.
	Tables string
	// ItemTables lists the tables that have the columns id, url, job and fetched_at.
	ItemTables string
	// Begin, if set, starts a transaction for reading.
	Begin string
	// AbortsOnError says that a failed statement ends its transaction.
	AbortsOnError bool
	// IgnoresCase says that K and k name the same column.
	IgnoresCase bool
	// Unlock ends what Lock began, and makes the changes last.
	Unlock string
	// Time is the layout of fetched_at, in UTC.
	Time string
	// Rounds says that a number is made to fit its column's type.
	Rounds bool
	// MoneyDigits is how many decimals the type money has.
	MoneyDigits int
	// TimeDigits is how many digits of a second a type has, unless it says.
	TimeDigits int
	// TimesInUTC says that the server takes no zone in a time, and keeps UTC.
	TimesInUTC bool

	TableNames table.Naming
	// Reserved has the names of the database's own columns, in lower case.
	Reserved []string
	// MaxFields is how many columns of any type a row is sure to have room for.
	MaxFields int
	// MaxAdds is how many columns one statement adds.
	MaxAdds int
}

// Quote makes any text a name.
func (g Grammar) Quote(name string) string {
	return g.Mark + strings.ReplaceAll(name, g.Mark, g.Mark+g.Mark) + g.Mark
}

// Table returns a table's name for a statement.
func (g Grammar) Table(name string) string { return g.Schema + g.Quote(name) }

// param stands for a statement's nth value.
func (g Grammar) param(n int) string {
	if g.Numbered {
		return "$" + strconv.Itoa(n)
	}
	return "?"
}

// params stands for a statement's n values.
func (g Grammar) params(n int) string {
	if !g.Numbered {
		return Placeholders(n)
	}
	numbered := make([]string, n)
	for i := range numbered {
		numbered[i] = g.param(i + 1)
	}
	return "(" + strings.Join(numbered, ",") + ")"
}

// KindOf returns the widest kind that a type holds. It reports false for a type
// that trawl does not use, which is then the user's choice and is left alone.
func (g Grammar) KindOf(columnType string) (kind table.Kind, ours bool) {
	for k, t := range g.Types {
		if strings.EqualFold(t, columnType) {
			kind, ours = max(kind, k), true
		}
	}
	return kind, ours
}

// Verdict is what follows from an error.
type Verdict int

// The verdicts.
const (
	Halt   Verdict = iota
	Retry          // the database is away or busy
	Reject         // some row is at fault
)

// Column is a column of a table in the database.
type Column struct {
	Name, Type          string
	NotNull, HasDefault bool
}

// Rows is a batch for one table, with no ID twice.
type Rows struct {
	Table   string
	Columns []Column // those that the rows have values for, id first
	Others  []Column // those that get their default where a row is replaced
	Values  [][]table.Value
}

// Insert returns the start of the statement for the rows, and its assignments for
// a row that exists. newValue names a column of the new row.
func (g Grammar) Insert(rows Rows, newValue func(column string) string) (insert, update string) {
	var names, sets []string
	for _, column := range rows.Columns {
		names = append(names, g.Quote(column.Name))
	}
	for _, name := range names[1:] {
		sets = append(sets, name+" = "+newValue(name))
	}
	for _, column := range rows.Others {
		sets = append(sets, g.Quote(column.Name)+" = "+newValue(g.Quote(column.Name)))
	}
	return "INSERT INTO " + g.Table(rows.Table) + g.Alias + " (" + strings.Join(names, ", ") + ")", strings.Join(sets, ", ")
}

// Binder returns a function that appends a row's values to a statement's arguments.
func (g Grammar) Binder(columns []Column) func(args []any, row []table.Value) []any {
	kinds := make([]table.Kind, len(columns))
	for i, column := range columns {
		kinds[i], _ = g.KindOf(column.Type)
	}
	return func(args []any, row []table.Value) []any {
		for i, cell := range row {
			switch {
			case cell.Kind == table.Null:
				args = append(args, nil)
			case kinds[i] == table.Bool:
				args = append(args, cell.Text == "true")
			case kinds[i] == table.Float:
				f, _ := strconv.ParseFloat(cell.Text, 64) // its kind says that it parses
				args = append(args, f)
			default:
				args = append(args, cell.Text)
			}
		}
		return args
	}
}

// Placeholders returns a row of n question marks.
func Placeholders(n int) string { return "(?" + strings.Repeat(",?", n-1) + ")" }

// ReadColumns runs a query that gives the fields of [Column].
func ReadColumns(ctx context.Context, conn *sql.Conn, query string, args ...any) ([]Column, error) {
	return Collect(ctx, conn, func(c *Column) []any { return []any{&c.Name, &c.Type, &c.NotNull, &c.HasDefault} }, query, args...)
}

// collectText runs a query that gives one column.
func collectText(ctx context.Context, conn *sql.Conn, query string, args ...any) ([]string, error) {
	return Collect(ctx, conn, func(text *string) []any { return []any{text} }, query, args...)
}

// Collect returns the rows of a query, each scanned into the fields of a T.
func Collect[T any](ctx context.Context, conn *sql.Conn, fields func(*T) []any, query string, args ...any) (all []T, err error) {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var one T
		if err := rows.Scan(fields(&one)...); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

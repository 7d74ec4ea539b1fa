package sqlsink

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trawl/trawl/sink/internal/table"
)

// registry is the table that records which columns belong to fields. A column's
// type cannot tell: the user's note is a text, as a title is.
const registry = "_trawl_columns"

// ownership knows which columns belong to fields: those that some item has had.
// Every other column is the user's, and is left alone.
type ownership struct {
	dialect Dialect
	grammar Grammar
	// seen has the columns of each table that this sink's items have had. It is all
	// that is known if the user may not use the registry.
	seen     map[string]map[string]bool
	readOnly bool // the user may not change the registry
	hidden   bool // the user may not read it
}

// ownedColumns is what is known of one table's columns.
type ownedColumns struct {
	table          string
	names          map[string]bool
	recorded       []string
	registryExists bool
}

// load returns the owned columns of a table.
func (o *ownership) load(ctx context.Context, conn *sql.Conn, name string) (*ownedColumns, error) {
	owned := &ownedColumns{table: name, names: map[string]bool{}}
	maps.Copy(owned.names, o.seen[name])
	if o.hidden {
		return owned, nil
	}
	columns, err := o.dialect.Columns(ctx, conn, registry)
	if err != nil || len(columns) == 0 {
		return owned, err
	}
	owned.registryExists = true
	o.hidden, err = attempt(ctx, conn, o.dialect, func() (err error) {
		query := "SELECT column_name FROM " + o.grammar.Table(registry) + " WHERE table_name = " + o.grammar.param(1)
		owned.recorded, err = collectText(ctx, conn, query, name)
		return err
	})
	for _, column := range owned.recorded {
		owned.names[column] = true
	}
	return owned, err
}

// store records that just these columns of the table are owned.
func (o *ownership) store(ctx context.Context, conn *sql.Conn, owned *ownedColumns, names map[string]bool) (err error) {
	o.seen[owned.table] = names
	var added, dropped []string
	for name := range names {
		if !slices.Contains(owned.recorded, name) {
			added = append(added, name)
		}
	}
	for _, name := range owned.recorded {
		if !names[name] {
			dropped = append(dropped, name)
		}
	}
	if o.hidden || o.readOnly || len(added)+len(dropped) == 0 {
		return nil
	}
	o.readOnly, err = attempt(ctx, conn, o.dialect, func() error { return o.record(ctx, conn, owned, added, dropped) })
	return err
}

func (o *ownership) record(ctx context.Context, conn *sql.Conn, owned *ownedColumns, added, dropped []string) error {
	g, name := o.grammar, o.grammar.Table(registry)
	if !owned.registryExists {
		columns := " (table_name varchar(191) NOT NULL, column_name varchar(191) NOT NULL, PRIMARY KEY (table_name, column_name)) "
		if _, err := conn.ExecContext(ctx, "CREATE TABLE "+name+columns+g.TableOptions); err != nil {
			return err
		}
	}
	if len(added) > 0 {
		var tuples []string
		var args []any
		for i, column := range added {
			tuples = append(tuples, fmt.Sprintf("(%s, %s)", g.param(2*i+1), g.param(2*i+2)))
			args = append(args, owned.table, column)
		}
		if _, err := conn.ExecContext(ctx, "INSERT INTO "+name+" (table_name, column_name) VALUES "+strings.Join(tuples, ", "), args...); err != nil {
			return err
		}
	}
	for _, column := range dropped {
		statement := fmt.Sprintf("DELETE FROM %s WHERE table_name = %s AND column_name = %s", name, g.param(1), g.param(2))
		if _, err := conn.ExecContext(ctx, statement, owned.table, column); err != nil {
			return err
		}
	}
	return nil
}

// fieldName returns the name of the field that a column is for, in a database where
// K and k name the same column. The first field to use a column keeps it.
func (c *ownedColumns) fieldName(column string, columns []Column, entries []entry) string {
	if c.names[column] {
		return column
	}
	free := func(name string) bool {
		return strings.EqualFold(name, column) && !slices.ContainsFunc(columns, func(other Column) bool {
			return other.Name == name || table.IsAlias(other.Name, name)
		})
	}
	for name := range c.names {
		if free(name) {
			return name
		}
	}
	found := column
	for _, e := range entries {
		for _, field := range e.fields {
			if field.Name == column {
				return column
			}
			if found == column && free(field.Name) {
				found = field.Name
			}
		}
	}
	return found
}

// attempt runs statements that the user may have no right to. It reports whether
// they were denied, in which case the transaction goes on.
func attempt(ctx context.Context, conn *sql.Conn, d Dialect, statements func() error) (denied bool, err error) {
	savepoint := d.Grammar().AbortsOnError
	if savepoint {
		if _, err := conn.ExecContext(ctx, "SAVEPOINT attempt"); err != nil {
			return false, err
		}
	}
	err = statements()
	if !d.Denied(err) {
		return false, err
	}
	if !savepoint {
		return true, nil
	}
	_, err = conn.ExecContext(ctx, "ROLLBACK TO SAVEPOINT attempt")
	return true, err
}

package sqlsink

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl/sink/internal/table"
)

// maxName is PostgreSQL's limit, and the lowest. With one limit for all, a field
// has the same column in each.
const maxName = 63

var errForeign = errors.New("it is not a table of items, so it is left alone")

func envelope() []string { return []string{"id", "url", "job", "fetched_at"} }

// target is a table while it is locked.
type target struct {
	*Sink
	conn             *sql.Conn
	name             string
	envelope, fields []Column
}

// readTable returns the table for a type. If there is none it makes one if asked
// to, and else the result has no columns.
func (s *Sink) readTable(ctx context.Context, conn *sql.Conn, itemType string, create bool) (*target, error) {
	taken, err := collectText(ctx, conn, s.grammar.Tables)
	if err != nil {
		return nil, err
	}
	names := table.NewNames(s.grammar.TableNames)
	for _, name := range taken {
		names.Use(name)
	}
	if strings.EqualFold(itemType, registry) {
		itemType += " " // so that it gets an alias
	}
	t := &target{Sink: s, conn: conn, name: names.For(itemType)}
	if t.fields, err = s.dialect.Columns(ctx, conn, t.name); err == nil && len(t.fields) == 0 {
		if !create {
			return t, nil
		}
		if _, err = conn.ExecContext(ctx, "CREATE TABLE "+s.grammar.Table(t.name)+" "+s.grammar.Create+" "+s.grammar.TableOptions); err == nil {
			t.fields, err = s.dialect.Columns(ctx, conn, t.name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.name, err)
	}
	for _, name := range envelope() {
		i := slices.IndexFunc(t.fields, func(c Column) bool {
			return c.Name == name || s.grammar.IgnoresCase && strings.EqualFold(c.Name, name)
		})
		if i < 0 {
			return nil, fmt.Errorf("table %s lacks the key id, or the column url, job or fetched_at: %w", t.name, errForeign)
		}
		t.envelope = append(t.envelope, t.fields[i])
		t.fields = slices.Delete(t.fields, i, i+1)
	}
	return t, nil
}

// fit changes the table to hold the entries, and returns their rows.
func (t *target) fit(ctx context.Context, entries []entry) (Rows, error) {
	if len(entries) == 0 {
		return Rows{}, nil
	}
	owned, err := t.ownership.load(ctx, t.conn, t.name)
	if err != nil {
		return Rows{}, fmt.Errorf("reading %s: %w", registry, err)
	}
	layout := t.layout(entries, owned)
	// A column that was dropped is forgotten, so that the user can have its name.
	own := map[string]bool{}
	for _, column := range layout.Columns {
		if column.Named || owned.names[column.Name] || column.Name == table.Overflow {
			own[column.Name] = true
		}
	}
	for i := range t.fields {
		if !layout.Columns[i].Named {
			continue
		}
		if err := t.widen(ctx, &t.fields[i], layout.Columns[i].Kind); err != nil {
			return Rows{}, fmt.Errorf("widening the column %s: %w", t.fields[i].Name, err)
		}
	}
	if err := t.add(ctx, layout.Columns[len(t.fields):]); err != nil {
		return Rows{}, fmt.Errorf("adding columns: %w", err)
	}
	if err := t.ownership.store(ctx, t.conn, owned, own); err != nil {
		return Rows{}, fmt.Errorf("writing %s: %w", registry, err)
	}
	rows := t.rows(entries, layout, own)
	if err := fitTimes(rows, t.grammar); err != nil {
		return Rows{}, err
	}
	return rows, checkRounding(rows, t.grammar)
}

// layout gives each field of the entries a column, the table's own first.
func (t *target) layout(entries []entry, owned *ownedColumns) *table.Layout {
	existing := make([]string, len(t.fields))
	for i, column := range t.fields {
		existing[i] = column.Name
		if t.grammar.IgnoresCase {
			if name := owned.fieldName(column.Name, t.fields, entries); !slices.Contains(existing[:i], name) {
				existing[i] = name
			}
		}
	}
	layout := table.NewLayout(table.Rules{
		Reserved: append(envelope(), t.grammar.Reserved...), MaxFields: t.grammar.MaxFields,
		Naming: &table.Naming{MaxBytes: maxName, Allows: table.Printable},
	}, existing...)
	for _, e := range entries {
		layout.Add(e.fields)
	}
	return layout
}

// rows returns the entries' values for the own columns.
func (t *target) rows(entries []entry, layout *table.Layout, own map[string]bool) Rows {
	rows := Rows{Table: t.name, Columns: t.envelope}
	var filled []int
	for i, wanted := range layout.Columns {
		column := t.fields[i]
		// A required column gets its null, and refuses it. Left out of the values but
		// named in the update, it would get an empty text from MariaDB.
		required := own[wanted.Name] && column.NotNull && !column.HasDefault
		switch {
		case wanted.Kind != table.Null, wanted.Named && !column.NotNull, required:
			rows.Columns = append(rows.Columns, column)
			filled = append(filled, i)
		case own[wanted.Name]:
			rows.Others = append(rows.Others, column)
		}
	}
	var cells []table.Value
	for _, e := range entries {
		row := make([]table.Value, 0, len(rows.Columns))
		for _, text := range [...]string{e.ID, e.URL, e.Job, e.FetchedAt.UTC().Format(t.grammar.Time)} {
			row = append(row, table.Value{Kind: table.Text, Text: text})
		}
		cells = layout.Row(cells[:0], e.fields)
		for _, i := range filled {
			row = append(row, cells[i])
		}
		rows.Values = append(rows.Values, row)
	}
	return rows
}

func (t *target) add(ctx context.Context, wanted []table.Column) error {
	var clauses []string
	for _, w := range wanted {
		column := Column{Name: w.Name, Type: t.grammar.Types[w.Kind]}
		t.fields, clauses = append(t.fields, column), append(clauses, " ADD COLUMN "+t.grammar.Quote(column.Name)+" "+column.Type)
	}
	for some := range slices.Chunk(clauses, t.grammar.MaxAdds) {
		if _, err := t.conn.ExecContext(ctx, "ALTER TABLE "+t.grammar.Table(t.name)+strings.Join(some, ",")); err != nil {
			return err
		}
	}
	return nil
}

func (t *target) widen(ctx context.Context, column *Column, wanted table.Kind) error {
	if column.Type != "" && column.Type == t.grammar.HalfWidened {
		return t.retype(ctx, column, table.Text)
	}
	has, ours := t.grammar.KindOf(column.Type)
	to := table.Join(has, wanted)
	if !ours || t.grammar.Types[to] == t.grammar.Types[has] {
		return nil
	}
	if has == table.Null {
		// A column without a type that has values is the user's own.
		if used, err := t.exists(ctx, t.conn, t.name, t.grammar.Quote(column.Name)+" IS NOT NULL"); used || err != nil {
			return err
		}
	}
	if has == table.Long && wanted == table.Float {
		// The type does not say whether any integer is too large for a float.
		large, err := t.exists(ctx, t.conn, t.name, fmt.Sprintf("%s NOT BETWEEN -%d AND %[2]d", t.grammar.Quote(column.Name), int64(table.MaxInt)))
		if err != nil {
			return err
		} else if !large {
			to = table.Float
		}
	}
	return t.retype(ctx, column, to)
}

func (t *target) retype(ctx context.Context, column *Column, to table.Kind) error {
	err := t.dialect.Widen(ctx, t.conn, t.name, *column, to)
	column.Type = t.grammar.Types[to]
	return err
}

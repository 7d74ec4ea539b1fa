package table

import (
	"slices"
	"strings"
)

const (
	// Overflow is the column for the fields that a full table has no room for. It
	// holds them as one JSON object.
	Overflow = "extra_fields"
	prefix   = "data_"
)

// Rules say what a destination's tables may look like.
type Rules struct {
	// Reserved has the names, in lower case, that no field's column may have.
	Reserved []string
	// MaxFields is how many fields get a column.
	MaxFields int
	// Naming is nil if any name will do.
	Naming *Naming
}

// Column is a field's column. Its kind holds all the values that were added.
type Column struct {
	Name string
	Kind Kind
	// Longest is the size of the longest value.
	Longest int
	// Named says that some item has the field, if only as a null.
	Named bool
}

// Layout gives each field its column. Columns are only ever appended.
type Layout struct {
	Columns []Column

	rules   Rules
	names   *Names
	byName  map[string]int
	byField map[string]int // without the fields that overflow, which may be countless
}

// NewLayout returns the layout of a table that has the named columns already.
func NewLayout(rules Rules, existing ...string) *Layout {
	l := &Layout{rules: rules, byName: map[string]int{}, byField: map[string]int{}}
	if rules.Naming != nil {
		l.names = NewNames(*rules.Naming)
	}
	for _, name := range existing {
		l.column(name)
	}
	return l
}

// column returns the index of a column, which it makes if need be.
func (l *Layout) column(name string) int {
	if i, ok := l.byName[name]; ok {
		return i
	}
	name = strings.Clone(name) // or it would keep its whole item in memory
	if l.names != nil {
		l.names.Use(name)
	}
	l.byName[name] = len(l.Columns)
	l.Columns = append(l.Columns, Column{Name: name})
	return len(l.Columns) - 1
}

// nameFor prefixes data_id as it does id, so that the two stay apart whichever
// comes first, in whichever run.
func (l *Layout) nameFor(field string) string {
	stem := fold(field)
	for strings.HasPrefix(stem, prefix) {
		stem = stem[len(prefix):]
	}
	if stem == Overflow || slices.Contains(l.rules.Reserved, stem) {
		field = prefix + field
	}
	if l.names != nil {
		return l.names.For(field)
	}
	return field
}

// Add makes room for an item's fields.
func (l *Layout) Add(fields []Field) {
	for _, f := range fields {
		i, ok := l.byField[f.Name]
		if !ok {
			name := l.nameFor(f.Name)
			if _, exists := l.byName[name]; exists || len(l.Columns) < l.rules.MaxFields {
				i = l.column(name)
				l.byField[strings.Clone(f.Name)] = i
			} else {
				i, f.Kind = l.column(Overflow), JSON
			}
		}
		l.Columns[i].Named = true
		l.Columns[i].Kind = Join(l.Columns[i].Kind, f.Kind)
		l.Columns[i].Longest = max(l.Columns[i].Longest, len(f.Text))
	}
}

// Row appends a value for each column to row. The fields must have been added.
func (l *Layout) Row(row []Value, fields []Field) []Value {
	row = append(row, make([]Value, len(l.Columns))...)
	cells := row[len(row)-len(l.Columns):]
	var extra []string
	for _, f := range fields {
		if i, ok := l.byField[f.Name]; ok {
			cells[i] = f.Value
		} else {
			extra = append(extra, f.raw)
		}
	}
	if extra != nil {
		cells[l.byName[Overflow]] = Value{JSON, "{" + strings.Join(extra, ",") + "}"}
	}
	return row
}

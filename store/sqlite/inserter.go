package sqlite

import "strings"

// rowsPerInsert is how many rows share a statement, and so its cursors and its setup.
const rowsPerInsert = 32

// insertion is the statements that add rows to one table.
type insertion struct {
	columns int
	// statements[n] adds 1<<n rows. OR FAIL saves a journal for the statement alone:
	// after any error the whole transaction is rolled back.
	statements []string
}

func newInsertion(table string, columns int) *insertion {
	row := "(?" + strings.Repeat(",?", columns-1) + ")"
	in := &insertion{columns: columns}
	for rows := 1; rows <= rowsPerInsert; rows *= 2 {
		in.statements = append(in.statements, "INSERT OR FAIL INTO "+table+" VALUES "+row+strings.Repeat(","+row, rows-1))
	}
	return in
}

// inserter adds rows to a table, many at a time. It must be flushed before the table is
// read, and before the transaction ends.
type inserter struct {
	*insertion
	w    *writer
	args []any
}

func (in *inserter) add(row ...any) error {
	in.args = append(in.args, row...)
	if len(in.args) < rowsPerInsert*in.columns {
		return nil
	}
	return in.flush()
}

func (in *inserter) flush() (err error) {
	rest := in.args
	for n := len(in.statements) - 1; n >= 0 && err == nil; n-- {
		if size := in.columns << n; len(rest) >= size {
			_, err = in.w.exec(in.statements[n], rest[:size]...)
			rest = rest[size:]
		}
	}
	clear(in.args)
	in.args = in.args[:0]
	return err
}

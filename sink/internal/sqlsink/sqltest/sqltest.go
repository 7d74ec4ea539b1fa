// Package sqltest runs the conformance suite on an SQL sink, and then the cases
// that only SQL has. It reads the database with a connection of its own.
package sqltest

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
)

// Database is a kind of database under test.
type Database struct {
	sinktest.Backend
	// Connect opens a destination with its driver, so that " goes around names.
	Connect func(destination string) (*sql.DB, error)
	// Wide is more fields than a table has columns for, or 0 to leave that case out.
	Wide int
	// Untyped says that a column keeps any number, whatever its type.
	Untyped bool
	// IgnoresCase says that K and k name the same column.
	IgnoresCase bool
}

// Run checks a database.
func Run(t *testing.T, d Database) {
	d.Table, d.Removing = d.Query, sinktest.WithRemovals
	t.Run("a table for each type", d.tableForEachType)
	t.Run("two writers", d.twoWriters)
	t.Run("an emptied table", d.emptiedTable)
	t.Run("a foreign table", d.foreignTable)
	t.Run("the user's table", d.usersTable)
	t.Run("the user's columns", d.usersColumns)
	t.Run("a column that is dropped and added by the user", d.reusedName)
	t.Run("a table without a record of its columns", d.unrecordedTable)
	t.Run("a null in a column with a default", d.nullWithDefault)
	t.Run("widening keeps a default and NOT NULL", d.widenedAttributes)
	t.Run("the user's required column", d.requiredColumn)
	if d.IgnoresCase {
		t.Run("the user's column in another case", d.otherCase)
	}
	t.Run("the user's unique index", d.usersIndex)
	t.Run("the user's types of number", d.usersNumbers)
	if d.Wide > 0 {
		t.Run("more fields than columns", d.wide)
	}
	sinktest.Run(t, d.Backend)
}

func (d Database) connect(t *testing.T, dest string) *sql.DB {
	t.Helper()
	db, err := d.Connect(dest)
	if err != nil {
		t.Fatal(err)
	}
	return db
}

// Exec runs statements in a destination.
func (d Database) Exec(t *testing.T, dest string, statements ...string) {
	t.Helper()
	db := d.connect(t, dest)
	defer db.Close()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// Query returns a table.
func (d Database) Query(t *testing.T, dest, name string) sinktest.Table {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db := d.connect(t, dest)
	defer db.Close()
	rows, err := db.Query(`SELECT * FROM "` + strings.ReplaceAll(name, `"`, `""`) + `"`)
	must(err)
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	must(err)
	table, cells := sinktest.Table{Types: map[string]string{}}, make([]any, len(columns))
	for i, column := range columns {
		table.Types[column.Name()], cells[i] = column.DatabaseTypeName(), new(sql.NullString)
	}
	for rows.Next() {
		must(rows.Scan(cells...))
		row := map[string]string{}
		for i, column := range columns {
			cell := cells[i].(*sql.NullString)
			if kind := column.DatabaseTypeName(); kind == "BOOLEAN" || kind == "TINYINT" {
				cell.String = strings.NewReplacer("1", "true", "0", "false").Replace(cell.String)
			}
			if cell.Valid {
				row[column.Name()] = cell.String
			}
		}
		table.Rows = append(table.Rows, row)
	}
	must(rows.Err())
	return table
}

// Begin returns a sink that is ready for items, and whether it is at the checkpoint.
func (d Database) Begin(t *testing.T, dest string, checkpoint []byte) (trawl.Sink, bool) {
	t.Helper()
	sink := outboxtest.Open(t, d.Open, dest)
	resumed, err := sink.(trawl.Resumer).Begin(t.Context(), trawl.Delivery{Job: "suite", Run: 1, Started: time.Now(), Checkpoint: checkpoint})
	if err != nil {
		t.Fatal(err)
	}
	return sink, resumed
}

func (d Database) deliver(t *testing.T, dest string, items []trawl.Item, rejected map[int]string) (checkpoint []byte) {
	t.Helper()
	sink, _ := d.Begin(t, dest, nil)
	defer sink.(io.Closer).Close()
	outboxtest.Deliver(t, sink, items, rejected)
	return sink.(trawl.Resumer).Checkpoint()
}

func (d Database) tableForEachType(t *testing.T) {
	plain := []string{"order", "商品", "excluded", "item", "a`b", `x"; DROP TABLE "order"; --`}
	types := append(slices.Clone(plain), "ORDER", "", "sqlite_master", "../a", strings.Repeat("长", 99), "order_pkey", "_trawl_columns")
	dest, items := d.Fresh(t), sinktest.Items(0, len(types))
	for i := range items {
		items[i].Type = types[i]
	}
	d.deliver(t, dest, items, nil)
	var tables map[string]string
	if err := json.Unmarshal(d.deliver(t, dest, items, nil), &tables); err != nil || len(tables) != len(types) {
		t.Fatalf("%d types are in the tables %q: %v", len(types), tables, err)
	}
	for name, id := range tables {
		if rows := d.Query(t, dest, name).Rows; len(rows) != 1 || rows[0]["id"] != id {
			t.Errorf("the table %q has %v", name, rows)
		}
	}
	for i, name := range plain {
		if tables[name] != items[i].ID {
			t.Errorf("no table is called %q", name)
		}
	}
}

// twoWriters has nodes that make the same table, and add and widen its columns, at once.
func (d Database) twoWriters(t *testing.T) {
	const batches = 5
	dest := d.Fresh(t)
	var writers sync.WaitGroup
	for w, value := range []string{`7`, `"text"`} {
		sink, _ := d.Begin(t, dest, nil)
		writers.Go(func() {
			for i, item := range sinktest.Items(w*batches, batches) {
				item.Data = fmt.Appendf(nil, `{"f%d":%s}`, i, value)
				err := sink.Write(t.Context(), []trawl.Item{item})
				for outboxtest.Retries(err) { // a lock is waited for only so long
					err = sink.Write(t.Context(), []trawl.Item{item})
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	table := d.Query(t, dest, sinktest.Type)
	for i, item := range sinktest.Items(0, 2*batches) {
		if row := table.Row(t, item); row[fmt.Sprint("f", i%batches)] != []string{"7", "text"}[i/batches] {
			t.Errorf("row %d is %v", i, row)
		}
	}
}

func (d Database) emptiedTable(t *testing.T) {
	dest := d.Fresh(t)
	checkpoint := d.deliver(t, dest, sinktest.Items(0, 3), nil)
	for _, statement := range []string{"DELETE FROM page", "DROP TABLE page"} {
		d.Exec(t, dest, statement)
		if _, resumed := d.Begin(t, dest, checkpoint); resumed {
			t.Errorf("after %s, the sink goes on as if it had the items", statement)
		}
	}
}

func (d Database) foreignTable(t *testing.T) {
	dest := d.Fresh(t)
	d.Exec(t, dest, "CREATE TABLE page (id int, mine text)", "INSERT INTO page VALUES (1, 'precious')")
	sink, _ := d.Begin(t, dest, nil)
	if err := sink.Write(t.Context(), sinktest.Items(0, 3)); outboxtest.Retries(err) || !strings.Contains(fmt.Sprint(err), "left alone") {
		t.Errorf("Write gave %v", err)
	}
	sinktest.ExpectHas(t, sink.(trawl.Database), "suite", "", false)
	sinktest.ExpectList(t, sink.(trawl.Database), "suite", "page", nil, nil)
	if table := d.Query(t, dest, "page"); len(table.Types) != 2 || len(table.Rows) != 1 {
		t.Errorf("the table is now %v", table)
	}
}

// usersTable has a constraint, a type and a column of the user's, which all stay.
func (d Database) usersTable(t *testing.T) {
	dest, items := d.Fresh(t), sinktest.Items(0, 10)
	d.Exec(t, dest, `CREATE TABLE page (id varchar(32) PRIMARY KEY, url text, job text, fetched_at varchar(40),
		n smallint, title varchar(20), note varchar(20), CONSTRAINT not_five CHECK (n <> 5))`)
	d.deliver(t, dest, items, map[int]string{5: "not_five"})
	d.Exec(t, dest, "UPDATE page SET note = 'seen'")
	items[0].Data = json.RawMessage(`{"n":0,"title":null}`)
	d.deliver(t, dest, items[:1], nil)
	table := d.Query(t, dest, "page")
	if row := table.Row(t, items[0]); len(table.Rows) != 9 || row["note"] != "seen" || row["title"] != "" {
		t.Errorf("of %d rows, the first is %v", len(table.Rows), row)
	}
}

// usersIndex checks that an item does not take the row of another.
func (d Database) usersIndex(t *testing.T) {
	dest, items := d.Fresh(t), sinktest.Items(0, 3)
	d.Exec(t, dest, "CREATE TABLE page (id varchar(32) PRIMARY KEY, url text, job text, fetched_at varchar(40), title varchar(20) UNIQUE)")
	items[1].Data = json.RawMessage(`{"n":1,"title":"Page 0"}`)
	d.deliver(t, dest, items, map[int]string{1: ""})
	if table := d.Query(t, dest, "page"); len(table.Rows) != 2 || table.Row(t, items[0])["n"] != "0" {
		t.Errorf("the rows are %v", table.Rows)
	}
}

// usersNumbers checks that a number is kept whole or rejected.
func (d Database) usersNumbers(t *testing.T) {
	data := []string{`{"i":2,"d":19.99,"f":0.1}`, `{"i":2.5}`, `{"i":"2.5"}`, `{"d":19.999}`, `{"f":123456.789}`}
	dest, items, rejected := d.Fresh(t), sinktest.Items(0, len(data)), map[int]string{}
	d.Exec(t, dest, "CREATE TABLE page (id varchar(32) PRIMARY KEY, url text, job text, fetched_at varchar(40), i smallint, d decimal(8,2), f float(24))")
	for i := range items {
		if items[i].Data = json.RawMessage(data[i]); i > 0 && !d.Untyped {
			rejected[i] = "would be rounded"
		}
	}
	d.deliver(t, dest, items, rejected)
	table := d.Query(t, dest, "page")
	for i, item := range items {
		if rejected[i] != "" {
			continue
		}
		var want map[string]json.Number
		if err := json.Unmarshal(item.Data, &want); err != nil {
			t.Fatal(err)
		}
		for name, n := range want {
			if got := table.Row(t, item)[name]; got != n.String() && name+got != "f0.10000000149011612" { // a driver's way to print 0.1
				t.Errorf("%s became %s in the column %s", n, got, name)
			}
		}
	}
}

// wide gives its values the size at which they take the most room in a row.
func (d Database) wide(t *testing.T) {
	dest, items, want := d.Fresh(t), sinktest.Items(0, 3), [3]map[string]string{{}, {}, {}}
	for i, size := range []int{23, 40, 300} {
		for f := range d.Wide {
			want[i][fmt.Sprint("f", f)] = fmt.Sprintf("%0*d", size, f)
		}
		items[i].Data = sinktest.Object(want[i])
	}
	d.deliver(t, dest, items[:2], nil)
	d.deliver(t, dest, items[2:], nil)
	table := d.Query(t, dest, sinktest.Type)
	for i, item := range items {
		row := table.Row(t, item)
		if err := json.Unmarshal([]byte(cmp.Or(row["extra_fields"], "none")), &row); err != nil {
			t.Fatal(err)
		}
		maps.DeleteFunc(row, func(name, _ string) bool { return want[i][name] == "" })
		if !maps.Equal(row, want[i]) {
			t.Errorf("row %d has %d of %d fields, or other values", i, len(row), d.Wide)
		}
	}
}

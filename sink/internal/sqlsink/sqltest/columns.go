package sqltest

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
)

// FixedColumns defines the columns that every table of items has.
const FixedColumns = "id varchar(32) PRIMARY KEY, url text, job text, fetched_at varchar(40)"

// writeOne delivers one item through a new sink, as a later run would.
func (d Database) writeOne(t *testing.T, dest, data string) {
	t.Helper()
	items := sinktest.Items(0, 1)
	items[0].Data = json.RawMessage(data)
	d.deliver(t, dest, items, nil)
}

// expectCells checks the cells of the row of writeOne, but for the fixed ones and the nulls.
func (d Database) expectCells(t *testing.T, dest string, want map[string]string) {
	t.Helper()
	row := d.Query(t, dest, "page").Row(t, sinktest.Items(0, 1)[0])
	for _, name := range []string{"id", "url", "job", "fetched_at"} {
		delete(row, name)
	}
	if !maps.Equal(row, want) {
		t.Errorf("the row has %v, want %v", row, want)
	}
}

// usersColumns has columns of the very types that trawl uses.
func (d Database) usersColumns(t *testing.T) {
	dest := d.Fresh(t)
	d.writeOne(t, dest, `{"a":"1","b":"2","c":"3"}`)
	d.Exec(t, dest, "ALTER TABLE page ADD COLUMN note text", "ALTER TABLE page ADD COLUMN stars bigint",
		"ALTER TABLE page ADD COLUMN score double precision", "UPDATE page SET note = 'seen', stars = 5, score = 1.5")
	d.writeOne(t, dest, `{"a":"4","b":null}`)
	d.expectCells(t, dest, map[string]string{"a": "4", "note": "seen", "stars": "5", "score": "1.5"})
}

func (d Database) reusedName(t *testing.T) {
	dest := d.Fresh(t)
	d.writeOne(t, dest, `{"a":"1","note":"2"}`)
	d.Exec(t, dest, "ALTER TABLE page DROP COLUMN note")
	d.writeOne(t, dest, `{"a":"1"}`)
	d.Exec(t, dest, "ALTER TABLE page ADD COLUMN note text", "UPDATE page SET note = 'seen'")
	d.writeOne(t, dest, `{"a":"1"}`)
	d.expectCells(t, dest, map[string]string{"a": "1", "note": "seen"})
}

// unrecordedTable is as release 0.1.0 left it.
func (d Database) unrecordedTable(t *testing.T) {
	dest := d.Fresh(t)
	d.writeOne(t, dest, `{"a":1,"b":"2"}`)
	d.Exec(t, dest, "DROP TABLE _trawl_columns", "ALTER TABLE page ADD COLUMN note text", "UPDATE page SET note = 'seen'")
	d.writeOne(t, dest, `{"a":"wider","b":null}`)
	d.expectCells(t, dest, map[string]string{"a": "wider", "note": "seen"})
	d.writeOne(t, dest, `{"b":"3"}`)
	d.expectCells(t, dest, map[string]string{"b": "3", "note": "seen"})
}

func (d Database) nullWithDefault(t *testing.T) {
	dest := d.Fresh(t)
	d.Exec(t, dest, "CREATE TABLE page ("+FixedColumns+", a varchar(9) DEFAULT 'none', note varchar(9) NOT NULL DEFAULT 'new')")
	d.writeOne(t, dest, `{"a":null}`)
	d.expectCells(t, dest, map[string]string{"note": "new"})
}

func (d Database) widenedAttributes(t *testing.T) {
	dest, integer := d.Fresh(t), "bigint"
	if d.Untyped {
		integer = "INTEGER"
	}
	d.Exec(t, dest, "CREATE TABLE page ("+FixedColumns+", a "+integer+" NOT NULL DEFAULT 7, b "+integer+" NOT NULL)")
	d.writeOne(t, dest, `{"a":1,"b":1}`)
	d.writeOne(t, dest, `{"a":"007","b":"007"}`)
	d.expectCells(t, dest, map[string]string{"a": "007", "b": "007"})
	d.writeOne(t, dest, `{"b":"2"}`)
	d.expectCells(t, dest, map[string]string{"a": "7", "b": "2"})
	d.deliver(t, dest, sinktest.Items(1, 1), map[int]string{0: ""}) // it has no b
}

// requiredColumn offers a batch again after all of it was rejected.
func (d Database) requiredColumn(t *testing.T) {
	dest, items, all := d.Fresh(t), sinktest.Items(0, 12), map[int]string{}
	for i := range items {
		all[i] = "owner"
	}
	d.Exec(t, dest, "CREATE TABLE page ("+FixedColumns+", owner text NOT NULL)")
	sink, _ := d.Begin(t, dest, nil)
	outboxtest.Deliver(t, sink, items, all)
	d.Exec(t, dest, "ALTER TABLE page DROP COLUMN owner")
	outboxtest.Deliver(t, sink, items, nil)
	sinktest.ExpectList(t, sink.(trawl.Database), "suite", "page", items, nil)
}

func (d Database) otherCase(t *testing.T) {
	dest := d.Fresh(t)
	d.Exec(t, dest, "CREATE TABLE page ("+FixedColumns+", K varchar(9))")
	d.writeOne(t, dest, `{"k":"1"}`)
	d.expectCells(t, dest, map[string]string{"K": "1"})
	d.writeOne(t, dest, `{"K":"2","k":"3"}`)
	d.expectCells(t, dest, map[string]string{"K": "3", "K__86be9a55762d": "2"})
}

// UserOfOneTable checks a user who may not make tables or read the others. That
// user is called narrow, and reaches the destination as asUser.
func (d Database) UserOfOneTable(t *testing.T, dest, asUser string) {
	others := sinktest.Items(5, 1)
	others[0].Type = "secret"
	d.Exec(t, dest, "CREATE TABLE page ("+FixedColumns+", n bigint, title text, note text)", "GRANT SELECT, INSERT, UPDATE ON page TO narrow")
	for range 2 { // without the record of columns, and with one that the user may not read
		sink, _ := d.Begin(t, asUser, nil)
		sinktest.ExpectHas(t, sink.(trawl.Database), "suite", "", false)
		items := sinktest.Items(0, 1)
		outboxtest.Deliver(t, sink, items, nil)
		d.Exec(t, dest, "UPDATE page SET note = 'seen'")
		items[0].Data = json.RawMessage(`{"n":7}`)
		outboxtest.Deliver(t, sink, items, nil)
		d.expectCells(t, dest, map[string]string{"n": "7", "note": "seen"})

		d.Exec(t, dest, "DELETE FROM page")
		d.deliver(t, dest, others, nil)
	}
	d.Exec(t, dest, "REVOKE SELECT ON page FROM narrow")
	sink, _ := d.Begin(t, asUser, nil)
	sinktest.ExpectUnreadable(t, sink.(trawl.Database), "page")
}

// Value is a field's value for a column of the user's. It is either stored as
// Want, or rejected for a reason that has the text Rejected.
type Value struct{ Column, JSON, Want, Rejected string }

// CheckValues writes each value to the table page, in an item of its own.
func (d Database) CheckValues(t *testing.T, dest string, values []Value) {
	t.Helper()
	items, rejected := sinktest.Items(0, len(values)), map[int]string{}
	for i, v := range values {
		items[i].Data = sinktest.Object(map[string]json.RawMessage{v.Column: json.RawMessage(v.JSON)})
		if v.Rejected != "" {
			rejected[i] = v.Rejected
		}
	}
	d.deliver(t, dest, items, rejected)
	table := d.Query(t, dest, "page")
	for i, v := range values {
		if v.Rejected != "" {
			continue
		}
		if got := table.Row(t, items[i])[v.Column]; got != v.Want {
			t.Errorf("%s became %q in the column %s, want %q", v.JSON, got, v.Column, v.Want)
		}
	}
}

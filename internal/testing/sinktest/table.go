package sinktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
)

// Table is what a destination with rows and columns holds.
type Table struct {
	// Types has each column's type, in the destination's words.
	Types map[string]string
	// Rows have their cells as text, without the nulls. Times are in RFC 3339.
	Rows []map[string]string
}

// Row returns the row of an item.
func (tb Table) Row(t *testing.T, item trawl.Item) map[string]string {
	t.Helper()
	i := slices.IndexFunc(tb.Rows, func(row map[string]string) bool { return row["id"] == item.ID })
	if i < 0 {
		t.Fatalf("there is no row for %s", item.URL)
	}
	return tb.Rows[i]
}

func (tb Table) items(t *testing.T) (items []trawl.Item) {
	t.Helper()
	for _, row := range tb.Rows {
		take := func(name string) string {
			defer delete(row, name)
			return row[name]
		}
		item := trawl.Item{Type: cmp.Or(take("type"), Type), ID: take("id"), URL: take("url"), Job: take("job"), Change: take("change")}
		var err error
		if item.FetchedAt, err = time.Parse(time.RFC3339, take("fetched_at")); err == nil {
			err = json.Unmarshal([]byte(cmp.Or(take("changed_fields"), "null")), &item.ChangedFields)
		}
		if err != nil {
			t.Fatal(err)
		}
		for name, cell := range row {
			row[name] = abridge(cell)
		}
		item.Data = Object(row)
		items = append(items, item)
	}
	return items
}

// Object returns fields as an item's data.
func Object[T string | json.RawMessage](fields map[string]T) json.RawMessage {
	data, err := json.Marshal(fields)
	if err != nil {
		panic(err)
	}
	return data
}

// oneByOne makes a whole run in which each item is a batch.
func (b Backend) oneByOne(t *testing.T, items []trawl.Item) Table {
	t.Helper()
	dest := b.Fresh(t)
	s := b.begin(t, dest, 1, nil)
	for batch := range slices.Chunk(items, 1) {
		s.mustWrite(t, batch)
	}
	s.publish(t)
	return b.Table(t, dest, Type)
}

// typedColumns has fields that appear late, and a column that begins with nulls.
func (b Backend) typedColumns(t *testing.T) {
	items := Items(0, 3)
	items[0].Data = json.RawMessage(`{"a":null,"b":null,"c":2,"never":null}`)
	items[1].Data = json.RawMessage(`{"a":true,"b":7,"c":1.5}`)
	items[2].Data = json.RawMessage(`{"d":"text","e":[1]}`)
	table := b.oneByOne(t, items)
	for i, name := range []string{"a", "b", "c", "d", "e", "never"} {
		if got, ok := table.Types[name]; !ok || i < len(b.Types) && got != b.Types[i] {
			t.Errorf("the columns are %v; want a to e as %v, and never", table.Types, b.Types)
		}
	}
	for i, want := range []map[string]string{{"c": "2"}, {"a": "true", "b": "7", "c": "1.5"}, {"d": "text", "e": "[1]"}} {
		row := table.Row(t, items[i])
		maps.DeleteFunc(row, func(name, _ string) bool { return len(name) > 1 })
		if !maps.Equal(row, want) {
			t.Errorf("row %d is %v, want %v", i, row, want)
		}
	}
}

// typesThatClash has a field for each pair of values, the second in a later batch.
func (b Backend) typesThatClash(t *testing.T) {
	values := []string{`true`, `7`, `9007199254740993`, `0.30000000000000004`, `12345678901234567890.5`, `["a"]`, `"007"`}
	pairs := [2]map[string]json.RawMessage{{}, {}}
	for i, first := range values {
		for j, second := range values {
			name := fmt.Sprintf("f%d%d", i, j)
			pairs[0][name], pairs[1][name] = json.RawMessage(first), json.RawMessage(second)
		}
	}
	items := Items(0, 2)
	items[0].Data, items[1].Data = Object(pairs[0]), Object(pairs[1])
	table := b.oneByOne(t, items)
	for i, item := range items {
		row := table.Row(t, item)
		for name, want := range pairs[i] {
			if !sameValue(row[name], string(want)) {
				t.Errorf("of %s and then %s in a column of %s, %s became %q", pairs[0][name], pairs[1][name], table.Types[name], want, row[name])
			}
		}
	}
}

// sameValue lets a number be spelt in any way that is exact.
func sameValue(cell, literal string) bool {
	want, number := new(big.Rat).SetString(literal)
	if !number {
		return cell == strings.Trim(literal, `"`)
	}
	got, ok := new(big.Rat).SetString(cell)
	return ok && got.Cmp(want) == 0
}

// awkwardNames checks that each field has a column to itself, and the same one in
// a later batch.
func (b Backend) awkwardNames(t *testing.T) {
	long := strings.Repeat("长", 100)
	own := []string{"title", "标题", "a b", "a.b", "select", `a"b`, "a`b", "$1", "?", "%s", "e", "é", `x"); DROP TABLE page; --`, "change"}
	prefixed := []string{"id", "url", "job", "fetched_at", "data_id"}
	others := []string{"Title", "É", "ID", "type", "", " ", "a ", "a\x00b", "😀", "😁", long + "1", long + "2", "xmin", "rowid", "db_row_id", "extra_fields"}
	names := slices.Concat(own, prefixed, others)
	members := make([]string, len(names))
	for i, name := range names {
		members[i] = strings.Trim(string(Object(map[string]string{name: fmt.Sprint("value ", i)})), "{}")
	}
	items := Items(0, 2)
	for i := range items {
		items[i].Data = json.RawMessage("{" + strings.Join(members, ",") + "}")
		slices.Reverse(members)
	}
	table := b.oneByOne(t, items)
	first, second := table.Row(t, items[0]), table.Row(t, items[1])
	columns := map[string]string{}
	for column, value := range first {
		columns[value] = column
	}
	for i, name := range names {
		value := fmt.Sprint("value ", i)
		column, kept := columns[value]
		switch {
		case !kept || second[column] != value:
			t.Errorf("the field %q has no column of its own in both rows", name)
		case slices.Contains(own, name) && column != name, slices.Contains(prefixed, name) && column != "data_"+name:
			t.Errorf("the field %q is in the column %q", name, column)
		}
	}
}

package mysql_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
	"github.com/trawl/trawl/sink/internal/sqlsink/sqltest"
)

func widening(t *testing.T, d sqltest.Database) {
	dest, items := d.Fresh(t), sinktest.Items(0, 4)
	d.Exec(t, dest, "CREATE TABLE page ("+sqltest.FixedColumns+`, n bigint NOT NULL DEFAULT 0 COMMENT 'it''s DEFAULT 5,\n价格',
		ok tinyint(1) NOT NULL DEFAULT 1, mine varbinary(5) DEFAULT '1', KEY by_n (n), KEY both_of (ok, n DESC)) CHARACTER SET utf8mb4`)
	sink := outboxtest.Open(t, open, dest)
	for i, data := range []string{`{"n":1,"ok":false}`, `{"n":1.5}`, `{"n":"ask","ok":"maybe"}`, `{}`} {
		items[i].Data = json.RawMessage(data)
		outboxtest.Deliver(t, sink, items[i:i+1], nil)
	}
	table := d.Query(t, dest, "page")
	for i, want := range []string{"1 false 1", "1.5 true 1", "ask maybe 1", "0 true 1"} {
		if row := table.Row(t, items[i]); row["n"]+" "+row["ok"]+" "+row["mine"] != want {
			t.Errorf("row %d is %v, want %s", i, row, want)
		}
	}
	db, _ := connect(dest) // it connects on first use
	defer db.Close()
	var definition string
	if err := db.QueryRow("SHOW CREATE TABLE page").Scan(new(string), &definition); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"n" longtext NOT NULL`, `COMMENT 'it''s DEFAULT 5,\n价格'`, `"by_n" ("n"(191))`, `"both_of" ("ok"(191),"n"(191)`, "varbinary(5)"} {
		if !strings.Contains(definition, want) {
			t.Errorf("%s is missing from %s", want, definition)
		}
	}
}

// uniqueIndex works on MariaDB, which can index a whole text.
func uniqueIndex(t *testing.T, d sqltest.Database) {
	dest, items := d.Fresh(t), sinktest.Items(0, 1)
	d.Exec(t, dest, "CREATE TABLE page ("+sqltest.FixedColumns+", n bigint, UNIQUE KEY one_n (n))")
	items[0].Data = json.RawMessage(`{"n":"ask"}`)
	sink := outboxtest.Open(t, open, dest)
	if err := sink.Write(t.Context(), items); err != nil {
		if outboxtest.Retries(err) || !strings.Contains(err.Error(), "change the column to a varchar") {
			t.Fatalf("Write gave %v", err)
		}
		d.Exec(t, dest, "ALTER TABLE page MODIFY n varchar(50)")
		outboxtest.Deliver(t, sink, items, nil)
	}
	if row := d.Query(t, dest, "page").Row(t, items[0]); row["n"] != "ask" {
		t.Errorf("the row is %v", row)
	}
}

func times(t *testing.T, d sqltest.Database) {
	dest := d.Fresh(t)
	d.Exec(t, dest, "CREATE TABLE page ("+sqltest.FixedColumns+", at datetime, fine datetime(3), day date)")
	d.CheckValues(t, dest, []sqltest.Value{
		{Column: "at", JSON: `"2026-01-02T03:04:05Z"`, Want: "2026-01-02T03:04:05Z"},
		{Column: "at", JSON: `"2026-01-02T03:04:05+08:00"`, Want: "2026-01-01T19:04:05Z"},
		{Column: "at", JSON: `"2026-01-02 03:04:05"`, Want: "2026-01-02T03:04:05Z"},
		{Column: "at", JSON: `"2026-01-02T03:04:05.6Z"`, Rejected: "fraction of a second"},
		{Column: "fine", JSON: `"2026-01-02T03:04:05.600Z"`, Want: "2026-01-02T03:04:05.6Z"},
		{Column: "day", JSON: `"2026-01-02"`, Want: "2026-01-02T00:00:00Z"},
		{Column: "day", JSON: `"2026-01-02 03:04:05"`, Rejected: "time of day"},
	})
}

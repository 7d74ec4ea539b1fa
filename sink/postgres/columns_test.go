package postgres_test

import (
	"testing"

	"github.com/trawl/trawl/sink/internal/sqlsink/sqltest"
)

func moneyAndTimes(t *testing.T, d sqltest.Database) {
	dest := d.Fresh(t)
	d.Exec(t, dest, "CREATE DOMAIN cents AS numeric(8,2)", "CREATE TABLE page ("+sqltest.FixedColumns+
		", price money, cost cents, at timestamp, whole timestamptz(0), day date, clock time)")
	d.CheckValues(t, dest, []sqltest.Value{
		{Column: "price", JSON: `19.99`, Want: "$19.99"},
		{Column: "price", JSON: `19.999`, Rejected: "rounded"},
		{Column: "price", JSON: `"$1,019.999"`, Rejected: "rounded"},
		{Column: "cost", JSON: `19.99`, Want: "19.99"},
		{Column: "cost", JSON: `19.999`, Rejected: "rounded"},
		{Column: "at", JSON: `"2026-01-02T03:04:05.25Z"`, Want: "2026-01-02T03:04:05.25Z"},
		{Column: "at", JSON: `"2026-01-02 3:04 PM"`, Want: "2026-01-02T15:04:00Z"},
		{Column: "at", JSON: `"2026-01-02T03:04:05+08:00"`, Rejected: "its time zone"},
		{Column: "at", JSON: `"2026-01-02 03:04 PST"`, Rejected: "its time zone"},
		{Column: "whole", JSON: `"2026-01-02T03:04:05.6+08:00"`, Rejected: "fraction of a second"},
		{Column: "day", JSON: `"2026-01-02T00:00:00Z"`, Want: "2026-01-02T00:00:00Z"},
		{Column: "day", JSON: `"2026-01-02T03:04:05Z"`, Rejected: "time of day"},
		{Column: "clock", JSON: `"03:04:05"`, Want: "03:04:05"},
		{Column: "clock", JSON: `"2026-01-02 03:04:05"`, Rejected: "its date"},
	})
}

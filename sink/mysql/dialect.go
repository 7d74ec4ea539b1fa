package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/trawl/trawl/sink/internal/sqlsink"
	"github.com/trawl/trawl/sink/internal/table"
)

const (
	maxPlaceholders = 65535
	// badNull is the server's code for a null in a column that allows none.
	badNull = 1048
	// What a packet holds beside its values: a header, and each one's type and length.
	packetOverhead, valueOverhead = 1024, 12
	// lockName fits the limit of 64 characters for any database but the longest
	// named, which at worst share a lock.
	lockName = "LEFT(CONCAT('trawl ', DATABASE()), 64)"
	// halfWidened is the type of a boolean column on its way to text. A change of
	// type cannot be part of a transaction, so it marks where to go on after a kill.
	halfWidened = "varbinary(5)"
)

var (
	errTooLarge = errors.New("too large for the server's max_allowed_packet")
	errTaken    = errors.New("a row with another id has the same value in a unique index")
)

type dialect struct{ maxPacket int }

func (dialect) Grammar() sqlsink.Grammar {
	return sqlsink.Grammar{
		Mark: "`", Unlock: "DO RELEASE_LOCK(" + lockName + ")", Time: "2006-01-02 15:04:05.999999", Rounds: true,
		IgnoresCase: true, TimesInUTC: true, HalfWidened: halfWidened,
		Create: `(id varchar(191) PRIMARY KEY, url longtext NOT NULL, job text NOT NULL, fetched_at datetime(6) NOT NULL)`,
		// With the default collation, /A and /a would be equal.
		TableOptions: "ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
		// The types decimal and json are not used: both round what they cannot hold.
		Types: map[table.Kind]string{
			table.Null: "char(0)", table.Bool: "tinyint(1)", table.Int: "bigint", table.Long: "bigint",
			table.Float: "double", table.Decimal: "longtext", table.JSON: "longtext", table.Text: "longtext",
		},
		// A server that folds names does not tell how they were first written.
		Tables: "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND @@lower_case_table_names = 0",
		ItemTables: `SELECT table_name FROM information_schema.columns
			WHERE table_schema = DATABASE() AND LOWER(column_name) IN ('id', 'url', 'job', 'fetched_at')
			GROUP BY table_name, CAST(table_name AS BINARY) HAVING COUNT(*) = 4`,
		// A table is a file, in whose name a character can take five bytes.
		TableNames: table.Naming{MaxBytes: 48, Allows: func(r rune) bool { return table.Printable(r) && r != '#' }},
		Reserved:   []string{"db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id"},
		// A row must fit half a page of 16 KB, where a text keeps up to 41 bytes.
		MaxFields: 170,
		MaxAdds:   170,
	}
}

func (dialect) Lock(ctx context.Context, conn *sql.Conn) error {
	var got sql.NullBool
	if err := conn.QueryRowContext(ctx, "SELECT GET_LOCK("+lockName+", 20)").Scan(&got); err != nil || got.Bool {
		return err
	}
	return errors.New("another crawl is holding its lock")
}

// Columns leaves out an id that is not a key, since rows would then be doubled,
// or that may be null, which Upsert counts on.
func (dialect) Columns(ctx context.Context, conn *sql.Conn, name string) ([]sqlsink.Column, error) {
	return sqlsink.ReadColumns(ctx, conn, `
		SELECT column_name, IF(column_type = 'bigint(20)', 'bigint', column_type), is_nullable = 'NO', column_default IS NOT NULL
		FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = ? AND (LOWER(column_name) <> 'id' OR column_key IN ('PRI', 'UNI') AND is_nullable = 'NO')
			AND extra NOT LIKE '% GENERATED%' AND extra NOT LIKE '%auto_increment%'
		ORDER BY ordinal_position`, name)
}

// Upsert sends as many rows at a time as a packet and a statement hold.
func (d dialect) Upsert(ctx context.Context, conn *sql.Conn, rows sqlsink.Rows) error {
	g := d.Grammar()
	insert, update := g.Insert(rows, func(column string) string { return "VALUES(" + column + ")" })
	// Any unique index makes a duplicate key, and another item's row must not be
	// overwritten. A null id fails the statement.
	update = "id = IF(id = VALUES(id), id, NULL), " + update
	bind, tuple := g.Binder(rows.Columns), sqlsink.Placeholders(len(rows.Columns))
	for rest := rows.Values; len(rest) > 0; {
		var args []any
		size, n := packetOverhead, 0
		for ; n < len(rest) && len(args)+len(rows.Columns) <= maxPlaceholders; n++ {
			for _, cell := range rest[n] {
				size += len(cell.Text) + valueOverhead
			}
			if size > d.maxPacket {
				break
			}
			args = bind(args, rest[n])
		}
		if n == 0 {
			return fmt.Errorf("at %d bytes, the row is %w of %d", size, errTooLarge, d.maxPacket)
		}
		statement := insert + " VALUES " + tuple + strings.Repeat(","+tuple, n-1) + " ON DUPLICATE KEY UPDATE " + update
		if _, err := conn.ExecContext(ctx, statement, args...); err != nil {
			if answer, ok := errors.AsType[*driver.MySQLError](err); ok && answer.Number == badNull && strings.Contains(strings.ToLower(answer.Message), "'id'") {
				return errTaken
			}
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func (dialect) Judge(err error) sqlsink.Verdict {
	answer, ok := errors.AsType[*driver.MySQLError](err)
	switch {
	case errors.Is(err, errTooLarge) || errors.Is(err, errTaken) || errors.Is(err, driver.ErrPktTooLarge):
		return sqlsink.Reject
	case !ok:
		return sqlsink.Retry
	}
	// Row too large, packet too large, data cut, no default, bad value, failed check.
	badRow := []uint16{1118, 1153, 1265, 1364, 1366, 3819}
	// Disk or table full, too many connections, lock wait, read-only after a failover, killed, idle.
	passing := []uint16{1021, 1114, 1040, 1203, 1226, 1205, 1290, 1792, 1836, 1317, 1927, 4031}
	switch class := string(answer.SQLState[:2]); {
	case slices.Contains(badRow, answer.Number) || class == "22" || class == "23" || class == "45":
		return sqlsink.Reject
	case slices.Contains(passing, answer.Number) || class == "08" || class == "40":
		return sqlsink.Retry
	}
	return sqlsink.Halt
}

func (dialect) Denied(err error) bool {
	const tableDenied, columnDenied = 1142, 1143
	answer, ok := errors.AsType[*driver.MySQLError](err)
	return ok && (answer.Number == tableDenied || answer.Number == columnDenied)
}

// Package sqlitefile opens an SQLite database by its path, whatever characters that has.
package sqlitefile

import (
	"database/sql"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver
)

// Open returns a pool whose connections each run the pragmas, such as "busy_timeout(5000)".
func Open(path string, pragmas ...string) (*sql.DB, error) {
	if path = filepath.ToSlash(path); strings.HasPrefix(path, "//") {
		path = "//" + path // or SQLite takes a Windows share's server for the URI's host
	}
	dsn := url.URL{
		Scheme: "file", Opaque: (&url.URL{Path: path}).EscapedPath(),
		RawQuery: url.Values{"_pragma": pragmas}.Encode(),
	}
	return sql.Open("sqlite", dsn.String())
}

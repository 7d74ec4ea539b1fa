package testserver

import (
	"path/filepath"
	"testing"
)

// Warcio returns the path of a program that checks WARC files.
func Warcio(t testing.TB) string {
	t.Helper()
	return Find(t, filepath.Join(ToolsDir(), "warcio", "bin", "warcio"))
}

// Package suites finds the public test suites and data sets, which are not in the project.
package suites

import (
	"os"
	"testing"
)

// Dir returns their folder, which TEST_DATA names. Without that variable the test is skipped.
// With it, a folder that is not there fails the test, so that no suite stops running unnoticed.
func Dir(t *testing.T) string {
	t.Helper()
	dir := os.Getenv("TEST_DATA")
	if dir == "" {
		t.Skip("set TEST_DATA to the absolute path of the suites' folder; see docs/standards.md")
	}
	if _, err := os.Stat(dir); err != nil {
		t.Fatalf("TEST_DATA: %v", err)
	}
	return dir
}

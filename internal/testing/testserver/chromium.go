package testserver

import "testing"

// Chromium returns the path of the browser. It is on PATH, where trawl finds it
// by itself, so a test may call this only to be skipped without it.
func Chromium(t testing.TB) string {
	t.Helper()
	return Find(t, "chromium", "chromium-browser", "google-chrome")
}

// Package conformance_test holds the code that a crawl runs to public test suites.
// docs/standards.md says where they come from, and gives the scores. The URLs in
// them are parsed and never requested.
package conformance_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/trawl/trawl/internal/testing/suites"
)

// files returns the contents of a suite's files by name, or skips the test.
func files(t *testing.T, pattern string) map[string]string {
	t.Helper()
	dir := suites.Dir(t)
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	contents := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		contents[filepath.Base(path)] = string(content)
	}
	return contents
}

// score counts cases. Exactly those that are listed as exceptions may fail.
type score struct {
	*testing.T
	exceptions    map[string]bool
	passed, total int
}

func newScore(t *testing.T, exceptions ...string) *score {
	s := &score{T: t, exceptions: map[string]bool{}}
	for _, name := range exceptions {
		s.exceptions[name] = true
	}
	return s
}

func (s *score) check(name, got, want string) {
	s.Helper()
	if s.total++; got == want {
		s.passed++
	}
	if got != want && !s.exceptions[name] {
		s.Errorf("%q: got %q, want %q", name, got, want)
	} else if got == want && s.exceptions[name] {
		s.Errorf("%q passes, and is listed as an exception", name)
	}
}

func (s *score) report(what string, least int) {
	s.Helper()
	if s.Logf("%s: %d of %d", what, s.passed, s.total); s.total < least {
		s.Errorf("only %d cases were read, want %d", s.total, least)
	}
}

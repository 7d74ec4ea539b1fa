//go:build unix

package token

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func newUser(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", dir)
	t.Setenv(Variable, "")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFirstUsesAtOnceAgree(t *testing.T) {
	newUser(t)
	tokens := make([]string, 32)
	var all sync.WaitGroup
	for i := range tokens {
		all.Go(func() {
			var err error
			if tokens[i], _, err = ForServer(); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if distinct := slices.Compact(tokens); len(distinct) != 1 || len(distinct[0]) < 26 {
		t.Errorf("got %q", distinct)
	}
}

func TestABadFileIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(path string) error{
		"mode is 644": func(path string) error { return os.Chmod(path, 0o644) },
		"mode is 620": func(path string) error { return os.Chmod(path, 0o620) },
		"one line":    func(path string) error { return os.WriteFile(path, []byte("a\nb\n"), 0o600) },
		"not a token": func(path string) error { return os.Truncate(path, 1<<20) },
	} {
		newUser(t)
		_, path, err := ForServer()
		must(t, err)
		must(t, spoil(path))
		if _, _, err := ForServer(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnEmptyFileGetsAToken(t *testing.T) {
	newUser(t)
	old, path, err := ForServer()
	must(t, err)
	must(t, os.Truncate(path, 0))
	if token, _, err := ForServer(); err != nil || token == "" || token == old {
		t.Errorf("got %q, %v", token, err)
	}
}

func TestAFolderThatCannotBeMade(t *testing.T) {
	newUser(t)
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	t.Setenv("HOME", file)
	t.Setenv("XDG_CONFIG_HOME", file)
	if _, _, err := ForServer(); err == nil || !strings.Contains(err.Error(), Variable) {
		t.Errorf("got %v", err)
	}
	if token, err := ForClient("http://localhost:1"); token != "" || err != nil {
		t.Errorf("got %q, %v", token, err)
	}
}

func TestTheUsersTokenIsForLoopbackOnly(t *testing.T) {
	newUser(t)
	own, _, err := ForServer()
	must(t, err)
	for address, want := range map[string]string{
		"http://127.0.0.1:7070": own, "https://localhost": own, "jsonrpc+http://[::1]:9000/": own, "http://127.0.0.2": own,
		"http://localhost.example": "", "http://127.0.0.1.example": "", "http://localhost@site.example": "", "http://192.0.2.1": "",
	} {
		if got, err := ForClient(address); got != want || err != nil {
			t.Errorf("%s: got %q, %v", address, got, err)
		}
	}
	t.Setenv(Variable, " sesame\n")
	if got, err := ForClient("http://site.example"); got != "sesame" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

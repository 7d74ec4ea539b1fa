package testserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Pywb starts a replay server for the WARC files in a folder. Its collection "given"
// uses the CDXJ files there, and "reindexed" an index that pywb makes.
func Pywb(t testing.TB, archive string) *Process {
	t.Helper()
	bin := filepath.Dir(Find(t, filepath.Join(ToolsDir(), "pywb", "bin", "wayback")))
	dir, addr := Dir(t), FreeAddr(t)
	given, reindexed := filepath.Join(dir, "collections", "given"), filepath.Join(dir, "collections", "reindexed")
	for _, folder := range []string{filepath.Join(given, "archive"), filepath.Join(given, "indexes"), filepath.Join(reindexed, "archive")} {
		if err := os.CopyFS(folder, os.DirFS(archive)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(filepath.Join(reindexed, "indexes"), 0o777); err != nil {
		t.Fatal(err)
	}
	reindex := exec.Command(filepath.Join(bin, "wb-manager"), "reindex", "reindexed")
	reindex.Dir = dir
	if out, err := reindex.CombinedOutput(); err != nil {
		t.Fatalf("wb-manager: %v\n%s", err, out)
	}
	p := &Process{Addr: addr, Command: []string{filepath.Join(bin, "wayback"), "--directory", dir, "--bind", "127.0.0.1", "--port", Port(addr)}}
	p.Start(t)
	return p
}

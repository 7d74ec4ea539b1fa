//go:build !unix

package browser

import (
	"os"
	"os/exec"
)

// There is no root here. The browser runs as this program's user.
type account struct{}

func browserAccount() account { return account{} }

func (account) explain(err error) error { return err }

func (account) tempDir() string { return os.TempDir() }

func (account) makeHome(dir string) (string, error) { return dir, nil }

func (account) environment(string) []string { return os.Environ() }

func (account) apply(*exec.Cmd, string) {}

//go:build unix

package token

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// checkPrivate returns an error if another user may know or change a file's content.
func checkPrivate(info os.FileInfo) error {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return errors.New("it belongs to another user")
	}
	if mode := info.Mode().Perm(); mode&0o077 != 0 {
		return fmt.Errorf("its mode is %o, not 600", mode)
	}
	return nil
}

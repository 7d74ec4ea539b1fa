//go:build unix

package browser

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// nobodyID is the usual ID of nobody, for a system that lists no such user.
const nobodyID = 65534

// account is the user that the browser runs as: this program's, or nobody if that is root.
type account struct {
	credential *syscall.Credential // nil for this program's user
}

func browserAccount() account {
	if os.Geteuid() != 0 {
		return account{}
	}
	credential := &syscall.Credential{Uid: nobodyID, Gid: nobodyID} // and no other groups
	if nobody, err := user.Lookup("nobody"); err == nil {
		uid, _ := strconv.ParseInt(nobody.Uid, 10, 64) // macOS has -2
		gid, _ := strconv.ParseInt(nobody.Gid, 10, 64)
		if uid != 0 && gid != 0 {
			credential.Uid, credential.Gid = uint32(uid), uint32(gid)
		}
	}
	return account{credential}
}

// explain adds to an error of starting the browser which user tried.
func (a account) explain(err error) error {
	if a.credential == nil {
		return err
	}
	return fmt.Errorf("%w (trawl is root, so it runs the browser as the user nobody, who must be able to read and run it: install it under /usr or /opt, or run trawl as another user)", err)
}

// tempDir returns a temporary folder that the user can enter. Root's own may be private.
func (a account) tempDir() string {
	dir, err := filepath.Abs(os.TempDir())
	if err != nil || a.credential != nil && !a.canEnter(dir) {
		return "/tmp"
	}
	return dir
}

func (a account) canEnter(dir string) bool {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return false
	}
	info, err := os.Stat(resolved)
	if err != nil {
		return false
	}
	search := os.FileMode(0o001)
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid == a.credential.Uid {
		search = 0o100
	}
	if info.Mode()&search == 0 {
		return false
	}
	return dir == "/" || a.canEnter(filepath.Dir(dir)) && (resolved == dir || a.canEnter(resolved))
}

// makeHome returns the folder, in dir or dir itself, to which the browser writes.
// Root keeps dir, so that the browser cannot replace the lock or the folder.
func (a account) makeHome(dir string) (string, error) {
	if a.credential == nil {
		return dir, nil
	}
	home := filepath.Join(dir, "h") // short, since it will hold a socket
	if err := os.Mkdir(home, 0o700); err != nil {
		return "", err
	}
	if err := os.Chown(home, int(a.credential.Uid), int(a.credential.Gid)); err != nil {
		return "", fmt.Errorf("the browser never runs as root, and cannot run as the user nobody; run trawl as another user: %w", err)
	}
	return home, os.Chmod(dir, 0o711)
}

// environment returns the variables that the browser inherits. Root's may hold
// secrets, which any process of nobody could then read.
func (a account) environment(home string) []string {
	if a.credential == nil {
		return os.Environ()
	}
	harmless := []string{"PATH", "LANG", "LANGUAGE", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_PATH", "FONTCONFIG_FILE", "CHROME_DEVEL_SANDBOX"}
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(harmless, name) && !strings.HasPrefix(name, "LC_")
	})
	return append(kept, "HOME="+home)
}

// apply makes a command run as the user. It must come after ownGroup.
func (a account) apply(cmd *exec.Cmd, home string) {
	if a.credential != nil {
		cmd.SysProcAttr.Credential, cmd.Dir = a.credential, home
	}
}

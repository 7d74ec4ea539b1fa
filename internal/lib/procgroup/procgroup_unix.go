//go:build unix

package procgroup

import (
	"os/exec"
	"strconv"
	"syscall"
)

// Start starts cmd in a process group of its own. If this process ends before it has
// called release, the group gets sig: a shell waits for the end of a pipe that only
// this process holds.
func Start(cmd *exec.Cmd, sig syscall.Signal) (release func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watcher := exec.Command("/bin/sh", "-c", `read -r _; kill "-$1" "-$2"`, "sh", strconv.Itoa(int(sig)), strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // a signal to this process's group must not end it
	if _, err := watcher.StdinPipe(); err != nil || watcher.Start() != nil {
		return func() {}, nil // the system has no shell
	}
	return func() {
		_ = watcher.Process.Kill()
		_ = watcher.Wait() // it was killed
	}, nil
}

// Signal sends sig to a command from Start, and to every process that it has started.
func Signal(cmd *exec.Cmd, sig syscall.Signal) error { return syscall.Kill(-cmd.Process.Pid, sig) }

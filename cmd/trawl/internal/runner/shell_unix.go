//go:build unix

package runner

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
)

// shellCommand runs in a group of its own, so that all it has started ends with ctx.
func shellCommand(ctx context.Context, text string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", text)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

// runShell runs a shellCommand that also ends if this process is killed, since the next
// run starts it again. A second shell waits for the end of a pipe that only this process holds.
func runShell(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	watcher := exec.Command("/bin/sh", "-c", `read -r _; kill -TERM "-$1"`, "sh", strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // a signal to this process's group must not end it
	if _, err := watcher.StdinPipe(); err == nil && watcher.Start() == nil {
		defer func() {
			_ = watcher.Process.Kill()
			_ = watcher.Wait() // it was killed
		}()
	}
	return cmd.Wait()
}

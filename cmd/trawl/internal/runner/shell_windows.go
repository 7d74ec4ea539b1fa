package runner

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
)

// shellCommand passes the text as it is, since cmd.exe does not unquote as other programs do.
func shellCommand(ctx context.Context, text string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + text + `"`}
	// Killing cmd.exe alone would leave what it has started.
	cmd.Cancel = func() error { return exec.Command("taskkill", "/t", "/f", "/pid", strconv.Itoa(cmd.Process.Pid)).Run() }
	return cmd
}

func runShell(cmd *exec.Cmd) error { return cmd.Run() }

package runner

import (
	"context"
	"os/exec"
	"syscall"
)

// shellCommand passes the text as it is, since cmd.exe does not unquote as other programs do.
func shellCommand(ctx context.Context, text string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + text + `"`}
	return cmd
}

package procgroup

import (
	"os/exec"
	"strconv"
	"syscall"
)

// Start starts cmd. On Windows nothing ends it if this process is killed, but its pipes close.
func Start(cmd *exec.Cmd, _ syscall.Signal) (release func(), err error) {
	return func() {}, cmd.Start()
}

// Signal ends a command from Start, and every process that it has started.
func Signal(cmd *exec.Cmd, _ syscall.Signal) error {
	if cmd.ProcessState != nil { // another process may have its id by now
		return nil
	}
	return exec.Command("taskkill", "/t", "/f", "/pid", strconv.Itoa(cmd.Process.Pid)).Run()
}

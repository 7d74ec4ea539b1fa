//go:build !unix

package testserver

import "os/exec"

func isolate(*exec.Cmd, bool) {}

func giveAway(string) error { return nil }

func killGroup(cmd *exec.Cmd) { _ = cmd.Process.Kill() }

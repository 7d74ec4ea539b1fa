//go:build unix && (!linux || race)

package transport

import "syscall"

// Only Linux has a stable interface for raw calls, and the race detector does not see those.

func receive(fd uintptr, p []byte) (int, error) { return syscall.Read(int(fd), p) }

func send(fd uintptr, p []byte) (int, error) { return syscall.Write(int(fd), p) }

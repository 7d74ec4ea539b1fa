//go:build !race

package transport

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// These calls never block, so the scheduler is not told of them. It would often wake another
// thread to take over during one.

func receive(fd uintptr, p []byte) (int, error) { return rawCall(unix.SYS_RECVFROM, fd, p) }

func send(fd uintptr, p []byte) (int, error) { return rawCall(unix.SYS_SENDTO, fd, p) }

func rawCall(call, fd uintptr, p []byte) (int, error) {
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

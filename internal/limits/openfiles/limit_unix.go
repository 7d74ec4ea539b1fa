//go:build !windows

package openfiles

import (
	"math"
	"syscall"
)

const errAddrInUse, errAddrNotAvailable = syscall.EADDRINUSE, syscall.EADDRNOTAVAIL

var exhaustedErrors = []error{syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS}

// Limit returns how many files the process may have open. Go has raised it as far as it can.
func Limit() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// number returns a descriptor's number, or zero if it is closed.
func number(raw syscall.RawConn) (n int) {
	_ = raw.Control(func(fd uintptr) { n = int(fd) })
	return n
}

package openfiles

import (
	"math"
	"syscall"

	"golang.org/x/sys/windows"
)

const errAddrInUse, errAddrNotAvailable = windows.WSAEADDRINUSE, windows.WSAEADDRNOTAVAIL

var exhaustedErrors = []error{syscall.EMFILE, windows.WSAEMFILE, windows.WSAENOBUFS, windows.ERROR_TOO_MANY_OPEN_FILES}

// Limit returns how many files the process may have open. Windows sets no such limit.
func Limit() int { return math.MaxInt32 }

// number is zero, since a handle's value says nothing about how many are in use.
func number(syscall.RawConn) int { return 0 }

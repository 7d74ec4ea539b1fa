//go:build linux || darwin || freebsd

package work

import (
	"time"

	"golang.org/x/sys/unix"
)

const hasThreadClock = true

// threadTime returns the CPU time that the current thread has used.
func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // it fails only for an unknown clock
	return time.Duration(now.Nano())
}

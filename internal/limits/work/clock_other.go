//go:build !(linux || darwin || freebsd)

package work

import "time"

// Without a thread clock, a meter counts the ticks that the parser was running for.
const hasThreadClock = false

func threadTime() time.Duration { return 0 }

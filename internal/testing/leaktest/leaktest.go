// Package leaktest fails a package's tests if they leave a goroutine behind.
package leaktest

import (
	"fmt"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// Main is a TestMain. It gives goroutines a minute to end, since goleak's own half
// a second is less than a busy machine may keep one waiting.
func Main(m *testing.M) {
	if status := m.Run(); status != 0 {
		os.Exit(status)
	}
	for deadline := time.Now().Add(time.Minute); ; {
		switch err := goleak.Find(); {
		case err == nil:
			return
		case time.Now().After(deadline):
			fmt.Fprintln(os.Stderr, "the tests passed, but", err)
			os.Exit(1)
		}
	}
}

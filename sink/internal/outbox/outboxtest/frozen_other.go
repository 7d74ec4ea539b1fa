//go:build !unix

package outboxtest

import (
	"testing"

	"github.com/trawl/trawl/internal/testing/sinktest"
)

// Frozen skips the test, since only Unix can suspend a server.
func Frozen(t *testing.T, _ sinktest.Opener, _ string, _ int) { t.Skip("needs SIGSTOP") }

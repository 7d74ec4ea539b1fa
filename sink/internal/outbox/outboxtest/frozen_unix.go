//go:build unix

package outboxtest

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/testing/sinktest"
)

// Frozen suspends a server's processes, so that it keeps its connections and
// answers nothing. A write must then end with its context, and else ask for a retry
// once the destination's own timeout, which should be a few seconds, has passed.
func Frozen(t *testing.T, open sinktest.Opener, destination string, pid int) {
	t.Helper()
	impatient, patient := Open(t, open, destination), Open(t, open, destination)
	Deliver(t, impatient, sinktest.Items(0, 1), nil)
	Deliver(t, patient, sinktest.Items(1, 1), nil)
	if err := syscall.Kill(-pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	thaw := func() { _ = syscall.Kill(-pid, syscall.SIGCONT) }
	defer thaw()
	// The signal takes hold a moment later, and a write before that may succeed.
	for i := 0; ; i++ {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		err := impatient.Write(ctx, sinktest.Items(100+i, 1))
		cancel()
		if err != nil {
			if !errors.Is(err, context.DeadlineExceeded) || Retries(err) {
				t.Errorf("when its context ended, Write gave %v", err)
			}
			break
		}
	}
	items := sinktest.Items(2, 10)
	if err := patient.Write(t.Context(), items); !Retries(err) {
		t.Errorf("with the server frozen, Write gave %v; want a retry", err)
	}
	thaw()
	Deliver(t, patient, items, nil)
}

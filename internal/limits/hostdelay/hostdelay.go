// Package hostdelay lets a fetcher keep a host's delay for the further requests that one
// page makes, as a browser's actions do. The engine puts its store in the fetch's context.
package hostdelay

import (
	"context"
	"time"
)

// A Reservation is the right to start the next request to a host. Until it is released, no
// run of the store starts another.
type Reservation struct {
	// Delay is the longest of the delays that the runs on the host have. If it is zero,
	// nothing was reserved.
	Delay time.Duration
	// Release must be called when the request has been sent. The delay counts from then.
	// It does not block, and may be called again.
	Release func()
}

// A Reserver grants reservations.
type Reserver interface {
	// Reserve waits until a host's delay, its holds and any other reservation have ended.
	// It goes ahead of leases. It needs no free slot, because the caller's page has one,
	// and the other slots may belong to pages that wait for the caller's tab.
	Reserve(ctx context.Context, host string) (Reservation, error)
}

// Unreserved is the Reservation of a host that has no delay.
func Unreserved() Reservation { return Reservation{Release: func() {}} }

type reserverKey struct{}

// With returns a context in which Reserve asks r.
func With(ctx context.Context, r Reserver) context.Context {
	return context.WithValue(ctx, reserverKey{}, r)
}

// Reserve asks the context's Reserver. Without one it reserves nothing.
func Reserve(ctx context.Context, host string) (Reservation, error) {
	if r, ok := ctx.Value(reserverKey{}).(Reserver); ok {
		return r.Reserve(ctx, host)
	}
	return Unreserved(), nil
}

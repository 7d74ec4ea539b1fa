package browser

import (
	"context"
	"net/http/httptrace"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/limits/hostdelay"
)

// pacer keeps the delay between the requests that one page's actions cause. In a crawl it
// also reserves each start in the store, which keeps the delay against all other requests.
type pacer struct {
	delay time.Duration
	turn  chan struct{} // held by the request that is next, until it has been sent
	last  time.Time     // guarded by turn
}

func newPacer(delay time.Duration) *pacer {
	return &pacer{delay: delay, turn: make(chan struct{}, 1), last: time.Now()} // the document has just come
}

// wait returns when a request may be sent to a host, with the context for it. done must be
// called when the request has ended, since not every fetcher reports that it has been sent.
func (p *pacer) wait(ctx context.Context, host string) (sending context.Context, done func(), err error) {
	select {
	case p.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	var reservation hostdelay.Reservation
	err = backoff.Sleep(ctx, time.Until(p.last.Add(p.delay)))
	if err == nil {
		reservation, err = hostdelay.Reserve(ctx, host)
	}
	if err != nil {
		<-p.turn
		return nil, nil, err
	}
	sent := sync.OnceFunc(func() {
		reservation.Release()
		p.last = time.Now()
		<-p.turn
	})
	if p.delay == 0 && reservation.Delay == 0 {
		sent()
	}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: sent}), sent, nil
}

package browser

import (
	"time"

	"github.com/trawl/trawl/internal/lib/backoff"
)

// These times are counted in polls, so a page that is starved of CPU does not use them up.
const (
	// endTime is how long nothing must happen for a list to be at its end.
	endTime = 2 * time.Second
	// timerTime is how long a timer that an action has started may put that off.
	timerTime = 10 * time.Second
	// otherRequestsTime is the same for requests that the page may not need.
	otherRequestsTime = 3 * time.Second
	// reactionTime is what a page gets to show a response, at most maxReactions times.
	reactionTime, maxReactions = 300 * time.Millisecond, 10
	// stepSettleLimit is how long a page that never stops changing is given after each step.
	stepSettleLimit = time.Second
)

// timerQuery is the argument of timersScript.
type timerQuery struct {
	// Watch makes the timers that the page starts in the next second count.
	Watch bool `json:"watch"`
	// Short counts only those that delay the handling of an event, as a debounce does.
	Short bool `json:"short"`
}

const timersScript = `query => window[Symbol.for("trawl.timers")]?.(query) ?? 0`

// timers returns how many watched timers are running in the page.
func (p *performer) timers(query timerQuery) (running int, err error) {
	err = p.page.callInPage(&running, timersScript, query)
	return running, err
}

// poll calls done until it reports true, or until the page has had nothing to wait for
// during patience. done is not called while a needed request is under way.
func (p *performer) poll(patience time.Duration, done func() (bool, error)) (bool, error) {
	var idle, forOthers, forTimers time.Duration
	var reactions int
	for loading := false; ; {
		needed, all := p.requests.pendingRequests()
		if needed == 0 {
			if ok, err := done(); ok || err != nil {
				return ok, err
			}
		}
		if loading && needed == 0 && reactions < maxReactions {
			idle = min(idle, patience-reactionTime)
			reactions++
		}
		loading = needed > 0
		running, err := p.timers(timerQuery{Watch: loading})
		switch {
		case err != nil:
			return false, err
		case loading:
		case idle < patience:
			idle += pollInterval
		case patience < endTime:
			return false, nil
		case all > 0 && forOthers < otherRequestsTime:
			forOthers += pollInterval
		case running > 0 && forTimers < timerTime:
			forTimers += pollInterval
		default:
			return done() // a timer may just have fired
		}
		if err := backoff.Sleep(p.visit.ctx, pollInterval); err != nil {
			return false, err
		}
	}
}

// settle waits until the page has reacted to a step, and has not changed for quiet.
func (p *performer) settle(quiet time.Duration) error {
	var unchanged time.Duration
	last := -1
	_, err := p.poll(stepSettleLimit, func() (bool, error) {
		state, err := p.page.state("")
		if err != nil {
			return false, err
		}
		running, err := p.timers(timerQuery{Short: true})
		unchanged += pollInterval
		if activity := state.Changes + p.requests.requestCount(); activity != last || running > 0 || !state.Parsed {
			unchanged, last = 0, activity
		}
		return unchanged >= quiet, err
	})
	return err
}

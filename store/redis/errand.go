package redis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// A released turn may wait for others to go with it, since a call costs Redis as
// much as several pages do: for a small part of the time that it took, within these.
const (
	minLinger  = 2 * time.Millisecond
	maxLinger  = 10 * time.Millisecond
	lingerPart = 16
	// leaseWait is how much longer it waits for a request for leases to go with.
	leaseWait = 8 * time.Millisecond
)

// errand is something to tell a partition. It goes with the next request for
// leases, or after a moment alone, and can be repeated; see exchange.lua.
type errand struct {
	kind, flags byte
	token       uint64
	host, place string
	feedback    frontier.Feedback
	linger      time.Duration
}

// The kinds of errands.
const (
	release   byte = iota // a turn, or a lease, or only feedback
	extend                // a turn or a lease
	look                  // at a host that another run has freed
	recall                // the leases of a call that failed
	stayAlive             // so that the run's limits count for other runs
	leave                 // flags is 1 if this is the run's last node
)

// The flags of a release.
const (
	unused byte = 1 << iota
	putBack
	paced
	cutOff
	quick
)

func (e *errand) pack() []byte {
	f := &e.feedback
	buf := be.AppendUint64(append(make([]byte, 0, 128), e.kind, e.flags), e.token)
	buf = append(buf, pack(f.Hold.Microseconds(), int64(f.Pace.PerHost), f.Pace.Delay.Microseconds())...)
	for _, text := range []string{e.host, f.HoldWhy, f.Pace.Why} {
		buf = append(append(buf, text...), 0)
	}
	return append(be.AppendUint16(buf, uint16(len(e.place))), e.place...)
}

func (q *queue) Release(turn frontier.Slot, feedback frontier.Feedback) {
	e := errand{flags: paced | flag(feedback.Unused)*unused | flag(feedback.PutBack)*putBack | flag(feedback.CutOff)*cutOff, feedback: feedback}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !goesOn(feedback) {
		defer q.slowedLocked(turn.Host) // so that the feedback reaches Redis first
	}
	if t := q.out[turn.Token]; t != nil {
		if rest := time.Until(feedback.Sent.Add(max(q.policy.Delay, feedback.Pace.Delay))); feedback.Late(t.began) && rest > feedback.Hold {
			e.feedback.Hold, e.feedback.HoldWhy = rest, cmp.Or(feedback.Pace.Why, frontier.WaitDelay)
		}
		e.flags |= flag(!feedback.Unused && time.Since(t.began) < q.spareLife/quickTurns) * quick
		if !goesOn(feedback) || !q.passOn(turn.Token, t) {
			q.releaseLocked(turn.Token, t, e)
		}
		return
	}
	// What the host said holds even if the turn has lapsed.
	e.host = turn.Host
	q.post(q.parts[q.partitionOf(turn.Host)], e)
}

// releaseLocked ends a ticket's turn, and its lease too if e says to put it back.
func (q *queue) releaseLocked(token uint64, t *ticket, e errand) {
	if e.token, e.linger = t.turn, time.Since(t.began)/lingerPart; t.turn != token {
		e.linger = maxLinger // a turn that was passed on has saved as much
	}
	back := t.home != nil && e.flags&putBack != 0
	if back && (t.home != t.at || t.turn != token) {
		q.post(t.home, errand{flags: putBack, token: token, place: t.place})
	} else if back {
		e.place = t.place
	}
	if t.at != nil {
		e.host = t.host
		t.at.turns--
		q.post(t.at, e)
	}
	if t.at = nil; back || t.home == nil {
		delete(q.out, token)
	}
}

// post leaves an errand for a partition. The caller holds q.mu.
func (q *queue) post(p *part, e errand) {
	p.errands = append(p.errands, e)
	first := len(p.errands) == 1
	// They go at once if few others could join them, or other nodes must hear.
	if urgent := p.turns <= len(p.errands)/3 || e.feedback.Hold > 0; urgent {
		p.ripe = time.Now()
	} else if first {
		p.ripe = time.Now().Add(min(max(e.linger, minLinger), maxLinger))
	} else {
		return
	}
	q.changed.Raise()
	q.released.Raise()
}

// runErrands sends the errands that no Lease has come for.
func (q *queue) runErrands(ctx context.Context) {
	for ctx.Err() == nil {
		var late []*part
		var wakeAt time.Time
		q.mu.Lock()
		released, now := q.released.Next(), time.Now()
		for _, p := range q.parts {
			switch at := p.ripe.Add(leaseWait); {
			case len(p.errands) == 0:
			case !at.After(now):
				late = append(late, p)
			case wakeAt.IsZero() || at.Before(wakeAt):
				wakeAt = at
			}
		}
		q.mu.Unlock()
		var failed bool
		for _, p := range late {
			failed = q.send(ctx, p) != nil || failed
		}
		switch {
		case failed: // the next Lease or Commit reports it
			frontier.Sleep(ctx, nil, time.Now().Add(maxRetryGap))
		case len(late) > 0:
		case wakeAt.IsZero():
			frontier.Sleep(ctx, released, wakeAt)
		default:
			frontier.Sleep(ctx, nil, wakeAt)
		}
	}
}

// send gives a partition its errands, and some more, now.
func (q *queue) send(ctx context.Context, p *part, more ...errand) error {
	_, err := q.exchange(ctx, p, 0, more...)
	return err
}

// exchange gives a partition its errands and asks it for leases. If it fails, the
// errands wait for the next try, all but those given here.
func (q *queue) exchange(ctx context.Context, p *part, want int, more ...errand) ([]frontier.Lease, error) {
	p.calling.Lock()
	defer p.calling.Unlock()
	q.mu.Lock()
	errands := p.errands
	if p.errands = nil; want > 0 {
		for _, host := range p.looks {
			errands = append(errands, errand{kind: look, host: host})
		}
		p.looks, p.due = nil, time.Now().Add(idlePoll)
	}
	q.mu.Unlock()
	if want == 0 && len(errands)+len(more) == 0 {
		return nil, nil
	}

	id, began := q.newCall(), time.Now()
	args := []any{be.AppendUint64(be.AppendUint32(nil, uint32(want)), id)[:4+callSize]}
	for _, e := range slices.Concat(errands, more) {
		args = append(args, e.pack())
	}
	var r report
	err := q.values.save(ctx) // before the turn in which they were learnt goes on
	if err == nil {
		r, err = q.call(ctx, p, "exchange", args...)
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil {
		if p.errands, p.due = append(errands, p.errands...), began; want > 0 {
			q.recall(p, id)
		}
		return nil, err
	}
	for _, e := range more {
		if t := q.out[e.token]; t != nil && e.kind == extend && e.place != "" {
			t.confirmed = began
		}
	}
	for _, lost := range list(r.result) {
		token := be.Uint64([]byte(text(lost)))
		if t := q.out[token]; t != nil && t.at != nil {
			t.home = nil // its request is still in flight
		} else {
			delete(q.out, token)
		}
	}
	return q.accept(p, r, began)
}

// A token is the id of the call that leased it, and then these bits and its place
// in the reply.
const (
	callSize = 6
	busyBit  = 0x8000 // many more pages were queued at its host
	spareBit = 0x4000 // it came with no turn
)

func (q *queue) HasBacklog(token uint64) bool { return token&busyBit != 0 }

func (q *queue) newCall() uint64 { return q.lastCall.Add(1<<(8*(8-callSize))) &^ 0xffff }

// recall asks for the leases of a failed call to be undone, since it may have
// reached the server. The caller holds q.mu.
func (q *queue) recall(p *part, id uint64) { q.post(p, errand{kind: recall, token: id}) }

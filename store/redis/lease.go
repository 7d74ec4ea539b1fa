package redis

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// maxLeases is the most that one script gives out.
const maxLeases = 500

// abroadMark starts the lane of the pages whose next hop goes to a host of another
// partition. A page stays in the partition of its first host, where its record is.
const abroadMark = "\x01"

// A lease as stored is its token, and then its page's place: see partition.lua.
func keyOfLease(lease string) string { return lease[max(0, len(lease)-len(frontier.Key{})):] }

func (q *queue) Lease(ctx context.Context, limit int) (leases []frontier.Lease, err error) {
	for err == nil && len(leases) == 0 {
		changed := q.changed.Next()
		var wakeAt time.Time
		err = q.store.withRetry(ctx, func(ctx context.Context) (err error) {
			leases, wakeAt, err = q.step(ctx, min(limit, maxLeases))
			return err
		})
		if !wakeAt.IsZero() {
			frontier.Sleep(ctx, changed, wakeAt)
		}
	}
	q.addParents(ctx, leases)
	return leases, err
}

// step does the most pressing thing that could lead to a lease or to the end. If
// there is none, it returns when there may be.
func (q *queue) step(ctx context.Context, limit int) (leases []frontier.Lease, wakeAt time.Time, err error) {
	q.mu.Lock()
	find := func(is func(*part) bool) *part {
		if i := slices.IndexFunc(q.parts, is); i >= 0 {
			return q.parts[i]
		}
		return nil
	}
	closed := find(func(p *part) bool { return p.closed != 0 }) != nil
	stale := find(func(p *part) bool { return p.stale > 0 })
	crossLane := find(func(p *part) bool { return p.crossLane != "" })
	hungry := find(func(p *part) bool { return p.hungry }) != nil
	quiet := q.unsure && find(func(p *part) bool { return p.busy > 0 || p.open > 0 && q.policy.MaxPages == 0 }) == nil
	held := q.held
	if !closed && !held {
		if leases = q.takeSpares(limit); len(leases) > 0 {
			q.mu.Unlock()
			return leases, time.Time{}, nil
		}
	}
	due, wakeAt := q.nextDue()
	limit -= len(q.spares) // fetchers are kept for them
	q.mu.Unlock()

	switch {
	case closed:
		return nil, time.Time{}, frontier.ErrDrained
	case held || limit <= 0:
		return nil, time.Now().Add(heartbeat), nil
	case stale != nil:
		err = q.offerAgain(ctx, stale)
	case crossLane != nil:
		leases, err = q.hop(ctx, crossLane)
	case hungry || quiet && due == nil:
		err = q.survey(ctx)
	case due != nil:
		leases, err = q.exchange(ctx, due, limit)
	default:
		return nil, wakeAt, nil
	}
	return leases, time.Time{}, err
}

// nextDue returns the next partition that is worth asking now, in turn, or else
// when one will be. The caller holds q.mu.
func (q *queue) nextDue() (_ *part, wakeAt time.Time) {
	now := time.Now()
	for i := range q.parts {
		p := q.parts[(q.nextPart+i)%len(q.parts)]
		at := p.due
		if len(p.errands) > 0 {
			at = p.ripe
		} else if i := slices.IndexFunc(q.spares, func(s spare) bool { return s.home == p }); i >= 0 && at.Before(q.spares[i].ends) {
			at = q.spares[i].ends // the node will ask once they are used
		}
		if !at.After(now) {
			q.nextPart = p.index + 1
			return p, time.Time{}
		}
		if wakeAt.IsZero() || at.Before(wakeAt) {
			wakeAt = at
		}
	}
	return nil, wakeAt
}

// accept takes on the leases in a report. The caller holds q.mu.
func (q *queue) accept(home *part, r report, asked time.Time) (leases []frontier.Lease, err error) {
	var spares []frontier.Lease
	for pair := range slices.Chunk(r.leases, 2) {
		lease := text(pair[0])
		rec, err := readRecord(text(pair[1]))
		if err != nil {
			return nil, err
		}
		token, place := be.Uint64([]byte(lease[:8])), lease[8:]
		lane, _, _ := strings.Cut(place, "\x00")
		t := q.out[token] // a hop abroad has its turn already
		if t == nil {
			t = &ticket{host: lane}
			if q.out[token] = t; token&spareBit == 0 {
				t.at, t.turn, t.began = home, token, asked
				home.turns++
			}
		}
		t.home, t.place, t.depth, t.aux, t.confirmed = home, place, rec.Depth, rec.aux, asked
		t.fixed, t.url, t.parent = rec.fixed, rec.URL, rec.parent
		copy(t.key[:], keyOfLease(lease))
		if time.Since(asked) > q.policy.Lease/2 { // the node was frozen, and the turn may be another's by now
			q.releaseLocked(token, t, errand{flags: putBack})
			continue
		}
		l := frontier.Lease{
			Slot: frontier.Slot{Host: t.host, Token: token}, Key: t.key, URL: rec.URL, Request: bytesOrNil(rec.request), Hop: bytesOrNil(rec.hop),
			Priority: rec.priority, Depth: rec.Depth, Attempts: rec.Attempts, Aux: rec.aux,
		}
		if token&spareBit == 0 {
			leases = append(leases, l)
		} else {
			spares = append(spares, l)
		}
	}
	q.keepSpares(home, spares, asked)
	return leases, nil
}

// hop asks a host of another partition for a turn, and with it leases a page that
// waits for that host.
func (q *queue) hop(ctx context.Context, home *part) ([]frontier.Lease, error) {
	q.mu.Lock()
	lane := home.crossLane
	q.mu.Unlock()
	if lane == "" {
		return nil, nil
	}
	began := time.Now()
	turn, wait, err := q.tryVisit(ctx, lane[len(abroadMark):])
	if err != nil {
		return nil, err
	}
	r, err := q.call(ctx, home, "hop", lane, be.AppendUint64(nil, turn.Token), wait.Microseconds())
	if wait > 0 {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(r.leases) > 0 {
		return q.accept(home, r, began)
	}
	if err != nil {
		q.recall(home, turn.Token)
	}
	if t := q.out[turn.Token]; t != nil {
		q.releaseLocked(turn.Token, t, errand{flags: unused})
	}
	return nil, err
}

// tryVisit takes a turn at a host, or returns how long to wait before asking again.
func (q *queue) tryVisit(ctx context.Context, host string) (frontier.Slot, time.Duration, error) {
	p, turn := q.parts[q.partitionOf(host)], frontier.Slot{Host: host, Token: q.newCall()}
	if err := q.send(ctx, p); err != nil {
		return turn, 0, err
	}
	r, err := q.call(ctx, p, "slot", host, be.AppendUint64(nil, turn.Token))
	wait := time.Duration(number(r.result)) * time.Microsecond
	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil { // it may have been given all the same
		q.post(p, errand{flags: unused, token: turn.Token, host: host})
	} else if wait == 0 {
		q.out[turn.Token] = &ticket{host: host, at: p, turn: turn.Token, began: time.Now(), confirmed: time.Now()}
		p.turns++
	}
	return turn, wait, err
}

func (q *queue) AcquireSlot(ctx context.Context, host string) (turn frontier.Slot, err error) {
	for {
		var wait time.Duration
		err := q.store.withRetry(ctx, func(ctx context.Context) (err error) {
			turn, wait, err = q.tryVisit(ctx, host)
			return err
		})
		if err != nil {
			return frontier.Slot{}, err
		} else if wait == 0 {
			return turn, nil
		}
		frontier.Sleep(ctx, nil, time.Now().Add(wait))
	}
}

package redis

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/trawl/trawl/internal/frontier"
)

// survey looks at the run as a whole: it returns frontier.ErrDrained if there is
// no more work, and otherwise moves allowance to where it is wanted.
//
// Partitions cannot be read at one moment. But if two rounds of reading find the
// same epochs, there was a moment between them when all were as read; and once no
// page is leased and none can be, nothing can add one.
func (q *queue) survey(ctx context.Context) (err error) {
	q.mu.Lock()
	q.unsure = false
	for _, p := range q.parts {
		p.hungry = false
	}
	q.mu.Unlock()
	for last := []state(nil); ; {
		states, err := q.states(ctx)
		if err != nil {
			q.wakeAll() // their reports bring the next survey
			return err
		}
		if !q.drained(states) {
			return q.spreadAllowance(ctx, states)
		}
		if slices.EqualFunc(states, last, func(a, b state) bool { return a.epoch == b.epoch }) {
			_, err := q.audit(ctx)
			q.mu.Lock()
			defer q.mu.Unlock()
			q.unsure = true // for whoever asks again
			return cmp.Or(err, frontier.ErrDrained)
		}
		last = states
	}
}

func (q *queue) drained(states []state) bool {
	var open, tried int64
	for _, s := range states {
		if s.busy > 0 || s.stale > 0 {
			return false
		}
		open, tried = open+s.open, tried+s.tried
	}
	return open == 0 || q.policy.MaxPages > 0 && tried >= q.policy.MaxPages
}

// allowance is how many more fresh pages a partition may try. MaxPages starts in
// the first, and is moved by quota.lua, so that the sum is exact with no counter
// that all partitions share.
func (q *queue) allowance(p int, c counters) int64 {
	if p == 0 {
		return q.policy.MaxPages + c.quota - c.tried
	}
	return c.quota - c.tried
}

// spreadAllowance gives each partition that has run out half of the richest one's.
func (q *queue) spreadAllowance(ctx context.Context, states []state) error {
	if q.policy.MaxPages == 0 || len(states) == 1 {
		return nil
	}
	if moved, err := q.completeMoves(ctx, states); moved || err != nil {
		return err
	}
	spare := make([]int64, len(states))
	for p, s := range states {
		spare[p] = q.allowance(p, s.counters) - min(s.parked, 1) // one that is about to use its last keeps it
	}
	for p, s := range states {
		richest := slices.Index(spare, slices.Max(spare))
		if s.parked == 0 || spare[p] >= 0 || spare[richest] <= 0 {
			continue
		}
		half := (spare[richest] + 1) / 2
		if err := q.moveAllowance(ctx, richest, p, "give", half); err != nil {
			return err
		}
		spare[richest], spare[p] = spare[richest]-half, spare[p]+half
	}
	return nil
}

// gatherAllowance returns all allowance to the first partition, since MaxPages may
// be another than it was.
func (q *queue) gatherAllowance(ctx context.Context) error {
	if q.policy.MaxPages == 0 || len(q.parts) == 1 {
		return nil
	}
	states, err := q.states(ctx)
	for moved := err == nil; moved; {
		if moved, err = q.completeMoves(ctx, states); moved {
			states, err = q.states(ctx)
			moved = err == nil
		}
	}
	for p := 1; p < len(q.parts) && err == nil; p++ {
		if debt := -q.allowance(p, states[p].counters); debt > 0 { // it has tried pages under no limit
			err = q.moveAllowance(ctx, 0, p, "lend", debt)
		} else {
			err = q.moveAllowance(ctx, p, 0, "give", math.MaxInt64)
		}
	}
	return err
}

func (q *queue) moveAllowance(ctx context.Context, from, to int, verb string, most int64) error {
	given, err := q.call(ctx, q.parts[from], "quota", verb, to, most)
	if err == nil {
		_, err = q.call(ctx, q.parts[to], "quota", "take", from, number(given.result))
	}
	return err
}

// completeMoves finishes the moves that a node began and did not live to end.
func (q *queue) completeMoves(ctx context.Context, states []state) (moved bool, err error) {
	for from, s := range states {
		for name, sum := range s.fields {
			to := int(atoi(name[1:]))
			if name[0] != '>' || to >= len(states) || atoi(sum) <= atoi(states[to].fields["<"+strconv.Itoa(from)]) {
				continue
			}
			if _, err := q.call(ctx, q.parts[to], "quota", "take", from, sum); err != nil {
				return false, err
			}
			moved = true
		}
	}
	return moved, nil
}

package redis

import (
	"context"
	"math"
	"slices"
	"strconv"
)

// quotas divides Policy.MaxPages among the partitions. All of it starts in the first
// partition and is moved by quota.lua, so the sum is exact without a shared counter.
type quotas struct{ node *node }

// left returns how many more new pages a partition may try.
func (q quotas) left(p int, c counters) int64 {
	if p == 0 {
		return q.node.policy.MaxPages + c.quota - c.tried
	}
	return c.quota - c.tried
}

// rebalance gives each partition that has run out half of the largest quota.
func (q quotas) rebalance(ctx context.Context, states []state) error {
	if q.node.policy.MaxPages == 0 || len(states) == 1 {
		return nil
	}
	moved, err := q.completeTransfers(ctx, states)
	if moved || err != nil {
		return err
	}
	surplus := make([]int64, len(states))
	for p, s := range states {
		surplus[p] = q.left(p, s.counters) - min(s.parked, 1) // a partition keeps the page that it is about to use
	}
	for p, s := range states {
		largest := slices.Index(surplus, slices.Max(surplus))
		if s.parked == 0 || surplus[p] >= 0 || surplus[largest] <= 0 {
			continue
		}
		half := (surplus[largest] + 1) / 2
		if err := q.transfer(ctx, largest, p, "give", half); err != nil {
			return err
		}
		surplus[largest] -= half
		surplus[p] += half
	}
	return nil
}

// collect moves all quota back to the first partition, because MaxPages may have changed.
func (q quotas) collect(ctx context.Context) error {
	n := q.node
	if n.policy.MaxPages == 0 || len(n.parts) == 1 {
		return nil
	}
	var states []state
	var err error
	for moved := true; moved; {
		states, err = n.run.states(ctx)
		if err != nil {
			return err
		}
		moved, err = q.completeTransfers(ctx, states)
		if err != nil {
			return err
		}
	}
	for p := 1; p < len(n.parts); p++ {
		deficit := -q.left(p, states[p].counters)
		if deficit > 0 { // it tried pages while there was no limit
			err = q.transfer(ctx, 0, p, "overdraw", deficit)
		} else {
			err = q.transfer(ctx, p, 0, "give", math.MaxInt64)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// transfer moves quota between partitions; quota.lua explains the verbs.
func (q quotas) transfer(ctx context.Context, from, to int, verb string, amount int64) error {
	n := q.node
	given, err := n.call(ctx, n.parts[from], "quota", verb, to, amount)
	if err != nil {
		return err
	}
	_, err = n.call(ctx, n.parts[to], "quota", "take", from, number(given.result))
	return err
}

// completeTransfers finishes the transfers of nodes that died halfway through one.
func (q quotas) completeTransfers(ctx context.Context, states []state) (moved bool, err error) {
	n := q.node
	for from, s := range states {
		for name, given := range s.fields {
			to := int(atoi(name[1:]))
			if name[0] != '>' || to >= len(states) {
				continue
			}
			taken := states[to].fields["<"+strconv.Itoa(from)]
			if atoi(given) <= atoi(taken) {
				continue
			}
			if _, err := n.call(ctx, n.parts[to], "quota", "take", from, given); err != nil {
				return false, err
			}
			moved = true
		}
	}
	return moved, nil
}

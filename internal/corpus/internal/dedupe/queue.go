package dedupe

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/frontier"
)

// shards is how many lists hold a round: one for each first byte of an ID.
const shards = 256

// queue has the items that need a verdict. It is read in rounds, each in the order of the
// IDs, so the order in which pages arrived has no effect. One shard at a time is in memory.
type queue struct{ tx *kv.Tx }

// queueState is how far the queue has been read.
type queueState struct {
	Round   int    `json:"round"`
	Reading bool   `json:"reading,omitempty"` // the round is not over
	Last    []byte `json:"last,omitempty"`    // the last ID that it has given
	More    bool   `json:"more,omitempty"`    // the next round has items
}

func (q queue) state() queueState {
	state, _ := kv.Load[queueState](q.tx, queueKey)
	return state
}

func shardKey(round, shard int) string { return fmt.Sprintf("%s%d.%d", queueKey, round, shard) }

// add puts items in the next round.
func (q queue) add(ids ...frontier.Key) {
	if len(ids) == 0 {
		return
	}
	state := q.state()
	state.More = true
	kv.Store(q.tx, queueKey, state)
	for _, id := range ids {
		q.tx.List(shardKey(state.Round+1, int(id[0]))).Append(id)
	}
}

// drain visits items until the queue is empty. visit may add more. prefetch is told of
// the items that come next.
func (q queue) drain(prefetch func([]frontier.Key), visit func(frontier.Key)) error {
	for state := q.state(); state.Reading || state.More; state = q.state() {
		if !state.Reading {
			state = queueState{Round: state.Round + 1, Reading: true}
			kv.Store(q.tx, queueKey, state)
		}
		keys := make([]string, shards)
		for shard := range keys {
			keys[shard] = shardKey(state.Round, shard)
		}
		q.tx.Prefetch(keys)
		for _, key := range keys {
			if err := q.drainShard(q.tx.List(key), prefetch, visit); err != nil {
				return err
			}
		}
		state = q.state()
		state.Reading = false
		kv.Store(q.tx, queueKey, state)
	}
	return q.tx.Err()
}

func (q queue) drainShard(shard kv.List, prefetch func([]frontier.Key), visit func(frontier.Key)) error {
	const batch = 100
	last := q.state().Last
	ids := slices.DeleteFunc(shard.All(), func(id frontier.Key) bool { return bytes.Compare(id[:], last) <= 0 })
	slices.SortFunc(ids, frontier.Key.Compare)
	for chunk := range slices.Chunk(slices.Compact(ids), batch) {
		prefetch(chunk)
		for _, id := range chunk {
			visit(id)
			state := q.state()
			state.Last = id[:]
			kv.Store(q.tx, queueKey, state)
			if err := q.tx.Checkpoint(); err != nil {
				return err
			}
		}
	}
	shard.Clear()
	return q.tx.Err()
}

package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// statePoll is how often a run reads its state, in case an event was lost.
const statePoll = 2 * time.Second

// run implements frontier.SharedRun. It has the run's state, and its parts have the rest.
type run struct {
	*runKeys
	*auditor
	*pageStore
	*itemStore
	*cursorStore
	*valueStore
	*compactor

	starts startWrites
}

func (s *store) openRun(l *layout, id, job string) *run {
	keys := &runKeys{layout: l, store: s, id: id, job: job}
	r := &run{runKeys: keys, auditor: &auditor{keys}, cursorStore: &cursorStore{keys}, valueStore: &valueStore{keys}}
	r.pageStore = &pageStore{runKeys: keys, info: r.Info}
	r.itemStore = &itemStore{runKeys: keys, auditor: r.auditor, cursors: r.cursorStore}
	r.compactor = &compactor{runKeys: keys, items: r.itemStore}
	return r
}

func (r *run) Info(ctx context.Context) (frontier.Info, error) {
	return withRetryValue(ctx, r.store, func(ctx context.Context) (frontier.Info, error) {
		reply, err := r.store.eval(ctx, "info", []string{r.key("run"), r.store.claimKey(r.job), r.key("nodes")})
		if err != nil {
			return frontier.Info{}, err
		}
		parts := list(reply)
		own := list(parts[0])
		info := frontier.Info{
			Job: r.job, Number: int(atoi(text(own[0]))), State: frontier.State(text(own[1])), Reason: text(own[2]),
			Started: time.UnixMicro(atoi(text(own[3]))), Spec: bytesOrNil(text(own[5])),
			Owned: number(parts[1]) == 1, Tally: frontier.NewTally(),
		}
		if ended := atoi(text(own[4])); ended != 0 {
			info.Ended = time.UnixMicro(ended)
		}
		info.Nodes, err = decodeAll[frontier.Node](list(parts[2]))
		if err != nil {
			return info, err
		}
		slices.SortFunc(info.Nodes, func(a, b frontier.Node) int { return strings.Compare(a.Name, b.Name) })
		info.Live = info.Owned || len(info.Nodes) > 0
		states, err := r.states(ctx)
		if errors.Is(err, frontier.ErrLostWrites) { // show what is left of the run
			err = nil
			if info.State != frontier.Finished {
				info.State, info.Reason = frontier.Stopped, frontier.LostWritesReason
			}
		}
		for _, state := range states {
			state.addTo(&info)
		}
		return info, err
	})
}

func decodeAll[T any, S any](texts []S) (all []T, err error) {
	for _, raw := range texts {
		var one T
		if err := json.Unmarshal([]byte(text(raw)), &one); err != nil {
			return nil, errDamaged
		}
		all = append(all, one)
	}
	return all, nil
}

func (r *run) Move(ctx context.Context, from []frontier.State, to frontier.State, reason string) (frontier.State, error) {
	found, err := withRetryValue(ctx, r.store, func(ctx context.Context) (any, error) {
		dependencies, err := r.dependenciesOf(ctx, to)
		if err != nil {
			return nil, err
		}
		args := []any{r.store.channel(), r.id, string(to), reason, to.Final(), r.store.claimOn(r.job).id(), len(dependencies)}
		for _, d := range dependencies {
			args = append(args, dependencyField+d.writer, d.pack())
		}
		for _, state := range from {
			args = append(args, string(state))
		}
		return r.store.evalDurably(ctx, "move", []string{r.key("run"), r.store.claimKey(r.job), r.key("writes")}, args...)
	})
	return frontier.State(text(found)), err
}

func (r *run) Await(ctx context.Context, known frontier.State) (frontier.State, error) {
	for {
		moved, err := r.store.Watch(ctx)
		if err != nil {
			return "", err
		}
		state, err := r.store.field(ctx, r.key("run"), "state")
		switch {
		case err != nil:
			return "", err
		case state == nil:
			return "", errGone
		case frontier.State(state) != known:
			return frontier.State(state), nil
		}
		frontier.Sleep(ctx, moved, time.Now().Add(statePoll))
	}
}

// scriptArgs returns the arguments of partition.lua for a caller that is not a node.
func (r *runKeys) scriptArgs(p int) []any {
	return []any{r.store.channel(), r.id, p, "-", pack(frontier.DefaultLease.Microseconds(), 0)}
}

func (r *run) Reopen(ctx context.Context) (reopened int64, err error) {
	if err := r.CheckWrites(ctx); err != nil {
		return 0, err
	}
	var mu sync.Mutex
	err = r.eachPartition(func(p int) error {
		for from, more := int64(0), true; more; from += scanStep {
			var found []scanned
			var err error
			found, more, err = r.scan(ctx, p, from, frontier.PageFailed, "")
			if err != nil {
				return err
			}
			if len(found) == 0 {
				continue
			}
			args := r.scriptArgs(p)
			for _, page := range found {
				args = append(args, page.key)
			}
			_, err = withRetryValue(ctx, r.store, func(ctx context.Context) (any, error) {
				return r.store.evalDurably(ctx, "reopen", r.partKeys(p), args...)
			})
			if err != nil {
				return err
			}
			mu.Lock()
			reopened += int64(len(found))
			mu.Unlock()
		}
		return nil
	})
	if err == nil {
		_, err = r.Move(ctx, append(frontier.Unfinished(), frontier.Stopped, frontier.Finished, frontier.Failed), frontier.Running, "")
	}
	return reopened, err
}

// Delete takes the run out of its job first, and then removes its keys in small
// steps. If the process is killed, the next Delete removes the rest.
func (r *run) Delete(ctx context.Context) error {
	s := r.store
	_, err := withRetryValue(ctx, s, func(ctx context.Context) (any, error) {
		return s.evalDurably(ctx, "delete", []string{s.key("jobs"), r.key("run"), s.key("trash"), r.tableKey(), r.jobTableKey()}, s.channel(), r.id, r.job)
	})
	if err != nil {
		return err
	}
	return s.emptyTrash(ctx, r.layout)
}

// Reclaim removes the keys that an interrupted Delete has left.
func (s *store) Reclaim(ctx context.Context, _ string) error {
	l, err := s.readLayout(ctx)
	if errors.Is(err, errNoLayout) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.emptyTrash(ctx, l)
}

// emptyTrash removes the keys of every deleted run.
func (s *store) emptyTrash(ctx context.Context, l *layout) error {
	trash, err := withRetryValue(ctx, s, func(ctx context.Context) ([]string, error) { return s.client.SMembers(ctx, s.key("trash")).Result() })
	for _, id := range trash {
		gone := s.openRun(l, id, "")
		err = cmp.Or(err, s.withRetry(ctx, gone.sweep))
	}
	return err
}

// sweep removes the keys of a deleted run.
func (r *run) sweep(ctx context.Context) error {
	s := r.store
	err := r.eachPartition(func(p int) error {
		keys := r.partKeys(p, slices.Concat(commitKeys(), r.packKeys(), []string{"values", carried + "log", carried + "items"})...)
		for {
			more, err := s.eval(ctx, "sweep", keys, r.scriptArgs(p)...)
			if errors.Is(err, frontier.ErrNoJob) { // its keys are already removed
				return nil
			}
			if err != nil || number(more) == 0 {
				return err
			}
		}
	})
	if err == nil {
		err = s.client.Unlink(ctx, r.key("nodes"), r.key("cursors"), r.key("noted"), r.key("notes"), r.key("loans"), r.key("changes"), r.key("writes")).Err()
	}
	if err == nil {
		err = s.client.SRem(ctx, s.key("trash"), r.id).Err()
	}
	return err
}

package redis

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/frontier"
)

// One master of a Cluster can roll back to older data while the others do not. A page may
// then stay done, although its links and items in other partitions are gone.
//
// To detect that, each writer numbers its commits, and each partition stores the last
// number that it has from each writer. A page's outcome is stored with a dependency:
// the numbers that all partitions had confirmed to its writer by then. So is the
// run's move to running, which depends on the start pages, and its move to finished
// or failed, which depends on everything. A dependency that a partition does not meet
// proves a loss. The proof stays however much is written later, because a partition
// refuses a writer whose last commit it lacks. If all partitions roll back to the same
// moment, the dependencies roll back too, and the run continues.
//
// The hash "writes" of a partition, and that of the run, have these fields, each
// followed by a writer's id.
const (
	lastCommitField = "="
	dependencyField = ">"
)

// writes is what the hashes "writes" of a run hold.
type writes struct {
	last         []map[string]uint64 // by partition and writer
	dependencies []dependency
}

func (w writes) has(d dependency) bool {
	for p, n := range d.commits {
		if w.last[p][d.writer] < n {
			return false
		}
	}
	return true
}

func (w writes) hasAll(all []dependency) bool {
	return !slices.ContainsFunc(all, func(d dependency) bool { return !w.has(d) })
}

// everything returns dependencies on all the commits that the partitions have.
func (w writes) everything() (all []dependency) {
	commits := map[string][]uint64{}
	for p, last := range w.last {
		for writer, n := range last {
			if commits[writer] == nil {
				commits[writer] = make([]uint64, len(w.last))
				all = append(all, dependency{writer: writer, commits: commits[writer]})
			}
			commits[writer][p] = n
		}
	}
	return all
}

// auditor checks that a run has lost none of its writes.
type auditor struct{ *runKeys }

func (a *auditor) readWrites(ctx context.Context) (writes, error) {
	partitions := len(a.tags)
	hashes := make([]map[string]string, partitions+1) // the run's own is last
	err := a.eachPartition(func(p int) (err error) {
		hashes[p], err = a.store.client.HGetAll(ctx, a.partKey(p, "writes")).Result()
		return err
	})
	if err == nil {
		hashes[partitions], err = a.store.client.HGetAll(ctx, a.key("writes")).Result()
	}
	if err != nil {
		return writes{}, err
	}
	found := writes{last: make([]map[string]uint64, partitions)}
	for p := range found.last {
		found.last[p] = map[string]uint64{}
	}
	for p, fields := range hashes {
		for name, value := range fields {
			if writer, ok := strings.CutPrefix(name, lastCommitField); ok && p < partitions {
				found.last[p][writer] = uint64(atoi(value))
			} else if writer, ok := strings.CutPrefix(name, dependencyField); ok {
				d, err := readDependency(writer, value, partitions)
				if err != nil {
					return writes{}, err
				}
				found.dependencies = append(found.dependencies, d)
			}
		}
	}
	return found, nil
}

// audit returns the run's writes. If some that it depends on are lost, it abandons the run.
func (a *auditor) audit(ctx context.Context) (writes, error) {
	found, err := a.readWrites(ctx)
	if err != nil || found.hasAll(found.dependencies) {
		return found, err
	}
	// A dependency may be newer than the first read of its partition, but not newer
	// than a second read.
	again, err := a.readWrites(ctx)
	if err != nil || again.hasAll(found.dependencies) {
		return again, err
	}
	return writes{}, a.abandon(ctx)
}

// abandon permanently stops a run that has lost writes, and returns
// frontier.ErrLostWrites. If the run was only deleted, it returns errGone.
func (a *auditor) abandon(ctx context.Context) error {
	_, err := a.store.evalDurably(ctx, "abandon", []string{a.key("run")}, a.store.channel(), a.id, frontier.LostWritesReason)
	if err != nil {
		return err
	}
	return frontier.ErrLostWrites
}

// check is audit, and also finds a partition that rolled back to before the run was
// created. It returns the run's state and those of its partitions.
func (a *auditor) check(ctx context.Context) (frontier.State, []state, error) {
	own, err := a.store.client.HMGet(ctx, a.key("run"), "state", "lost").Result()
	switch {
	case err != nil:
		return "", nil, err
	case own[0] == nil:
		return "", nil, errGone
	case own[1] != nil:
		return "", nil, frontier.ErrLostWrites
	}
	states, err := a.states(ctx)
	if err == nil {
		_, err = a.audit(ctx)
	}
	return frontier.State(text(own[0])), states, err
}

func (a *auditor) CheckWrites(ctx context.Context) error {
	return a.store.withRetry(ctx, func(ctx context.Context) error {
		_, _, err := a.check(ctx)
		return err
	})
}

func (a *auditor) CheckComplete(ctx context.Context) error {
	return a.store.withRetry(ctx, func(ctx context.Context) error {
		stored, states, err := a.check(ctx)
		switch {
		case err != nil:
			return err
		case stored == frontier.Created: // it rolled back to before all its start pages were added
			return a.abandon(ctx)
		case slices.ContainsFunc(states, func(s state) bool { return s.open > 0 }):
			return frontier.ErrUnfinished
		}
		return nil
	})
}

// checkLatest abandons a job's latest run if that has lost writes, so that a new
// owner neither continues nor publishes it.
func (s *store) checkLatest(ctx context.Context, job string) error {
	latest, err := frontier.Latest(ctx, s, job)
	if errors.Is(err, frontier.ErrNoJob) {
		return nil
	}
	if err != nil {
		return err
	}
	r := latest.(*run)
	stored, err := s.field(ctx, r.key("run"), "state")
	if state := frontier.State(stored); err != nil || state == frontier.Stopped || state == frontier.Finished {
		return err
	}
	err = r.CheckWrites(ctx)
	if errors.Is(err, frontier.ErrLostWrites) {
		if policy, _ := frontier.RetryPolicyOf(ctx); policy.Log != nil {
			policy.Log.Warn("Redis lost some pages or items of the last run, so that run is stopped and will not be published", slog.String("job", job))
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("checking the last run of %s: %w", job, err)
	}
	return nil
}

// dependenciesOf returns what a move to a state depends on.
func (r *run) dependenciesOf(ctx context.Context, to frontier.State) ([]dependency, error) {
	switch to {
	case frontier.Running:
		return r.starts.all(), nil
	case frontier.Failed:
		found, err := r.audit(ctx)
		return found.everything(), err
	case frontier.Finished: // its outputs are complete, whatever has been lost since
		found, err := r.readWrites(ctx)
		return found.everything(), err
	}
	return nil, nil
}

package session

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/action"
)

// runStorage keeps the browser storage that a run's pages begin with, for each origin.
//
// Only the pages that set up a visit write to it, and start pages do not read it. So what
// a page shows does not depend on which other pages were rendered before it.
type runStorage struct{ queue frontier.Queue }

func storageKey(r *task.Route) string { return "storage/" + r.URL.Origin() }

// load returns the storage for a route's request, or nil.
func (s runStorage) load(ctx context.Context, r *task.Route) (*trawl.Storage, error) {
	if !action.Renders(&r.Request) {
		return nil, nil
	}
	own := r.Storage[r.URL.Origin()]
	if own != nil || r.Parent == "" {
		return own, nil
	}
	stored, err := s.queue.Load(ctx, storageKey(r))
	if stored == nil {
		return nil, err
	}
	var shared trawl.Storage
	return &shared, json.Unmarshal(stored, &shared)
}

// save shares what a page has left in its storage, if that page sets up the visit.
func (s runStorage) save(r *task.Route, left *trawl.Storage) {
	if left != nil && setsUpVisit(r) {
		encoded, _ := json.Marshal(left) // strings always encode
		s.queue.Save(storageKey(r), encoded)
	}
}

// setsUpVisit reports whether a page may have logged in, or made a choice such as a city.
func setsUpVisit(r *task.Route) bool {
	actions := r.Request.Actions
	if r.Parent != "" {
		return slices.ContainsFunc(actions, func(a trawl.Action) bool { return a.Fill != "" })
	}
	return r.Storage != nil || slices.ContainsFunc(actions, func(a trawl.Action) bool { return !action.Repeats(a) })
}

// carryStorage keeps what a page has left in its storage for the route's later hops.
func carryStorage(r *task.Route, left *trawl.Storage) {
	if left == nil {
		return
	}
	if r.Storage == nil {
		r.Storage = map[string]*trawl.Storage{}
	}
	r.Storage[r.URL.Origin()] = left
}

package frontier

// Tally counts what a run holds. A store changes it in the same step as the
// things that it counts.
type Tally struct {
	Pages      map[PageState]int64            `json:"pages"`
	Reasons    map[PageState]map[string]int64 `json:"reasons"` // of failed and skipped pages
	Items      map[string]int64               `json:"items"`   // by type
	Counters   map[string]int64               `json:"counters"`
	Depth      int                            `json:"depth"`       // of the deepest page tried
	StartsDone int64                          `json:"starts_done"` // pages done at depth 0
	Unlisted   int64                          `json:"unlisted"`    // see OutOfScope
	Collisions int64                          `json:"collisions"`  // see Collision
	Rejected   int64                          `json:"rejected"`    // see Result.Rejected
}

// NewTally returns an empty tally that is ready to count.
func NewTally() Tally {
	return Tally{
		Pages:    map[PageState]int64{},
		Reasons:  map[PageState]map[string]int64{PageFailed: {}, PageSkipped: {}},
		Items:    map[string]int64{},
		Counters: map[string]int64{},
	}
}

// Count adds n pages in a state, with a reason if the state takes one.
func (t *Tally) Count(state PageState, reason string, aux bool, n int64) {
	if aux && state != PageFailed {
		return
	}
	t.Pages[state] += n
	if reasons := t.Reasons[state]; reasons != nil {
		reasons[reason] += n
		if reasons[reason] == 0 {
			delete(reasons, reason)
		}
	}
}

// ItemCount returns the number of items of all types.
func (t *Tally) ItemCount() (n int64) {
	for _, count := range t.Items {
		n += count
	}
	return n
}

package frontier

// MaxDropped is how many of a run's dropped items a store keeps at least. Later ones
// may only be counted, in Tally.Collisions.
const MaxDropped = 100_000

// Dropped is an item that is not in the log, because a different one had its ID.
type Dropped struct {
	Item
	// KeptURL is the URL of the item in the log, or "" if that one had been trimmed.
	KeptURL string
}

package jobs

import (
	"strconv"
	"strings"
)

// scanStep is how many entries a filtered list reads from the store at a time.
const scanStep = 1000

// readStep returns the matches among the entries that follow a position, and the position
// after those entries, which is "" at the end.
type readStep[T any] func(after string) (matches []T, next string, err error)

// readFiltered returns up to limit matches after a position, and the position after them,
// which is "" if there are no more. A store has a position only at the end of a step, so
// this one also counts the step's matches that have been returned.
func readFiltered[T any](position string, limit int, read readStep[T]) (found []T, next string, err error) {
	count, after, _ := strings.Cut(position, ".")
	skip, err := strconv.Atoi(count)
	if position != "" && (err != nil || skip < 0) {
		return nil, "", errCursor
	}
	for {
		matches, next, err := read(after)
		if err != nil {
			return nil, "", cursorError(err)
		}
		for i := skip; i < len(matches); i++ {
			if len(found) == limit {
				return found, strconv.Itoa(i) + "." + after, nil
			}
			found = append(found, matches[i])
		}
		if next == "" {
			return found, "", nil
		}
		after, skip = next, 0
	}
}

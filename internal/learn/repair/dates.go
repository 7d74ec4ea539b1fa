package repair

import (
	"context"
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
)

// doubtDate is for a rule that still matches, but may now read the date of update. Most values
// then stay the same, and the date of publication remains in a place such as the item's URL.
func (r fieldChecker) doubtDate(ctx context.Context, j judge, current *comparison) {
	var moved []int
	for i, o := range current.outcomes {
		if o != changed && o != displaced {
			continue
		}
		if !field.MayBeDate(j.old[i]) || !j.locator.isPresent(ctx, i) {
			return
		}
		moved = append(moved, i)
	}
	if len(moved) < minChecked || field.IsForUpdate(j.name) {
		return
	}
	at := moved[0]
	const format = "it %s, such as %s for %s, and the last run's dates are still there; the new layout may show the date of update"
	message := fmt.Sprintf(format, current.fault(j.unit()), quote(current.values[at]), quote(j.old[at]))
	r.doubts = append(slices.Clip(r.doubts), r.problem(Unverified, j.fullName(), j.path, j.rows[at].page.URL, message))
}

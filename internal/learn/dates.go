package learn

import (
	"context"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
)

// isDateBehind reports whether a row has a typed date only as the wrong kind, such as the date
// of update, while a page that it links to has it as the right kind.
func (f itemFinder) isDateBehind(ctx context.Context, row page.Scope, v Value) (bool, error) {
	if v.Click.URL != "" || !field.MayBeDate(v.Value) {
		return false, nil
	}
	fit, err := dateFitOn(ctx, row, v)
	if err != nil || fit != field.OtherDate {
		return false, err
	}
	behind, err := f.pageBehind(ctx, row, []Value{v})
	if err != nil || behind == nil {
		return false, err
	}
	fit, err = dateFitOn(ctx, behind.Whole(), v)
	return fit == field.WantedDate, err
}

// dateFitOn returns the fit of the best rule for a value in a scope.
func dateFitOn(ctx context.Context, s page.Scope, v Value) (field.DateFit, error) {
	found, err := field.Learn(ctx, field.Task{Name: v.Field, Examples: []field.Example{{Scope: s, Value: v.Value}}})
	if len(found) == 0 {
		return field.UnmarkedDate, err
	}
	return found[0].DateFit, nil
}

package learn

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
)

// A post that was never edited has the same date of publication and of update. So its row may
// have the example's value, although the list shows the other kind of date.

// comparedPosts is how many other rows are compared with their pages.
const comparedPosts = 6

// isDateBehind reports whether a typed date must be read on the page that its row links to.
// The first example decides for all.
func (f itemFinder) isDateBehind(ctx context.Context, list rows.List, row page.Scope, v Value) (bool, error) {
	if v.Click.URL != "" || !field.MayBeDate(v.Value) || len(f.list.examples) > 0 {
		return false, nil
	}
	inRow, err := dateFitOn(ctx, row, v)
	if err != nil || inRow == field.WantedDate {
		return false, err
	}
	behind, err := f.pageBehind(ctx, row, []Value{v})
	if err != nil || behind == nil {
		return false, err
	}
	onPage, err := dateFitOn(ctx, behind.Whole(), v)
	if err != nil {
		return false, err
	}
	if onPage != field.WantedDate {
		return f.isUpdateBehind(ctx, list, row, behind, v)
	}
	if inRow == field.OtherDate || field.IsForUpdate(v.Field) {
		return true, nil
	}
	asUpdate, err := dateFitOn(ctx, behind.Whole(), Value{Field: "updated", Value: v.Value})
	if err != nil || asUpdate != field.WantedDate {
		return false, err
	}
	return f.listsOtherDate(ctx, list, row, v)
}

// isUpdateBehind reports whether a field is for a date of update that only the pages of edited posts show.
// own is the page of the example's row.
func (f itemFinder) isUpdateBehind(ctx context.Context, list rows.List, row page.Scope, own *page.Page, v Value) (bool, error) {
	if !field.IsForUpdate(v.Field) {
		return false, nil
	}
	others := otherLinkedRows(list, row)
	inRows, err := showsUpdate(ctx, row, spread(others, maxRows), v)
	if err != nil || inRows {
		return false, err
	}
	var urls []string
	for _, other := range spread(others, sampledDetails) {
		urls = append(urls, linksIn(other)[0])
	}
	pages, err := f.sample.get(ctx, row.Page, urls...)
	if err != nil {
		return false, err
	}
	posts := level{pages: pages}
	return showsUpdate(ctx, own.Whole(), posts.scopes(), v)
}

// showsUpdate reports whether one of the other scopes has a date of update, which the example's lacks.
func showsUpdate(ctx context.Context, example page.Scope, others []page.Scope, v Value) (bool, error) {
	task := field.Task{Name: v.Field, Examples: []field.Example{{Scope: example, Value: v.Value}}, Others: others}
	candidates, err := field.Learn(ctx, task)
	if len(candidates) == 0 {
		return false, err
	}
	_, found, err := field.WithUpdate(ctx, task, candidates[0])
	return found, err
}

func otherLinkedRows(list rows.List, row page.Scope) []page.Scope {
	return slices.DeleteFunc(slices.Clone(list.Rows), func(s page.Scope) bool { return s.Index == row.Index || len(linksIn(s)) == 0 })
}

// listsOtherDate reports whether the page of some other row marks that row's date as the wrong kind.
func (f itemFinder) listsOtherDate(ctx context.Context, list rows.List, row page.Scope, v Value) (bool, error) {
	others := spread(otherLinkedRows(list, row), comparedPosts)
	found, err := field.Learn(ctx, field.Task{Name: v.Field, Examples: []field.Example{{Scope: row, Value: v.Value}}, Others: others})
	if len(found) == 0 {
		return false, err
	}
	for i, date := range found[0].Others {
		pages, err := f.sample.get(ctx, row.Page, linksIn(others[i])[0])
		if err != nil {
			return false, err
		}
		if len(pages) == 0 {
			continue
		}
		fit, err := dateFitOn(ctx, pages[0].Whole(), Value{Field: v.Field, Value: date})
		if err != nil || fit == field.OtherDate {
			return true, err
		}
	}
	return false, nil
}

// dateFitOn returns the fit of the best rule for a value in a scope.
func dateFitOn(ctx context.Context, s page.Scope, v Value) (field.DateFit, error) {
	found, err := field.Learn(ctx, field.Task{Name: v.Field, Examples: []field.Example{{Scope: s, Value: v.Value}}})
	if len(found) == 0 {
		return field.UnmarkedDate, err
	}
	return found[0].DateFit, nil
}

// dateDoubt returns the reason to check a rule for a date, or nil.
func dateDoubt(task field.Task, best field.Candidate) *Doubt {
	isDate := func(e field.Example) bool { return field.MayBeDate(e.Value) }
	switch {
	case best.DateFit == field.OtherDate && field.NamesDateKind(task.Name):
		return &Doubt{Reason: "it reads another kind of date than its name says; add an example whose dates of publication and of update differ"}
	case best.DateFit == field.UnmarkedDate && field.IsForUpdate(task.Name) && slices.ContainsFunc(task.Examples, isDate):
		return &Doubt{Reason: "the page does not mark its date as an update; check it on an item that was edited"}
	case best.IsUTCDay:
		return &Doubt{Reason: "it takes the day from a time in UTC, so it may be one day off in the site's time zone; to keep the time, give it in the example"}
	}
	return nil
}

package field

import (
	"context"
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
)

// Many themes show a date of update only for a post that was edited. If no example was, the
// best rule for a field such as "updated" reads the date of publication. The rule for the
// update must then be learned from one of the other posts.

// WithUpdate returns a candidate that tries the date of update, and then that of publication. It does
// so if the task's field is for the update, c does not read that as the site shows it, and one of the
// other scopes shows it. Otherwise it returns c.
func WithUpdate(ctx context.Context, t Task, c Candidate) (_ Candidate, found bool, err error) {
	isNoDate := func(e Example) bool { return !MayBeDate(e.Value) }
	if !IsForUpdate(t.Name) || c.DateFit == WantedDate && !c.IsUTCDay || slices.ContainsFunc(t.Examples, isNoDate) {
		return c, false, nil
	}
	published := c
	if c.DateFit == WantedDate {
		renamed := t
		renamed.Name = "published"
		candidates, err := Learn(ctx, renamed)
		if len(candidates) == 0 || candidates[0].CountRight() < len(t.Examples) {
			return c, false, err
		}
		published = candidates[0]
	}
	const maxTries = 12
	dates := laterDates(t, published)
	for _, date := range dates[:min(len(dates), maxTries)] {
		update, found, err := learnUpdate(ctx, t, date)
		if err != nil {
			return c, false, err
		}
		if found && (!update.IsUTCDay || !c.IsUTCDay) {
			return update.before(published), true, nil
		}
	}
	return c, false, nil
}

// before returns a candidate with the alternatives of c and then those of fallback.
func (c Candidate) before(fallback Candidate) Candidate {
	both := fallback
	both.Field = slices.Concat(c.Field, fallback.Field)
	both.DateFit, both.IsUTCDay = c.DateFit, c.IsUTCDay
	both.Others = slices.Clone(fallback.Others)
	for i, value := range c.Others {
		if !IsEmpty(value) {
			both.Others[i] = value
		}
	}
	return both
}

// A laterDate may be the date on which an item was edited.
type laterDate struct {
	Example
	// isBeside says that it is next to the item's date of publication.
	isBeside bool
}

// learnUpdate learns the rule for a date that the examples' scopes have no counterpart of.
// The page must mark it as an update, or show it next to the date of publication.
func learnUpdate(ctx context.Context, t Task, date laterDate) (_ Candidate, found bool, err error) {
	unedited := t.Examples
	t.Examples = []Example{date.Example}
	for _, e := range unedited {
		t.Examples = append(t.Examples, Example{Scope: e.Scope})
	}
	candidates, err := Learn(ctx, t)
	if len(candidates) == 0 {
		return Candidate{}, false, err
	}
	best := candidates[0]
	isUpdate := best.DateFit == WantedDate || best.DateFit == UnmarkedDate && date.isBeside
	isForOnePost := year().MatchString(best.Field.String()) // its label is the date of publication
	return best, isUpdate && !isForOnePost && best.CountRight() == len(t.Examples), nil
}

// laterDates returns the dates in the other scopes that follow those which a candidate reads
// there. They are written like the examples. Those next to the candidate's date come first.
func laterDates(t Task, c Candidate) []laterDate {
	var beside, elsewhere []laterDate
	form := formOf(Display(t.Examples[0].Value))
	for i, s := range t.Others {
		published := Display(c.Others[i])
		seen := map[string]bool{published: true}
		for _, date := range datesIn(s, form) {
			isOfSite := func(e Example) bool { return len(Nodes(e.Scope, date.text)) > 0 }
			switch {
			case seen[date.text], isEarlier(s.Page, date.text, published), slices.ContainsFunc(t.Examples, isOfSite):
			case isEarlier(s.Page, published, date.text) && isBeside(s, date.node, published):
				beside = append(beside, laterDate{Example{s, date.text}, true})
			case isAboutItem(s, date.node):
				elsewhere = append(elsewhere, laterDate{Example{s, date.text}, false})
			default:
				continue // the same date may be in a better place
			}
			seen[date.text] = true
		}
	}
	return append(beside, elsewhere...)
}

// isBeside reports whether a node is a short text, in a small element that has a value too.
// Both may be in a sidebar, but not only one.
func isBeside(s page.Scope, n *html.Node, value string) bool {
	const maxOwn, maxBoth = 32, 100
	isClose := func(other *html.Node) bool {
		return len(s.Page.Squeezed(page.CommonAncestor(n, other))) <= maxBoth && isAboutItem(s, n) == isAboutItem(s, other)
	}
	return len(s.Page.Squeezed(n)) <= maxOwn && slices.ContainsFunc(Nodes(s, value), isClose)
}

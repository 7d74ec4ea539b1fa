package repair

import (
	"regexp"
	"slices"
)

var hiddenPlace = regexp.MustCompile(`^(head\b|title$|meta\b|script\b|link\b)|//(title|meta|script)\b`)

// isHidden reports whether a way reads what a reader of the page does not see.
func isHidden(w way) bool {
	attr := w.Get("attr").Text()
	isShownAttr := attr == "" || attr == "href" && !w.Has("regex") || attr == "datetime"
	if !isShownAttr || w.Has("page") || hiddenPlace.MatchString(w.Get("css").Text()+w.Get("xpath").Text()) {
		return true
	}
	// The "in" of a selector only says where on the page it looks.
	selects := w.Has("css", "xpath", "label")
	return slices.ContainsFunc(w.Get("in").Ways(), func(in way) bool {
		isWholePage := in.Get("page").Text() == "body"
		return w.Has("json") || in.Has("json") || isHidden(in) && (!isWholePage || !selects)
	})
}

// readsHidden reports whether the old rule looks in a hidden place first.
func (t *target) readsHidden() bool { return isHidden(t.ways[0]) }

// turnsHidden reports whether a new rule reads a hidden place, where the old one read what the page shows.
func (t *target) turnsHidden(all ways) bool {
	isNewAndHidden := func(w way) bool {
		return isHidden(w) && !slices.ContainsFunc(t.ways, func(old way) bool { return old.String() == w.String() })
	}
	return !t.readsHidden() && (isHidden(all[0]) || slices.ContainsFunc(all, isNewAndHidden))
}

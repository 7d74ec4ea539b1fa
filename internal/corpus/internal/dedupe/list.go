package dedupe

import (
	"bytes"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/similar"
)

// listVerdict applies the second rule. A verdict stays until the list itself changes, since
// a later edit of a post does not make an old excerpt worth keeping.
func (x *Index) listVerdict(r *record) verdict {
	if r.Kind == List {
		return r.verdict
	}
	if !r.ListLike {
		return verdict{}
	}
	list := x.text(r).List()
	if list == nil {
		return verdict{} // the transaction has failed
	}
	textAt := func(url string) *similar.Text {
		page := x.onlyItemAt(url, r.Type)
		switch {
		case page == nil:
			return nil
		case page.id == r.id || x.lists(page, r): // or both could be dropped
			return &similar.Text{}
		}
		return x.text(page)
	}
	first, repeats := list.Repeats(similar.Pages{At: textAt, WithOpening: x.textWithOpening})
	source := x.onlyItemAt(first, r.Type)
	if !repeats || source == nil {
		return verdict{}
	}
	return verdict{Kind: List, Of: source.id[:]}
}

// lists reports whether one item looks like a list that has the other among its entries.
func (x *Index) lists(list, r *record) bool {
	return list.ListLike && slices.ContainsFunc(x.text(list).List().URLs(), func(url string) bool { return location(url) == location(r.URL) })
}

// textWithOpening returns the text of the best-ranked item with an opening, or nil.
func (x *Index) textWithOpening(opening []byte) *similar.Text {
	records := loadRecords(x.tx, x.tx.Set(openingKey(opening)).All())
	if len(records) == 0 {
		return nil
	}
	return x.text(slices.MinFunc(records, compareRank))
}

func (x *Index) moveOpening(old, r *record) {
	if bytes.Equal(old.Opening, r.Opening) {
		return
	}
	if old.Opening != nil {
		x.tx.Set(openingKey(old.Opening)).Remove(r.id)
	}
	if items := x.tx.Set(openingKey(r.Opening)); r.Opening != nil && items.Len() < maxBucket {
		items.Add(r.id)
	}
}

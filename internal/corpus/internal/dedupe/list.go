package dedupe

import (
	"bytes"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/similar"
	"github.com/trawl/trawl/internal/frontier"
)

// listVerdict applies the second rule. For a list with links, a verdict stays until the list itself
// changes, since a later edit of a post does not make an old excerpt worth keeping.
func (x *Index) listVerdict(r *record) verdict {
	if !r.ListLike {
		return x.unlinkedListVerdict(r)
	}
	if r.Kind == List {
		return r.verdict
	}
	if v := x.linkedListVerdict(r); v.Kind != "" {
		return v
	}
	return x.unlinkedListVerdict(r)
}

func (x *Index) linkedListVerdict(r *record) verdict {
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

// addOpening gives an unchanged item its opening, if an earlier version of trawl stored none.
func (x *Index) addOpening(r *record, item frontier.Item) {
	if r.Opening != nil || !r.isOriginal() {
		return
	}
	text := similar.Read(item)
	opening := text.Opening()
	if opening == nil || text.List() != nil {
		return
	}
	r.Opening, r.ListLike = opening, false
	r.save(x.tx)
	x.moveOpening(&record{}, r)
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

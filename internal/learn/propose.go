package learn

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/propose"
	"github.com/trawl/trawl/internal/learn/rows"
)

// propose makes the example that the user did not give, from the start page or the first of the URLs.
func (l *learner) propose(ctx context.Context) error {
	l.proposed = true
	p := l.start
	if p == nil {
		p = l.sample.pages[l.URLs[0]]
	}
	list, isList := rows.Main(p)
	if _, paginated := nextPage(p); isList && (paginated && len(list.Rows) >= minEvidence || !propose.IsItem(p, list)) {
		if row, values := propose.Row(list); len(values) > 0 {
			l.list = &level{each: list.Each}
			l.addProposed(l.list, row, values)
			return l.proposeDetail(ctx, row)
		}
	}
	values := propose.Page(p)
	if len(values) == 0 {
		return invalidf("found no rows, labels or structured data on %s; give an example, or add --render if scripts draw the page", p.URL)
	}
	l.detail = &level{}
	l.addProposed(l.detail, p.Whole(), values)
	return nil
}

// proposeDetail adds the fields of the page behind a row, if that describes an item.
func (l *learner) proposeDetail(ctx context.Context, row page.Scope) error {
	urls := linksIn(row)
	pages, err := l.sample.get(ctx, row.Page, urls[:min(len(urls), 1)]...)
	if err != nil || len(pages) == 0 || !propose.IsItem(pages[0], rows.List{}) {
		return err
	}
	known := l.list.examples[0].values
	values := slices.DeleteFunc(propose.Page(pages[0]), func(v propose.Value) bool {
		return slices.ContainsFunc(known, func(k Value) bool { return k.Field == v.Field || Describe(k.Value) == Describe(v.Value) })
	})
	if len(values) > 0 {
		l.detail = &level{}
		l.addProposed(l.detail, pages[0].Whole(), values)
	}
	return nil
}

func (l *learner) addProposed(lv *level, s page.Scope, proposed []propose.Value) {
	values := make([]Value, len(proposed))
	for i, v := range proposed {
		values[i] = Value(v)
	}
	lv.addExample(s, values)
	l.Examples = append(l.Examples, Example{s.Page.URL, values})
}

package learn

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/propose"
	"github.com/trawl/trawl/internal/learn/rows"
)

// propose makes the example that the user did not give, from the start page or the first of the URLs.
func (f itemFinder) propose(ctx context.Context) error {
	f.proposed = true
	p := f.start
	if p == nil {
		p = f.sample.pages[f.URLs[0]]
	}
	next, paginated := nextPage(p)
	list, isList := rows.Main(p, next)
	if isList && (paginated && len(list.Rows) >= minEvidence || !propose.IsItem(p, list)) {
		if row, values := propose.Row(list); len(values) > 0 {
			f.list = &level{each: list.Each}
			f.addProposed(f.list, row, values)
			return f.proposeDetail(ctx, row)
		}
	}
	values := propose.Page(p)
	if len(values) == 0 {
		return invalidf("found no rows, labels or structured data on %s; give an example, or add --render if scripts draw the page", p.URL)
	}
	f.detail = &level{}
	f.addProposed(f.detail, p.Whole(), values)
	return nil
}

// proposeDetail adds the fields of the page behind a row, if that describes an item.
func (f itemFinder) proposeDetail(ctx context.Context, row page.Scope) error {
	urls := linksIn(row)
	pages, err := f.sample.get(ctx, row.Page, urls[:min(len(urls), 1)]...)
	if err != nil || len(pages) == 0 || !propose.IsItem(pages[0], rows.List{}) {
		return err
	}
	ofSite := propose.Facts(row.Page) // such as the total of the shopping cart
	values := slices.DeleteFunc(propose.Page(pages[0]), func(v propose.Value) bool {
		isSame := func(fact propose.Value) bool { return fact.Field == v.Field && field.Equal(fact.Value, v.Value) }
		repeats := func(k Value) bool { return k.Field == v.Field || Describe(k.Value) == Describe(v.Value) }
		return slices.ContainsFunc(ofSite, isSame) || slices.ContainsFunc(f.list.examples[0].values, repeats)
	})
	if len(values) > 0 {
		f.detail = &level{}
		f.addProposed(f.detail, pages[0].Whole(), values)
	}
	return nil
}

// isFixedText reports whether a proposed field has one text in all sampled items, as a label or
// a notice has. A value in JSON or structured data, such as a currency, is a fact even then.
func isFixedText(task field.Task, c field.Candidate) bool {
	const minItems = 3
	s := task.Examples[0].Scope
	if s.Node == nil || !s.IsRow() && slices.Contains(propose.Declared(s.Page), task.Name) {
		return false
	}
	values := slices.DeleteFunc(slices.Concat(c.Examples, c.Others), field.IsEmpty)
	return len(values) >= minItems && !slices.ContainsFunc(values, func(v any) bool { return !field.Equal(values[0], v) })
}

// dropUnusedDetail removes the pages behind the rows if none of their proposed fields is left.
func (l *fieldLearner) dropUnusedDetail() {
	if l.list != nil && !slices.ContainsFunc(l.fields, func(f *learnedField) bool { return f.level == l.detail }) {
		l.detail, l.list.links = nil, nil
	}
}

func (f itemFinder) addProposed(lv *level, s page.Scope, proposed []propose.Value) {
	values := make([]Value, len(proposed))
	for i, v := range proposed {
		values[i] = Value{Field: v.Field, Value: v.Value}
	}
	lv.addExample(s, values)
	f.Examples = append(f.Examples, Example{s.Page.URL, values})
}

package learn

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
)

// A learner holds the state of one request.
type learner struct {
	Request
	sample *sample
	result Result

	// proposed says that the examples are not the user's.
	proposed bool

	start *page.Page   // nil if there is none
	named []*page.Page // of the request's URLs

	// The spider's parsers are the indexes, the list and the detail, in that order. The
	// list or the detail may be missing.
	indexes      []*level
	list, detail *level
	fields       []*learnedField
}

// A level is one kind of page, which becomes one parser.
type level struct {
	pages []*page.Page
	// each is set for a list whose rows have fields.
	each     rule.Rule
	examples []example
	// links lead to the next level. On a list, the rule is read inside a row.
	links []rule.Rule
	next  rule.Rule // zero if there is no pagination
}

// An example is the values that the user wants from one scope.
type example struct {
	scope  page.Scope
	values []Value
}

func (lv *level) add(pages ...*page.Page) {
	for _, p := range pages {
		if !slices.Contains(lv.pages, p) {
			lv.pages = append(lv.pages, p)
		}
	}
}

func (lv *level) addExample(s page.Scope, values []Value) {
	lv.add(s.Page)
	lv.examples = append(lv.examples, example{s, values})
}

// scopes returns the rows of the level's pages, or else the pages.
func (lv *level) scopes() (all []page.Scope) {
	for _, p := range lv.pages {
		rows, _ := p.Rows(lv.each) // it has matched before, so it is valid
		all = append(all, rows...)
	}
	return all
}

func (l *learner) levels() []*level {
	return slices.DeleteFunc(append(slices.Clone(l.indexes), l.list, l.detail), func(lv *level) bool { return lv == nil })
}

// firstItemLevel returns the first level that has fields.
func (l *learner) firstItemLevel() *level {
	if l.list != nil {
		return l.list
	}
	return l.detail
}

// load fetches the pages that the user named.
func (l *learner) load(ctx context.Context) (err error) {
	var required []string
	if l.Start != "" {
		required = append(required, l.Start)
	}
	for _, e := range l.Examples {
		if e.URL != "" {
			required = append(required, e.URL)
		}
	}
	if len(required) == 0 {
		required = l.URLs[:1]
	}
	if err := l.sample.require(ctx, required); err != nil {
		return err
	}
	l.start = l.sample.pages[l.Start]
	room := l.sample.left()
	if l.start != nil {
		room /= 2 // the rest is for the way from the start page
	}
	others := slices.DeleteFunc(slices.Clone(l.URLs), func(url string) bool { return l.sample.pages[url] != nil })
	l.named, err = l.sample.getItems(ctx, nil, spread(others, room)...)
	return err
}

func valuesOf(values []Value) (all []any) {
	for _, v := range values {
		all = append(all, v.Value)
	}
	return all
}

package learn

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/rule"
)

// A plan is the kinds of page that a request's spider will read, with a sample of each.
type plan struct {
	Request
	sample *sample

	// proposed says that the examples are not the user's.
	proposed bool

	start *page.Page   // nil if there is none
	named []*page.Page // of the request's URLs

	// The spider's parsers are the indexes, the list and the detail, in that order. The
	// list or the detail may be missing.
	indexes      []*level
	list, detail *level
	// longerList is the URL of a page that has the items of the list and more, or "".
	longerList string
	warnings   []string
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
	newer rule.Rule // zero unless the start page links to a page of newer posts
}

func (lv *level) isPaginated() bool { return !lv.next.IsZero() || !lv.newer.IsZero() }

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

func (pl *plan) levels() []*level {
	return slices.DeleteFunc(append(slices.Clone(pl.indexes), pl.list, pl.detail), func(lv *level) bool { return lv == nil })
}

// firstItemLevel returns the first level that has fields.
func (pl *plan) firstItemLevel() *level {
	if pl.list != nil {
		return pl.list
	}
	return pl.detail
}

// load fetches the pages that the user named.
func (pl *plan) load(ctx context.Context) (err error) {
	var required []string
	if pl.Start != "" {
		required = append(required, pl.Start)
	}
	for _, e := range pl.Examples {
		if e.URL != "" {
			required = append(required, e.URL)
		}
	}
	if len(required) == 0 {
		required = pl.URLs[:1]
	}
	if err := pl.sample.require(ctx, required); err != nil {
		return err
	}
	pl.start = pl.sample.pages[pl.Start]
	room := pl.sample.left()
	if pl.start != nil {
		room /= 2 // the rest is for the way from the start page
	}
	others := slices.DeleteFunc(slices.Clone(pl.URLs), func(url string) bool { return pl.sample.pages[url] != nil })
	pl.named, err = pl.sample.getItems(ctx, nil, spread(others, room)...)
	return err
}

func valuesOf(values []Value) (all []any) {
	for _, v := range values {
		all = append(all, v.Value)
	}
	return all
}

// groupsOn returns up to n groups of links that stay in scope, the heaviest first.
func (pl *plan) groupsOn(p *page.Page, n int) []rows.Group {
	next, _ := nextPage(p)
	groups := slices.DeleteFunc(rows.Groups(p), func(g rows.Group) bool {
		leaves := pl.Settings.Scope.Mode == "" && !slices.ContainsFunc(spread(g.URLs, 3), func(u string) bool { return sameSite(u, p.URL) })
		return leaves || slices.Contains(g.URLs, next)
	})
	return groups[:min(len(groups), n)]
}

func (pl *plan) noRoute(target *level) error {
	example := target.pages[0].URL
	hint := "start at a page that links to it or to its list, or leave out the start URL and crawl with --urls"
	switch {
	case !sameSite(example, pl.start.URL) && pl.Settings.Scope.Mode == "":
		hint = "it is on another host, so give --scope domain or --scope any"
	case pl.sample.left() == 0:
		hint = "raise --max-pages, or " + hint
	}
	return invalidf("found no links that lead from %s to pages like %s; %s", pl.start.URL, example, hint)
}

// rowLink learns the rule for the link in a row: the one to the detail level if there is
// one, and otherwise the row's main link.
func (pl *plan) rowLink(ctx context.Context) (_ rule.Rule, ok bool, err error) {
	scopes := pl.list.scopes()
	row := pl.list.examples[0].scope
	urls := linksIn(row)
	if pl.detail != nil {
		isDetail := func(url string) bool { return slices.Contains(pl.detail.pages, pl.sample.pages[url]) }
		if i := slices.IndexFunc(urls, isDetail); i >= 0 {
			urls = urls[i:]
		} else {
			urls = slices.DeleteFunc(urls, func(url string) bool { return !rows.SameForm(url, pl.detail.pages[0].URL) })
		}
	}
	if len(urls) == 0 {
		return rule.Rule{}, false, nil
	}
	var want any = urls[0]
	for _, link := range row.Page.Anchors() {
		if link.URL == urls[0] && row.Contains(link.Node) {
			want = field.Link(row.Page, link.Node)
			break
		}
	}
	found, err := field.Learn(ctx, field.Task{Name: "link", Examples: []field.Example{{Scope: row, Value: want}}, Others: spread(scopes, maxRows)})
	for _, c := range found {
		if c.Field[0].As == "url" {
			return c.Field[0], true, nil
		}
	}
	return rule.Rule{}, false, err
}

// has reports whether one of the level's examples has a value for a field.
func (lv *level) has(name string) bool {
	return lv != nil && slices.ContainsFunc(lv.examples, func(e example) bool {
		return slices.ContainsFunc(e.values, func(v Value) bool { return v.Field == name && !field.IsEmpty(v.Value) })
	})
}

package repair

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/learn/spiderfile"
	"github.com/trawl/trawl/internal/web/dom"
)

// A locator finds the last run's values of a target on the pages as they are now.
type locator struct {
	*target
	located map[int][]*html.Node // by row; see locate
	present map[int]bool
	// everywhere has what the field's reading gives at each node of a page.
	everywhere map[*sampled][]nodeValues
}

func newLocator(t *target) *locator {
	return &locator{target: t, located: map[int][]*html.Node{}, present: map[int]bool{}, everywhere: map[*sampled][]nodeValues{}}
}

// isPresent reports whether the last run's value is still in a row.
func (l *locator) isPresent(ctx context.Context, i int) bool {
	present, known := l.present[i]
	if !known {
		present = len(l.locate(ctx, i)) > 0 || field.InData(l.rows[i].Scope, l.old[i])
		l.present[i] = present
	}
	return present
}

// isShown reports whether a reader sees the last run's value in a row. For a field that
// was read from a hidden place, any place counts.
func (l *locator) isShown(ctx context.Context, i int) bool {
	if !l.isPresent(ctx, i) || l.rows[i].Node == nil || l.readsHidden() {
		return l.isPresent(ctx, i)
	}
	p := l.rows[i].Page
	text, isText := l.old[i].(string)
	return slices.ContainsFunc(l.locate(ctx, i), func(n *html.Node) bool {
		isInHead := slices.ContainsFunc(slices.Collect(n.Ancestors()), func(outer *html.Node) bool { return outer.Data == "head" })
		isVerbatim := isText && len(l.ownReading().Without("regex")) == 0
		return !isInHead && p.Squeezed(n) != "" && (!isVerbatim || strings.Contains(p.Squeezed(n), page.Squeeze(text)))
	})
}

// locate returns the nodes of a row that have the last run's value: those in which the
// field's own reading finds it, and then those that show it in some other way.
func (l *locator) locate(ctx context.Context, i int) []*html.Node {
	nodes, known := l.located[i]
	if known || l.rows[i].Node == nil {
		return nodes
	}
	scope, old := l.rows[i].Scope, l.old[i]
	switch {
	case l.markup != "":
		nodes = l.locateMarkup(scope, old)
	case len(l.ownReading()) > 0:
		nodes = l.locateByReading(ctx, i)
	}
	if scope.IsRow() && slices.ContainsFunc(l.ways, leavesRow) {
		scope = scope.Page.Whole()
	}
	for _, n := range field.Nodes(scope, old) {
		if !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	if text, ok := old.(string); ok && len(nodes) == 0 && l.ways[0].Has("all") {
		nodes = field.Nodes(scope, separators.Split(text, 2)[0]) // an expression has joined the matches
	}
	if l.continues && len(nodes) == 0 {
		nodes = l.locateFirstPart(scope, old)
	}
	if !listPriceWords.MatchString(strings.Join(l.words(), " ")) {
		words := formerWords
		if !field.IsEmpty(l.now[i]) && l.isPlausible(l.now[i]) {
			words = listPriceWords
		}
		for _, n := range slices.Clone(nodes) {
			if isFormerValue(scope, n, old, words) {
				nodes = slices.DeleteFunc(nodes, func(outer *html.Node) bool { return page.Contains(outer, n) })
			}
		}
	}
	l.located[i] = nodes
	return nodes
}

var wayOut = regexp.MustCompile(`^(\./)?(\.\.|preceding|ancestor)`)

// leavesRow reports whether a way reads outside its row, as for the heading above it.
func leavesRow(w way) bool {
	return wayOut.MatchString(w.Get("xpath").Text()) || strings.Contains(w.Get("in").String(), "page:")
}

func (l *locator) locateMarkup(scope page.Scope, old any) (nodes []*html.Node) {
	if list, ok := old.([]any); ok {
		old = list[0]
	}
	want := l.letters(old)
	for _, part := range scope.Parts() {
		for _, n := range append(slices.Collect(part.Descendants()), part) {
			text := scope.Page.Squeezed(n)
			if n.Type == html.ElementNode && len(text) >= len(want)*9/10 && len(text) <= 3*len(want)+100 {
				if got := lettersOf(text); got == want || similarity(got, want) >= 0.95 {
					nodes = append(nodes, n)
				}
			}
		}
	}
	return nodes
}

// locateByReading applies the field's reading to every element and text of a page.
func (l *locator) locateByReading(ctx context.Context, i int) (nodes []*html.Node) {
	row, old := l.rows[i], l.old[i]
	readings, wanted := []ways{{l.ownReading()}}, []any{old}
	if list, ok := old.([]any); ok {
		readings, wanted = append(readings, ways{l.ownReading().Without("all")}), append(wanted, list[0])
	}
	if l.everywhere[row.page] == nil {
		l.everywhere[row.page] = l.readEverywhere(ctx, row.page, readings)
	}
	for _, found := range l.everywhere[row.page] {
		for j, value := range found.values[:min(len(wanted), len(found.values))] {
			if field.Equal(wanted[j], value) && row.Contains(found.node) && !slices.Contains(nodes, found.node) {
				nodes = append(nodes, found.node)
			}
		}
	}
	// A regex finds its text in the elements around it too. The smallest ones are meant.
	slices.SortStableFunc(nodes, func(a, b *html.Node) int { return len(row.Page.Squeezed(a)) - len(row.Page.Squeezed(b)) })
	return nodes
}

// nodeValues are the values that some readings give at a node.
type nodeValues struct {
	node   *html.Node
	values []any
}

// readEverywhere leaves out the elements with so much text that reading them all would
// take quadratic time.
func (l *locator) readEverywhere(ctx context.Context, p *sampled, readings []ways) (all []nodeValues) {
	for _, xpath := range []string{"//*[not(*) or count(descendant::*) < 60]", "//text()[normalize-space()][../*]"} {
		reader, err := l.probe.reader(spiderfile.WayOf(rule.Rule{XPath: xpath}), nil, readings)
		if err != nil {
			return nil
		}
		matches, _ := dom.XPath(xpath) // the reader has compiled it
		nodes, values := p.Select(matches, p.Root), reader.read(ctx, p)
		for i := range min(len(nodes), len(values)) {
			all = append(all, nodeValues{nodes[i].Unwrap(), values[i]})
		}
	}
	return all
}

var (
	formerWords = regexp.MustCompile(`(?i)\b(was|old|prev|previous|previously|former|formerly|before|strike|strikethrough|del)\b|昨[日收]|前[日回]|line-through`)
	// A list price is a former price only if there is another.
	listPriceWords = regexp.MustCompile(formerWords.String() + `|\b(orig|original|regular|compare|msrp|rrp|list ?price)\b|原价|原價|市场价|定価|通常価格`)
)

// isFormerValue reports whether a page shows a number as what it used to be. After a price
// cut, the last run's price is still there, but it is no longer the price.
func isFormerValue(scope page.Scope, n *html.Node, value any, words *regexp.Regexp) bool {
	const maxNumberSize, levels = 24, 3
	if text := field.Display(value); len(text) > maxNumberSize || !digitRuns.MatchString(text) {
		return false
	}
	size := len(scope.Page.Squeezed(n))
	for _, label := range selector.LabelsOf(scope, n, 1) {
		if name := label.Name(); len(name) <= maxNumberSize && words.MatchString(name) && !digitRuns.MatchString(name) {
			return true
		}
	}
	for range levels {
		if n == nil || len(scope.Page.Squeezed(n)) > size+maxNumberSize/2 {
			break
		}
		names := strings.Join(selector.Words(page.Attr(n, "class")), " ") + " " + page.Attr(n, "style")
		if n.Type == html.TextNode {
			names = digitRuns.Split(n.Data, 2)[0]
		}
		if n.Type == html.ElementNode && (n.Data == "del" || n.Data == "s" || n.Data == "strike") || words.MatchString(names) {
			return true
		}
		n = n.Parent
	}
	return false
}

// standsAlone reports whether a value is in one place of a page's content, and is the whole text there.
func (l *locator) standsAlone(i int) bool {
	p, nodes := l.rows[i].Page, field.Nodes(l.rows[i].Scope, l.old[i])
	return len(nodes) == 1 && selector.RegionCost(p, nodes[0]) == 0 && p.Squeezed(nodes[0]) == page.Squeeze(field.Display(l.old[i]))
}

package learn

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
)

// minEvidence is how many items must agree before a field is taken to be unique, or always filled.
const minEvidence = 5

// chooseKey picks the fields that identify an item. Two items with one key would lose one
// of them, so a name is used only if all items were seen, and otherwise a URL is added.
func (d *draft) chooseKey(ctx context.Context, t *trial) error {
	for i, f := range d.fields {
		if isIdentifier(f) && len(t.items) >= minEvidence && t.identifies(i) {
			d.key = []string{f.name}
			return nil
		}
	}
	if d.detail != nil {
		d.addKeyField(d.detail, rule.Rule{Page: "url"})
		return nil
	}
	sawAll := len(d.indexes) == 0 && !d.list.isPaginated() && d.longerList == "" && d.Start != "" && len(t.items) > 2
	name := slices.IndexFunc(d.fields, isText)
	if sawAll && name >= 0 && t.identifies(name) {
		d.key = []string{d.fields[name].name}
		return nil
	}
	return d.keyByRowLink(ctx)
}

// keyByRowLink makes the rows' links the key, if each row has its own.
func (d *draft) keyByRowLink(ctx context.Context) error {
	link, ok, err := d.rowLink(ctx)
	if !ok {
		return err
	}
	linked := *d
	linked.fields = append(slices.Clip(d.fields), &learnedField{name: d.unusedName(), level: d.list, rule: rule.Field{link}})
	t, err := linked.run(ctx)
	if err != nil || !t.identifies(len(d.fields)) {
		return err
	}
	for i, f := range d.fields {
		if !slices.ContainsFunc(t.items, func(item Item) bool { return !field.Equal(item.Values[i], item.Values[len(d.fields)]) }) {
			d.key = []string{f.name}
			return nil
		}
	}
	d.addKeyField(d.list, link)
	return nil
}

// addKeyField adds a field for a URL, unless the spider has that rule already, and makes it the key.
func (d *draft) addKeyField(lv *level, r rule.Rule) {
	if i := slices.IndexFunc(d.fields, func(f *learnedField) bool { return f.level == lv && slices.Equal(f.rule, rule.Field{r}) }); i >= 0 {
		d.key = []string{d.fields[i].name}
		return
	}
	d.key = []string{d.unusedName()}
	d.fields = append(slices.Clip(d.fields), &learnedField{name: d.key[0], level: lv, rule: rule.Field{r}})
}

// unusedName returns a name for a URL's field.
func (d *draft) unusedName() string {
	name := "link"
	for slices.Contains(d.fieldNames(), name) {
		name = "item_" + name
	}
	return name
}

func isIdentifier(f *learnedField) bool {
	return slices.Contains([]string{"id", "sku", "uuid", "slug", "permalink", "编号"}, strings.Join(selector.Words(f.name), ""))
}

func isText(f *learnedField) bool { return f.rule[0].As == "" && !f.rule[0].All }

// identifies reports whether every item has a value for a field, and no different items share one.
func (t *trial) identifies(column int) bool {
	rows := t.rowsWithLinks(column)
	seen := map[string]int{}
	for i, item := range t.items {
		value := item.Values[column]
		first, repeated := seen[field.Display(value)]
		if field.IsEmpty(value) || repeated && !t.isRepeat(first, i, rows) {
			return false
		}
		seen[field.Display(value)] = i
	}
	return true
}

// rowsWithLinks returns the row of each item, if the items are rows and a column has
// their links. Otherwise it returns nil.
func (t *trial) rowsWithLinks(column int) []page.Scope {
	if t.draft.detail != nil || t.draft.fields[column].rule[0].As != "url" {
		return nil
	}
	rows := t.draft.list.scopes()
	if len(rows) != len(t.items) {
		return nil
	}
	return rows
}

// isRepeat reports whether two of the items are one that is shown twice: on two pages, or in a
// page's list and in its box of featured items. On one page, only rowsWithLinks can tell.
func (t *trial) isRepeat(i, j int, rows []page.Scope) bool {
	a, b := t.items[i], t.items[j]
	if a.URL != b.URL {
		return isSameItem(a, b)
	}
	if rows == nil || rows[i].Node == nil {
		return false
	}
	return field.Equal(a.Values, b.Values) && inDifferentBoxes(rows[i].Node, rows[j].Node)
}

// inDifferentBoxes reports whether two rows are in parts of a page with different classes. The groups
// of one list, such as its days, have the same.
func inDifferentBoxes(a, b *html.Node) bool {
	parent := page.CommonAncestor(a, b)
	if parent == a || parent == b {
		return false
	}
	x, y := page.ChildToward(parent, a), page.ChildToward(parent, b)
	return x != a && y != b && !slices.Equal(selector.Classes(x), selector.Classes(y))
}

// isSameItem reports whether two items are equal but for a count, which may change between two requests.
func isSameItem(a, b Item) bool {
	var texts int
	for i, value := range a.Values {
		_, isNumber := value.(json.Number)
		switch {
		case !isNumber && !field.Equal(value, b.Values[i]):
			return false
		case !isNumber && !field.IsEmpty(value):
			texts++
		}
	}
	const minTexts = 3 // with fewer, they may be variants with other prices
	return texts >= minTexts || field.Equal(a.Values, b.Values)
}

// expectFilled asks for the fields that every sampled item has. Without a start URL,
// nothing is known of the pages that will be crawled.
func (d *draft) expectFilled(t *trial) {
	if d.Start == "" || len(t.items) < minEvidence {
		return
	}
	for i, f := range t.draft.fields {
		if t.countFilled(i) == len(t.items) && !slices.Contains(d.key, f.name) && !strings.Contains(f.name, ".") {
			d.filled = append(d.filled, f.name)
		}
	}
}

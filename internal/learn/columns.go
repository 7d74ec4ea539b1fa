package learn

import (
	"context"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/propose"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/web/dom"
)

// withColumnNames returns the trial of a draft that reads a table's cells by their headers, if that
// gives the same items. A rule that counts cells reads the wrong one after the site adds a column.
func (t *trial) withColumnNames(ctx context.Context) *trial {
	d := t.draft
	if d.list == nil || d.detail != nil {
		return t
	}
	row := d.list.examples[0].scope
	if row.Node == nil || row.Node.DataAtom != atom.Tr {
		return t
	}
	d.table = tableOf(row)
	d.fields = slices.Clone(d.fields)
	var named bool
	for i, f := range d.fields {
		changed := *f
		changed.rule = slices.Clone(f.rule)
		for j, r := range f.rule {
			changed.rule[j] = byHeader(r, row.Node)
			named = named || changed.rule[j] != r
		}
		d.fields[i] = &changed
	}
	if !named || d.table.IsZero() {
		return t
	}
	other, err := d.run(ctx)
	if err != nil || len(other.warnings) > len(t.warnings) || !reflect.DeepEqual(other.items, t.items) {
		return t
	}
	return other
}

var cellPosition = regexp.MustCompile(`^(?:> )?td:nth-of-type\((\d+)\)(?: (?:> )?([\w.#].*))?$`)

// byHeader replaces the position of a cell in a rule with the header of its column.
func byHeader(r rule.Rule, row *html.Node) rule.Rule {
	m := cellPosition.FindStringSubmatch(r.CSS)
	if m == nil || r.In != nil {
		return r
	}
	position, _ := strconv.Atoi(m[1]) // it is digits
	var header string
	for cell := range row.ChildNodes() {
		if cell.DataAtom != atom.Td {
			continue
		}
		if position--; position == 0 {
			header = propose.HeaderOf(cell)
		}
	}
	switch {
	case header == "":
	case m[2] == "":
		r.CSS, r.Label = "", header
	default:
		r.CSS, r.In = m[2], &rule.Rule{Label: header}
	}
	return r
}

// tableOf returns the rule for the rows of the table that a row is in, or zero.
func tableOf(row page.Scope) rule.Rule {
	for table := range row.Node.Ancestors() {
		if table.DataAtom != atom.Table {
			continue
		}
		for _, path := range selector.Paths(table, row.Page.Root, selector.Hints{}) {
			if s, err := dom.CSS(path.CSS); err == nil && len(row.Page.Select(s, row.Page.Root)) == 1 {
				return rule.Rule{CSS: path.CSS, As: "table"}
			}
		}
		break
	}
	return rule.Rule{}
}

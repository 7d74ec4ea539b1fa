package learn

import (
	"strings"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/lib/lazy"
)

// groupName matches the name of a field for what several items belong to.
var groupName = lazy.Regexp(`(?i)categor|album|section|group|collection|department|forum|board|分[类類]|栏目|カテゴリ`)

// isListName reports whether a value is for a field such as "category", and names its whole page:
// it is the page's subject, or the start of its title.
func isListName(p *page.Page, v Value) bool {
	text, isText := v.Value.(string)
	if !isText || text == "" || !groupName().MatchString(v.Field) {
		return false
	}
	return isSubject(p, text) || strings.HasPrefix(page.Squeeze(p.Title()), page.Squeeze(text))
}

// isUnderHeading reports whether one of an example's values heads a group of a list's rows, and
// the others that the page has are in one of those rows.
func isUnderHeading(list rows.List, values []Value) (found bool) {
	row, holds := list.RowOf(valuesOf(values))
	for i, v := range values {
		switch {
		case holds[i]:
		case headsRow(list, row, v):
			found = true
		case row.Page == nil || countOn(row.Page.Whole(), []Value{v}) > 0:
			return false
		}
	}
	return found
}

// headsRow reports whether a value is the heading of a row's group.
func headsRow(list rows.List, row page.Scope, v Value) bool {
	if row.Node == nil || field.IsEmpty(v.Value) {
		return false
	}
	task := field.Task{Examples: []field.Example{{Scope: row, Value: v.Value}}, Others: spread(list.Rows, maxRows)}
	if !isOutsideRows(task) {
		return false
	}
	heading, _ := groupHeading(task) // an error is reported when the field is learned
	return heading != nil
}

var headingReadings = []rule.Rule{{}, {As: "date"}, {As: "date", Locale: "en-US"}, {As: "date", Locale: "en-GB"}, {As: "int"}, {As: "float"}}

// groupHeading returns the rule for a value that heads some of a page's rows, as a day heads
// its events. It returns nil if all rows of a page would get one value.
func groupHeading(task field.Task) (rule.Field, error) {
	first := task.Examples[0]
	var fields []rule.Field
	for _, n := range field.Nodes(first.Scope.Page.Whole(), first.Value) {
		for _, xpath := range selector.HeadingPaths(first.Scope.Node, n) {
			for _, r := range headingReadings {
				r.XPath = xpath
				fields = append(fields, rule.Field{r})
			}
		}
	}
	if len(fields) == 0 {
		return nil, nil
	}
	var scopes []page.Scope
	for _, e := range task.Examples {
		scopes = append(scopes, e.Scope)
	}
	scopes = append(scopes, task.Others...)
	for _, f := range fields { // one at a time, since the first mostly fits
		values, err := page.Read(scopes, []rule.Field{f})
		if err != nil {
			return nil, err
		}
		fits, varies := true, false
		seen := map[*page.Page]any{}
		for j, s := range scopes {
			value := values[j][0]
			fits = fits && !field.IsEmpty(value) && (j >= len(task.Examples) || field.Equal(task.Examples[j].Value, value))
			if earlier, ok := seen[s.Page]; ok && !field.Equal(earlier, value) {
				varies = true
			}
			seen[s.Page] = value
		}
		if fits && varies {
			return f, nil
		}
	}
	return nil, nil
}

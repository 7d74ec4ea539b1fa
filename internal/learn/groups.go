package learn

import (
	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
)

// groupHeading returns the rule for a value that heads some of a page's rows, as a day heads
// its events. It returns nil if all rows of a page would get one value.
func groupHeading(task field.Task) (rule.Field, error) {
	first := task.Examples[0]
	var fields []rule.Field
	for _, n := range field.Nodes(first.Scope.Page.Whole(), first.Value) {
		if xpath := selector.HeadingPath(first.Scope.Node, n); xpath != "" {
			for _, as := range []string{"", "date", "int", "float"} {
				fields = append(fields, rule.Field{{XPath: xpath, As: as}})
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
	values, err := page.Read(scopes, fields)
	if err != nil {
		return nil, err
	}
	for i, f := range fields {
		fits, varies := true, false
		seen := map[*page.Page]any{}
		for j, s := range scopes {
			value := values[j][i]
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

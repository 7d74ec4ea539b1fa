package learn

import (
	"context"
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
)

// A learnedField is a field of the spider.
type learnedField struct {
	name  string
	level *level // where it is read
	rule  rule.Field
	doubt *Doubt
}

// A fieldLearner learns the fields of a plan.
type fieldLearner struct {
	*plan
	fields   []*learnedField
	failures []Failure
}

// learnFields learns each field on the level that has its examples.
func (l *fieldLearner) learnFields(ctx context.Context) error {
	var isItem func(string) bool
	if l.detail != nil {
		isItem = l.itemTest()
	}
	for _, name := range l.fieldNames() {
		lv := l.firstItemLevel()
		if l.detail.has(name) {
			lv = l.detail
		}
		task := lv.task(name)
		if lv == l.detail {
			task.IsItem = isItem
		}
		isShared := isOutsideRows(task)
		if isShared {
			heading, err := groupHeading(task)
			if err != nil {
				return fmt.Errorf("the field %s: %w", name, err)
			}
			if heading != nil {
				l.fields = append(l.fields, &learnedField{name: name, level: lv, rule: heading})
				continue
			}
			task = forWholePages(task)
		}
		found, err := field.Learn(ctx, task)
		if err != nil {
			return fmt.Errorf("the field %s: %w", name, err)
		}
		if len(found) == 0 || found[0].CountRight() < len(task.Examples) {
			l.fail(l.failureOf(task, found))
			continue
		}
		if l.proposed && (isRare(found[0]) || isFixedText(task, found[0])) {
			continue
		}
		both, hasUpdate, err := field.WithUpdate(ctx, task, found[0])
		if err != nil {
			return fmt.Errorf("the field %s: %w", name, err)
		}
		if hasUpdate {
			found = []field.Candidate{both}
		}
		if isShared {
			found[0].Field = inPage(found[0].Field)
		}
		l.fields = append(l.fields, &learnedField{name, lv, found[0].Field, doubtOf(task, found)})
	}
	if l.proposed {
		l.dropUnusedDetail()
	}
	return nil
}

// drop leaves out a field that has been learned.
func (l *fieldLearner) drop(failure Failure) {
	l.fail(failure)
	l.fields = slices.DeleteFunc(l.fields, func(f *learnedField) bool { return f.name == failure.Field })
}

// isOutsideRows reports whether a task's values are on their lists' pages but in no row, as a category's name is.
func isOutsideRows(task field.Task) bool {
	return len(task.Examples) > 0 && !slices.ContainsFunc(task.Examples, func(e field.Example) bool {
		s, value := e.Scope, []Value{{Value: e.Value}}
		if !s.IsRow() || s.Node == nil || countOn(s, value) > 0 {
			return true
		}
		nodes := field.Nodes(s.Page.Whole(), e.Value)
		scopes, _ := s.Page.Rows(s.Each) // it has matched before, so it is valid
		return len(nodes) == 0 || slices.ContainsFunc(scopes, func(row page.Scope) bool { return row.Contains(nodes[0]) })
	})
}

func forWholePages(task field.Task) field.Task {
	whole := field.Task{Name: task.Name, Related: task.Related}
	var seen []*page.Page
	for _, e := range task.Examples {
		whole.Examples = append(whole.Examples, field.Example{Scope: e.Scope.Page.Whole(), Value: e.Value})
		seen = append(seen, e.Scope.Page)
	}
	for _, s := range task.Others {
		if !slices.Contains(seen, s.Page) {
			whole.Others, seen = append(whole.Others, s.Page.Whole()), append(seen, s.Page)
		}
	}
	return whole
}

// inPage makes a field search the whole page, although it is read in a row.
func inPage(f rule.Field) (moved rule.Field) {
	for _, r := range f {
		switch {
		case r.In != nil:
			r.In = &inPage(rule.Field{*r.In})[0]
		case r.Page == "":
			r.In = &rule.Rule{Page: "body"}
		}
		moved = append(moved, r)
	}
	return moved
}

// isRare reports whether a rule finds nothing in most other scopes.
func isRare(c field.Candidate) bool {
	filled := slices.DeleteFunc(slices.Clone(c.Others), field.IsEmpty)
	return 2*len(filled) < len(c.Others)
}

// fail notes a field that is left out. One that was only proposed is not missed.
func (l *fieldLearner) fail(f Failure) {
	if !l.proposed {
		l.failures = append(l.failures, f)
	}
}

func (lv *level) task(name string) field.Task {
	task := field.Task{Name: name}
	for _, e := range lv.examples {
		for _, v := range e.values {
			if v.Field != name {
				task.Related = append(task.Related, field.Display(v.Value))
			} else if field.IsEmpty(v.Value) {
				task.Examples = append(task.Examples, field.Example{Scope: e.scope})
			} else {
				task.Examples = append(task.Examples, field.Example{Scope: e.scope, Value: v.Value})
			}
		}
	}
	others := slices.DeleteFunc(lv.scopes(), func(s page.Scope) bool {
		return slices.ContainsFunc(task.Examples, func(e field.Example) bool { return e.Scope.Page == s.Page && e.Scope.Index == s.Index })
	})
	task.Others = spread(others, maxRows)
	return task
}

const teaserReason = "it is in a part of the page that describes another item, %s, and no rule reads it elsewhere; " +
	"give an example from a list's row that shows it, or name the field related_%s if you want that item's value"

// failureOf says why no candidate reproduces all of a task's examples.
func (l *fieldLearner) failureOf(task field.Task, found []field.Candidate) Failure {
	f := Failure{Field: task.Name, Reason: "no example has a value for it"}
	for i, e := range task.Examples {
		if len(found) > 0 && found[0].Right[i] || len(found) == 0 && e.Value == nil {
			continue
		}
		f.URL, f.Value = e.Scope.Page.URL, e.Value
		value := []Value{{Value: e.Value}}
		var teaser string
		if e.Value != nil {
			teaser = task.TeaserOf(e)
		}
		switch {
		case e.Value != nil && countOn(e.Scope.Page.Whole(), value) == 0:
			f.Reason, f.Nearest = "it is not on the page"+numberHint(e.Value), field.Nearest(e.Value, l.searched(e.Scope)...)
			return f
		case e.Value != nil && countOn(e.Scope, value) == 0:
			f.Reason, f.Nearest = "it is not in the same row as the item's other values", field.Nearest(e.Value, e.Scope)
			return f
		case teaser != "":
			f.Reason = fmt.Sprintf(teaserReason, teaser, task.Name)
			return f
		case len(found) > 0:
			f.Reason = fmt.Sprintf("the rule that fits the other examples gives %s here", Describe(found[0].Examples[i]))
		case e.Scope.Node != nil && field.IsOnlyInTitle(page.Text(e.Scope.Node), e, task.Related):
			f.Reason = "it is only a part of the title, and the other titles have no such part"
		default:
			f.Reason = "no rule gives exactly this value"
		}
	}
	return f
}

// searched returns where an example's values were looked for: its scope, its page, and the pages behind a row.
func (l *fieldLearner) searched(s page.Scope) []page.Scope {
	scopes := []page.Scope{s}
	if !s.IsRow() {
		return scopes
	}
	for _, url := range linksIn(s) {
		if behind := l.sample.pages[url]; behind != nil {
			scopes = append(scopes, behind.Whole())
		}
	}
	return append(scopes, s.Page.Whole())
}

// Describe quotes a value for a message.
func Describe(value any) string {
	const maxRunes = 100
	if field.IsEmpty(value) {
		return "nothing"
	}
	text := []rune(field.Display(value))
	if len(text) > maxRunes {
		text = append(text[:maxRunes], '…')
	}
	return `"` + string(text) + `"`
}

package cli

import (
	"fmt"
	"strings"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/repair"
	"github.com/trawl/trawl/internal/lib/plural"
)

// printRepair prints the diff and the evidence. The problems go to standard error.
func (a *app) printRepair(found *repair.Report, path string, written bool) error {
	if a.json {
		return printJSON(a, struct {
			*repair.Report
			Written bool `json:"written"`
		}{found, written})
	}
	var r report
	r.add("Compared %s with run %d.", plural.Of(found.Pages, "page"), found.Run)
	if found.Diff != "" {
		r.add("")
		for line := range strings.Lines(found.Diff) {
			r = append(r, cleanLines(strings.TrimRight(line, "\r\n")))
		}
	}
	for _, fix := range found.Fixes {
		r.fix(fix)
	}
	r.add("")
	for _, note := range found.Notes {
		r.add("Note: %s", note)
	}
	switch fixes := plural.Of(len(found.Fixes), "rule"); {
	case len(found.Problems) > 0:
	case len(found.Fixes) == 0:
		r.add("Nothing is broken.")
	case written:
		r.add("Repaired %s in %s. The next crawl uses them.", fixes, path)
	default:
		r.add("%s can be repaired. To change %s, run this again with --write.", fixes, path)
	}
	if err := a.print(r...); err != nil {
		return err
	}
	for _, problem := range found.Problems {
		a.screen.printf("%s", clean(fmt.Sprintf("%s:%d: %s: %s", path, problem.Line, problem.Rule, problem.Message)))
		if problem.URL != "" {
			a.screen.printf("  See %s", clean(problem.URL))
		}
	}
	if len(found.Problems) > 0 {
		a.screen.printf("trawl: %s was not changed", clean(path))
	}
	return nil
}

func (r *report) fix(fix repair.Fix) {
	e := fix.Evidence
	result := fmt.Sprintf("%d as in the last run", e.Same)
	if e.Changed > 0 {
		result += fmt.Sprintf(", %d with a changed value", e.Changed)
	}
	if rest := e.Checked - e.Same - e.Changed; rest > 0 {
		result += fmt.Sprintf(", %d without", rest)
	}
	r.add("")
	r.add("%s (line %d): the old rule %s", fix.Rule, fix.Line, fix.Fault)
	r.add("  Learned from %s, and checked on %d more: %s.", plural.Of(e.Learned, e.Unit), e.Checked, result)
	show := func(value any) string {
		if field.IsEmpty(value) {
			return "-"
		}
		return clean(field.Display(value))
	}
	rows := [][]string{{"last run", "old rule", "new rule", "page"}}
	for _, sample := range e.Samples {
		rows = append(rows, []string{show(sample.LastRun), show(sample.OldRule), show(sample.NewRule), clean(sample.URL)})
	}
	*r = append(*r, alignColumns(rows)...)
}

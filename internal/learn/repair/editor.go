package repair

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/spiderfile"
)

// An editor holds the spider's file while it is repaired, and what has been found so far.
type editor struct {
	draft
	original  *spiderfile.File
	inLastRun *spiderfile.File // or nil
	layout    *layout
}

// A draft is the spider with the fixes so far. A copy of it is a point to return to.
type draft struct {
	file     *spiderfile.File
	fixes    []Fix
	problems []Problem
	notes    []string
	// doubts are problems if other rules are broken too, and so the layout is new.
	doubts []Problem
}

// apply puts a fix in the draft, and reports whether the file could be edited.
func (e *editor) apply(fix Fix, path spiderfile.Path, ways spiderfile.Ways) bool {
	fix.Line = e.original.At(path).Line()
	edited, err := e.file.Set(path, ways)
	if err != nil {
		e.fail(Unverified, fix.Rule, path, "", "%v; write %s by hand", err, fix.New)
		return false
	}
	e.file, e.fixes = edited, slices.Clone(e.fixes)
	if i := slices.IndexFunc(e.fixes, func(earlier Fix) bool { return earlier.Rule == fix.Rule && earlier.Line == fix.Line }); i >= 0 {
		e.fixes[i].New, e.fixes[i].Evidence = fix.New, fix.Evidence
	} else {
		e.fixes = append(e.fixes, fix)
	}
	return true
}

func (e *editor) fail(kind ProblemKind, name string, path spiderfile.Path, url, format string, args ...any) {
	e.problems = append(slices.Clip(e.problems), e.problem(kind, name, path, url, fmt.Sprintf(format, args...)))
}

func (e *editor) problem(kind ProblemKind, name string, path spiderfile.Path, url, message string) Problem {
	return Problem{Kind: kind, Rule: name, Line: e.original.At(path).Line(), URL: url, Message: message}
}

func (e *editor) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(e.notes, text) {
		e.notes = append(slices.Clip(e.notes), text)
	}
}

// isEdited reports whether a rule differs from the one that the last run had.
func (e *editor) isEdited(path spiderfile.Path) bool {
	return e.inLastRun != nil && !e.original.At(path).Ways().Equal(e.inLastRun.At(path).Ways())
}

func (e *editor) report(job Job, pages int) *Report {
	report := &Report{
		Run: job.Run.Number, Pages: pages,
		Fixes: append([]Fix{}, e.fixes...), Problems: append([]Problem{}, e.problems...), Notes: append([]string{}, e.notes...),
	}
	if len(e.fixes) == 0 {
		return report
	}
	name := cmp.Or(job.Options.File, job.Spider.Name+".yaml") // a submitted spider has no file
	report.Diff = udiff.Unified(name, name, e.original.Text(), e.file.Text())
	if len(e.problems) == 0 {
		report.Repaired = e.file.Bytes()
	}
	return report
}

func (e *editor) fieldsAt(path spiderfile.Path) (fields []recordField) {
	for _, name := range e.file.At(path).Keys() {
		fields = append(fields, recordField{name: name, path: path.To(name)})
	}
	return fields
}

// pageValues returns a record's values that were read from the page.
func (e *editor) pageValues(rec *record, old map[string]any) (values []any) {
	for _, f := range rec.fields {
		if !field.IsEmpty(old[f.name]) && slices.ContainsFunc(e.file.At(f.path).Ways(), readsPage) {
			values = append(values, old[f.name])
		}
	}
	return values
}

// pageWays returns a field's alternatives that read the page.
func (e *editor) pageWays(f recordField) (own ways) {
	for _, w := range e.file.At(f.path).Ways() {
		if readsPage(w) {
			own = append(own, w.Without("next").With(f.reading...))
		}
	}
	return own
}

package learn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/rule"
)

// write makes the spider, and checks it on the sampled pages. A field that then does not
// reproduce its examples is left out.
func write(ctx context.Context, learned *fieldLearner) (*Result, error) {
	result := &Result{}
	for len(learned.fields) > 0 {
		d := draft{plan: learned.plan, fields: learned.fields}
		trial, err := d.run(ctx)
		if err != nil {
			return nil, err
		}
		if wrong := trial.firstWrong(); wrong != nil {
			learned.drop(*wrong)
			continue
		}
		if err := d.chooseKey(ctx, trial); err != nil {
			return nil, err
		}
		d.expectFilled(trial)
		if trial, err = d.run(ctx); err != nil {
			return nil, err
		}
		trial.withColumnNames(ctx).report(result)
		break
	}
	result.Failures = learned.failures
	return result, nil
}

// A draft is a spider that can be written.
type draft struct {
	*plan
	fields []*learnedField
	key    []string
	filled []string // the fields that expect requires
	// table replaces the list's "each", if fields name its columns.
	table rule.Rule
}

func (d draft) itemType() string { return cmp.Or(d.Type, "item") }

// parserName returns the name of a level's parser.
func (d draft) parserName(lv *level) string {
	levels := d.levels()
	if lv == d.detail {
		return "detail"
	}
	if d.detail != nil {
		levels = levels[:len(levels)-1]
	}
	names := []string{"list", "index", "sections", "home"}
	return names[len(levels)-1-slices.Index(levels, lv)]
}

// A yamlWriter writes indented lines.
type yamlWriter struct{ strings.Builder }

func (w *yamlWriter) line(indent int, format string, args ...any) {
	w.WriteString(strings.Repeat("  ", indent))
	fmt.Fprintf(w, format, args...)
	w.WriteByte('\n')
}

// item writes the entries of a map as a member of a list.
func (w *yamlWriter) item(indent int, entries ...string) {
	for i, entry := range entries {
		if i == 0 {
			w.line(indent, "- %s", entry)
		} else {
			w.line(indent+1, "%s", entry)
		}
	}
}

func (d draft) yaml() string {
	var w yamlWriter
	d.writeSettings(&w)
	w.line(0, "parsers:")
	levels := d.levels()
	for i, lv := range levels {
		w.line(1, "%s:", d.parserName(lv))
		if i == len(levels)-1 {
			d.writeItems(&w, lv)
		}
		if len(lv.links) > 0 || lv.isPaginated() {
			w.line(2, "follow:")
		}
		for _, link := range lv.links {
			d.writeFollow(&w, lv, link, levels[i+1])
		}
		writePageLink(&w, lv.next, "the next page")
		writePageLink(&w, lv.newer, "the page of newer posts")
	}
	w.line(0, "expect:")
	expected := []string{"min: 1"}
	if len(d.filled) > 0 {
		expected = append(expected, "filled: {"+join(d.filled, func(name string) string { return rule.Key(name) + ": 50%" })+"}")
	}
	w.line(1, "%s: {%s}", rule.Key(d.itemType()), strings.Join(expected, ", "))
	return w.String()
}

func writePageLink(w *yamlWriter, link rule.Rule, comment string) {
	if link.IsZero() {
		return
	}
	entries := link.Entries()
	entries[0] += "  # " + comment
	w.item(3, entries...)
}

func join(texts []string, write func(string) string) string {
	written := make([]string, len(texts))
	for i, text := range texts {
		written[i] = write(text)
	}
	return strings.Join(written, ", ")
}

func (s Settings) rendering() (entries []string) {
	if s.WaitFor != "" {
		return []string{"wait_for: " + rule.Quote(s.WaitFor)}
	}
	if s.Render {
		return []string{"render: true"}
	}
	return nil
}

func (d draft) writeSettings(w *yamlWriter) {
	s := d.Settings
	// Braces would make a range, such as {1..5}.
	start := rule.Quote(strings.NewReplacer("{", "%7B", "}", "%7D").Replace(d.Start))
	switch {
	case d.Start == "" || s.NoStart:
		w.line(0, "start: []  # give the URLs to 'trawl crawl'")
	case s.rendering() != nil:
		w.line(0, "start: {url: %s, %s}", start, s.rendering()[0])
	default:
		w.line(0, "start: %s", start)
	}
	var scope []string
	if s.Scope.Mode != "" {
		scope = append(scope, "mode: "+rule.Scalar(s.Scope.Mode))
	}
	for i, list := range [][]string{s.Scope.Include, s.Scope.Exclude, s.Scope.DropParams} {
		if len(list) > 0 {
			scope = append(scope, []string{"include", "exclude", "drop_params"}[i]+": ["+join(list, rule.Quote)+"]")
		}
	}
	if len(scope) > 0 {
		w.line(0, "scope: {%s}", strings.Join(scope, ", "))
	}
	if s.UserAgent != "" {
		w.line(0, "user_agent: %s", rule.Quote(s.UserAgent))
	}
	if s.IgnoreRobots {
		w.line(0, "ignore_robots: true")
	}
}

func (d draft) writeItems(w *yamlWriter, lv *level) {
	w.line(2, "items:")
	entries := []string{"type: " + rule.Key(d.itemType())}
	if !lv.each.IsZero() {
		entries = append(entries, "each: "+cmp.Or(d.table, lv.each).String())
	}
	if d.key != nil {
		entries = append(entries, "key: ["+join(d.key, rule.Key)+"]")
	}
	w.item(3, append(entries, "fields:")...)
	for _, f := range d.fields {
		if f.level == lv {
			writeField(w, 5, f.name, f.rule)
		} else {
			writeField(w, 5, f.name, rule.Field{{Arg: f.name}})
		}
	}
}

func writeField(w *yamlWriter, indent int, name string, f rule.Field) {
	const maxLine = 70
	if len(f) == 1 || len(f.String()) <= maxLine {
		w.line(indent, "%s: %s", rule.Key(name), f)
		return
	}
	w.line(indent, "%s:", rule.Key(name))
	for _, alternative := range f {
		w.item(indent+1, alternative.String())
	}
}

func (d draft) writeFollow(w *yamlWriter, lv *level, link rule.Rule, to *level) {
	entries := link.Entries()
	if !lv.each.IsZero() {
		link.As = ""
		entries = append(lv.each.Entries(), "url: {"+strings.Join(link.Entries(), ", ")+"}")
	}
	entries = append(entries, "parser: "+d.parserName(to))
	w.item(3, append(entries, d.Settings.rendering()...)...)
	passed := slices.DeleteFunc(slices.Clone(d.fields), func(f *learnedField) bool { return f.level != lv })
	if len(passed) > 0 {
		w.line(4, "args:")
	}
	for _, f := range passed {
		writeField(w, 5, f.name, f.rule)
	}
}

package cli

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/trawl/trawl/cmd/trawl/internal/saved"
	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/lib/plural"
)

const (
	// shownItems is how many items learn prints without --all.
	shownItems = 10
	tableWidth = 110
)

// A report is lines of text that may come from pages.
type report []string

func (r *report) add(format string, args ...any) {
	*r = append(*r, clean(saved.Describe(fmt.Sprintf(format, args...))))
}

// printLearned prints what was learned. A spider that has no file takes standard output, and
// then all else goes to standard error.
func (a *app) printLearned(result *learn.Result, req learn.Request, f *learnFlags) (err error) {
	var found, problems report
	if result.Spider != "" {
		found.steps(result)
		found.items(result, f.all)
		found.doubts(result)
	}
	problems.failures(result)
	switch {
	case a.json:
		err = printJSON(a, result)
	case f.output != "":
		if result.Spider != "" {
			found.nextCommand(req, f)
		}
		err = a.print(found...)
	default:
		_, err = a.stdout.WriteString(result.Spider)
		problems = append(found, problems...)
	}
	for _, line := range problems {
		a.screen.printf("%s", line)
	}
	return err
}

func (r *report) steps(result *learn.Result) {
	r.add("Sampled %s.", plural.Of(result.Pages, "page"))
	for _, s := range result.Steps {
		var gave []string
		if s.Links > 0 {
			gave = append(gave, plural.Of(s.Links, "link"))
		} else {
			gave = append(gave, plural.Of(s.Items, "item"))
		}
		if s.Paginated {
			gave = append(gave, "a next page")
		}
		r.add("  %s: %s gave %s", s.Parser, plural.Of(s.Pages, "page"), strings.Join(gave, " and "))
	}
}

func (r *report) items(result *learn.Result, all bool) {
	shown := result.Items
	if !all {
		shown = shown[:min(len(shown), shownItems)]
	}
	rows := [][]string{nil}
	for _, f := range result.Fields {
		rows[0] = append(rows[0], clean(f.Name))
	}
	for _, item := range shown {
		var row []string
		for _, value := range item.Values {
			row = append(row, clean(saved.Describe(field.Display(value))))
		}
		rows = append(rows, row)
	}
	r.add("")
	*r = append(*r, alignColumns(rows)...)
	if more := len(result.Items) - len(shown); more > 0 {
		r.add("  and %d more (see --all)", more)
	}
}

func (r *report) doubts(result *learn.Result) {
	if !slices.ContainsFunc(result.Fields, func(f learn.Field) bool { return f.Doubt != nil }) {
		return
	}
	r.add("")
	r.add("Uncertain fields")
	for _, f := range result.Fields {
		switch {
		case f.Doubt == nil:
		case f.Doubt.Reason == learn.Unchecked:
			r.add("  %s: %s. Name more pages with --urls.", f.Name, f.Doubt.Reason)
		case f.Doubt.URL == "":
			r.add("  %s: %s.", f.Name, f.Doubt.Reason)
		default:
			r.add("  %s: %s.", f.Name, f.Doubt.Reason)
			r.add("    An example from %s would settle it.", f.Doubt.URL)
		}
	}
}

func (r *report) failures(result *learn.Result) {
	for _, warning := range result.Warnings {
		r.add("warning: %s", warning)
	}
	for _, f := range result.Failures {
		if f.URL == "" {
			r.add("trawl: the field %s was left out: %s", f.Field, f.Reason)
			continue
		}
		r.add("trawl: the field %s was left out. For %s from %s: %s", f.Field, learn.Describe(f.Value), f.URL, f.Reason)
		if f.Nearest != "" {
			r.add("  The nearest text is %s.", learn.Describe(f.Nearest))
		}
	}
	if result.Spider == "" {
		r.add("No spider was written. If scripts draw the page, add --render.")
	}
}

func (r *report) nextCommand(req learn.Request, f *learnFlags) {
	command := "trawl crawl " + shellQuote(f.output)
	if req.Start == "" || req.Settings.NoStart {
		command += " --urls FILE"
		if f.spec.Render || f.spec.WaitFor != "" {
			command += " --render"
		}
	}
	r.add("")
	r.add("Wrote %s. Run it with:", f.output)
	r.add("  %s -o items.csv", command)
	if len(f.spec.Header) > 0 || len(f.input.spider.Credentials) > 0 {
		r.add("Headers and passwords are not in the file, so give them again.")
	}
}

// alignColumns lays out a table, and shortens its widest columns until it fits.
func alignColumns(rows [][]string) (lines []string) {
	const gap, minWidth = 2, 12
	widths := make([]int, len(rows[0]))
	total := gap * len(widths)
	for i := range widths {
		for _, row := range rows {
			widths[i] = min(max(widths[i], displayWidth(row[i])), tableWidth)
		}
		total += widths[i]
	}
	for ; total > tableWidth && slices.Max(widths) > minWidth; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			cell = shorten(cell, widths[i])
			line.WriteString(strings.Repeat(" ", gap) + cell + strings.Repeat(" ", widths[i]-displayWidth(cell)))
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}

// displayWidth counts Chinese and Japanese characters twice, as a terminal draws them.
func displayWidth(text string) (columns int) {
	for _, r := range text {
		columns++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns++
		}
	}
	return columns
}

// shorten cuts a text to a width. Of a URL it keeps the end, which is the part that differs.
func shorten(text string, columns int) string {
	if displayWidth(text) <= columns {
		return text
	}
	runes := []rune(text)
	if strings.HasPrefix(text, "http") && displayWidth(text) == len(runes) {
		return "…" + string(runes[len(runes)-columns+1:])
	}
	runes = runes[:min(len(runes), columns)]
	for displayWidth(string(runes)) >= columns {
		runes = runes[:len(runes)-1]
	}
	return string(runes) + "…"
}

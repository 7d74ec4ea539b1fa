package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/filename"
	"github.com/trawl/trawl/internal/lib/plural"
	"github.com/trawl/trawl/internal/web/failure"
)

const (
	shownReasons = 10
	shownNotes   = 3
	shownFiles   = 3
	// examplePages is how many failed pages are searched for an example of each reason.
	examplePages = 500
)

// flagHints names the flags that affect a reason for a failure or a skip.
var flagHints = map[string]string{
	frontier.OutOfScope:    "--scope, --include, --exclude",
	frontier.TooDeep:       "--depth",
	"robots.txt":           "--ignore-robots",
	"max pages":            "--max-pages",
	"max time":             "--max-time",
	failure.TooLarge:       "--max-body",
	"timeout":              "--timeout",
	failure.BadCertificate: "--ca-cert, --insecure",
	"HTTP 429":             "--delay, --per-host",
}

// summarize prints a run's result.
func (a *app) summarize(ctx context.Context, store *jobs.Store, s engine.Status, dryRun bool, took time.Duration) {
	if s.Run == 0 {
		return // the store could not be read
	}
	run := fmt.Sprintf("run %d", s.Run)
	if dryRun {
		run = "dry run" // its number is that of a temporary store
	}
	lines := []string{fmt.Sprintf("%s, %s: %s after %s", s.Name, run, s.State, formatDuration(took))}
	a.screen.printf("%s", strings.Join(append(lines, describe(ctx, local(store), s)...), "\n"))
}

// describe returns the lines that the summary and the command status share.
func describe(ctx context.Context, b backend, s engine.Status) []string {
	var lines []string
	add := func(label, format string, args ...any) {
		lines = append(lines, fmt.Sprintf("  %-8s %s", label, clean(fmt.Sprintf(format, args...))))
	}
	add("pages", "%s", describeCounts(s.Counts))
	add("items", "%s", describeItems(s))
	describeCoverage(s.Yield.Counters, add)
	describeCorpus(s.Corpus, add)
	for _, out := range s.Outputs {
		if out.Name != "-" && s.State == string(frontier.Finished) {
			add("output", "%s to %s", plural.Of(out.Delivered, "item"), describeOutput(out, s))
		}
		if out.Withheld && frontier.State(s.State).Final() {
			add("withheld", "%s got nothing, because the run was not published", out.Name)
		}
	}
	describeNightly(s, add)
	for _, trouble := range s.Trouble {
		add("held up", "%s", trouble)
	}

	// The examples are optional, so errors are ignored.
	examples := map[string]string{}
	if s.Counts.Failed > 0 {
		failed, _, _ := b.Pages(ctx, s.Name, frontier.PageFailed, "", examplePages)
		for _, page := range slices.Backward(failed) {
			examples[page.Reason] = strings.TrimSuffix(page.URL+": "+page.Detail, ": ")
		}
	}
	for label, reasons := range []map[string]int64{s.Failures, s.Skips} {
		sorted := slices.SortedFunc(maps.Keys(reasons), func(a, b string) int { return cmp.Or(cmp.Compare(reasons[b], reasons[a]), cmp.Compare(a, b)) })
		for _, reason := range sorted[:min(len(sorted), shownReasons)] {
			text := number(reasons[reason]) + " " + reason
			if flags := flagHints[reason]; flags != "" {
				text += " (see " + flags + ")"
			}
			if example := examples[reason]; example != "" {
				text += ", such as " + example
			}
			add([]string{"failed", "skipped"}[label], "%s", text)
		}
		if more := len(sorted) - shownReasons; more > 0 {
			add("", "and for %s", plural.Of(more, "more reason"))
		}
	}
	if s.PartialPages > 0 {
		add("partial", "%s could be read only in part%s", plural.Of(s.PartialPages, "page"), partialExample(ctx, b, s.Name))
		add("", "At the limit on repeats, raise the action's max, or --max-scrolls; or if the rest is not wanted, give the action times")
	}
	if s.UnusableStarts > 0 {
		add("unusable", "%s, listed among the skipped pages", plural.Of(s.UnusableStarts, "start URL"))
	}
	if s.Unlisted > 0 {
		add("skipped", "about %s more out of scope, too many to record", number(s.Unlisted))
	}
	if s.NoFollow > 0 {
		add("nofollow", "the links of %s were not followed (see --ignore-robots)", plural.Of(s.NoFollow, "page"))
	}
	if s.Collisions > 0 {
		add("dropped", "%s whose id a different item already had", plural.Of(s.Collisions, "item"))
		notes, _ := b.Notes(ctx, s.Name, frontier.Collision, shownNotes)
		for _, note := range notes {
			add("", "%s from %s, first from %s", note.ID, note.URL, note.Text)
		}
		add("", "Add a field to the key, or if repeats are expected, give the item rule on_conflict: first")
	}
	if s.Rejected > 0 {
		add("rejected", "%s", plural.Of(s.Rejected, "item"))
		notes, _ := b.Notes(ctx, s.Name, frontier.Rejection, shownNotes)
		for _, note := range notes {
			add("", "%s", describeRejection(note))
		}
	}
	return lines
}

// partialExample names a page that was only partly read, if there is one among the first.
func partialExample(ctx context.Context, b backend, job string) string {
	done, _, _ := b.Pages(ctx, job, frontier.PageDone, "", examplePages) // the example is optional
	for _, page := range done {
		if page.Reason == frontier.Partial {
			return ", such as " + page.URL + ": " + page.Detail
		}
	}
	return ""
}

// describeCoverage gives a spider's fill rates, and its rules that matched nothing.
func describeCoverage(counters map[string]int64, add func(label, format string, args ...any)) {
	var full []string
	fields := coverage.Fields(counters)
	for _, r := range fields {
		if r.Hits == r.Tries && r.Unreadable == 0 {
			full = append(full, r.Name)
		}
	}
	if full != nil {
		add("filled", "100%% %s", strings.Join(full, ", "))
	}
	for _, r := range fields {
		var notes string
		if r.Unreadable > 0 {
			notes = ", " + number(r.Unreadable) + " not of its type"
		}
		if r.Sample != "" {
			notes += ", empty on " + r.Sample
		}
		if r.Hits < r.Tries || r.Unreadable > 0 {
			add("filled", "%s %s (%s of %s)%s", coverage.Percent(r.Share()), r.Name, number(r.Hits), number(r.Tries), notes)
		}
	}
	for _, r := range coverage.IdleRules(counters) {
		add("no match", "%s (on %s)", r.Name, plural.Of(r.Tries, "page"))
	}
	if n := counters[coverage.NoText(false)]; n > 0 {
		add("empty", "%s with no main text", plural.Of(n, "page"))
	}
	if n := counters[coverage.NoText(true)]; n > 0 {
		add("empty", "%s with scripts and no text; try --render", plural.Of(n, "page"))
	}
	for _, lack := range [][2]string{{coverage.LinkedFailed, "failed"}, {coverage.LinkedSkipped, "was skipped"}} {
		if n := counters[lack[0]]; n > 0 {
			add("partial", "items of %s lack the values of a linked page that %s, such as %s", plural.Of(n, "page"), lack[1], coverage.Example(counters, lack[0]))
		}
	}
	if n := counters[coverage.Overlaps]; n > 0 {
		add("overlap", "%s in two items, such as %s; if that is another article, narrow next, and otherwise leave it out with the item rule's if",
			plural.Of(n, "page"), coverage.Example(counters, coverage.Overlaps))
	}
	if n := counters[coverage.Masked]; n > 0 {
		add("masked", "%s contained a secret, which was replaced by ${env:NAME} or ${login:token}", plural.Of(n, "value"))
	}
}

// describeOutput says where a run's items are: in which files, if that is known.
func describeOutput(out engine.Output, s engine.Status) string {
	switch n := len(out.Files); {
	case n > shownFiles:
		return fmt.Sprintf("%s, from %s to %s", plural.Of(n, "file"), out.Files[0], out.Files[n-1])
	case n > 0:
		return strings.Join(out.Files, ", ")
	case !filepath.IsAbs(out.Name):
		return out.Name
	}
	path := filename.ForRun(out.Name, trawl.Delivery{Run: s.Run, Started: s.Started})
	if strings.Contains(path, filename.Type) {
		return "a file for each type, named like " + path
	}
	return path
}

func describeRejection(note frontier.Note) string {
	if note.Sink == "" {
		return fmt.Sprintf("from %s: %s", note.URL, note.Text)
	}
	return fmt.Sprintf("%s from %s, by %s: %s", note.ID, note.URL, note.Sink, note.Text)
}

func describeCounts(c engine.Counts) string {
	text := number(c.Done) + " done"
	for i, n := range []int64{c.Missing, c.Failed, c.Skipped, c.Active, c.Queued} {
		if n > 0 {
			text += ", " + number(n) + " " + []string{"missing", "failed", "skipped", "active", "queued"}[i]
		}
	}
	return text
}

func describeItems(s engine.Status) string {
	if len(s.Yield.Items) < 2 {
		return number(s.Counts.Items)
	}
	var types []string
	for _, name := range slices.Sorted(maps.Keys(s.Yield.Items)) {
		types = append(types, number(s.Yield.Items[name])+" "+name)
	}
	return number(s.Counts.Items) + ": " + strings.Join(types, ", ")
}

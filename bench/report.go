//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// table is a Markdown table.
type table struct{ strings.Builder }

// newTable aligns to the right the columns whose heading ends in a colon.
func newTable(headings ...string) *table {
	rules := make([]string, len(headings))
	for i := range headings {
		var right bool
		rules[i] = "---"
		if headings[i], right = strings.CutSuffix(headings[i], ":"); right {
			rules[i] = "--:"
		}
	}
	t := &table{}
	t.row(headings...)
	t.WriteString("|" + strings.Join(rules, "|") + "|\n")
	return t
}

func (t *table) row(cells ...string) { t.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

// grouped rounds n, and writes it as in 12,345.
func grouped(n float64) string {
	digits := fmt.Sprintf("%.0f", n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func seconds(d time.Duration) string      { return fmt.Sprintf("%.1f s", d.Seconds()) }
func microseconds(d time.Duration) string { return grouped(d.Seconds()*1e6) + " µs" }
func percent(share float64) string        { return fmt.Sprintf("%.1f%%", 100*share) }
func megabytes(bytes int64) string        { return grouped(float64(bytes)/1e6) + " MB" }

// report prints a table. With -docs, it puts a complete table between its two marks in
// the manual at once, so that a later failure does not lose it.
func (b *bench) report(name string, t *table, complete bool) error {
	fmt.Printf("\n%s\n", t)
	if !b.docs || !complete {
		return nil
	}
	path := filepath.Join(b.Repo, "docs/performance.md")
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	begin, end := "<!-- bench: "+name+" -->\n", "<!-- end -->"
	before, rest, _ := strings.Cut(string(page), begin)
	_, after, ok := strings.Cut(rest, end)
	if !ok {
		return fmt.Errorf("%s has no place marked for %s", path, name)
	}
	return os.WriteFile(path, []byte(before+begin+"\n"+t.String()+"\n"+end+after), 0o644)
}

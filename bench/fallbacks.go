//go:build unix

package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
)

var fallbackAttribute = regexp.MustCompile(`(?m)^=== ATTR +\S+ fallback (\d+) (.+)$`)

// fallbacks reports how many pages the fast tree leaves to html.Parse, and why. The
// test that counts them also compares the two trees of every other page.
func (b *bench) fallbacks(folder string, pages int) error {
	const test = "TestSavedPagesAreBuiltAsHTMLParseDoes"
	cmd := exec.Command("go", "test", "./internal/web/dom", "-v", "-run", test, "-pages", folder)
	cmd.Dir = b.Repo
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	type fallback struct {
		cause string
		pages int
	}
	var all []fallback
	for _, match := range fallbackAttribute.FindAllStringSubmatch(string(output), -1) {
		count, err := strconv.Atoi(match[1])
		if err != nil {
			return err
		}
		all = append(all, fallback{match[2], count})
	}
	slices.SortFunc(all, func(a, b fallback) int { return cmp.Or(b.pages-a.pages, cmp.Compare(a.cause, b.cause)) })

	t := newTable("Cause of the fallback", "Pages:", "Share:")
	row := func(cause string, count int) {
		t.row(cause, strconv.Itoa(count), percent(float64(count)/float64(pages)))
	}
	var total int
	for _, f := range all {
		row(tagName.ReplaceAllString(f.cause, "`$0`"), f.pages)
		total += f.pages
	}
	row("**all causes**", total)
	return b.report("fallbacks", t, true)
}

var tagName = regexp.MustCompile(`<[^>]+>`)

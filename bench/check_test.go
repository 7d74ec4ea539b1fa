//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func outputOf(t *testing.T, lines []string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), output)
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func titled(url, title string) string {
	return fmt.Sprintf(`{"url":%q,"data":{"title":%q}}`, url, title)
}

func TestTreeCheckFindsEachKindOfFault(t *testing.T) {
	const site = "http://a.test"
	root, child := titled(site+"/index.html", "Page 0"), titled(site+"/page/1.html", "Page 1")
	if err := (tree{2}).check(outputOf(t, []string{child, root}), 2, site); err != nil {
		t.Error(err)
	}
	for name, lines := range map[string][]string{
		"missing":    {root},
		"twice":      {root, root},
		"title":      {root, titled(site+"/page/1.html", "Page 11")},
		"other host": {root, titled("http://b.test/page/1.html", "Page 1")},
		"other page": {root, titled(site+"/page/2.html", "Page 2")},
	} {
		if (tree{2}).check(outputOf(t, lines), 2, site) == nil {
			t.Errorf("%s: no fault was found", name)
		}
	}
}

func TestGoodShareAllowsFewDifferencesAndNoMissingPage(t *testing.T) {
	var urls, good, bad []string
	for i := range 100 {
		url := fmt.Sprintf("https://a.test/%d.html", i)
		urls, good, bad = append(urls, url), append(good, titled(url, "good")), append(bad, titled(url, "bad"))
	}
	isGood := func(it item) bool { return it.Data.Title == "good" }
	share, err := goodShare(outputOf(t, append(bad[:1:1], good[1:]...)), urls, isGood)
	if err != nil || percent(share) != "99.0%" {
		t.Errorf("one difference in 100 gives %v, %v", share, err)
	}
	for name, lines := range map[string][]string{
		"missing":          good[1:],
		"twice":            append(good[:100:100], good[0]),
		"not in the list":  append(good[:100:100], titled("https://b.test/0.html", "good")),
		"many differences": append(bad[:10:10], good[10:]...),
	} {
		if _, err := goodShare(outputOf(t, lines), urls, isGood); err == nil {
			t.Errorf("%s: no fault was found", name)
		}
	}
}

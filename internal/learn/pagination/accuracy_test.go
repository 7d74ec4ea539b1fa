package pagination_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/learn/pagination"
	"github.com/trawl/trawl/internal/testing/suites"
	"github.com/trawl/trawl/internal/web/charset"
	"github.com/trawl/trawl/internal/web/dom"
)

// labelledPage is a page of TeamHG-Memex/autopager, with selectors for its links.
type labelledPage struct {
	URL, Encoding, Next, Pages string
}

type tally struct{ pages, right, wrong, missed int }

// add counts each link that is followed on a page, and reports whether there was no mistake.
func (c *tally) add(followed, want []string) bool {
	mistakes := c.wrong + c.missed
	found := false
	for _, url := range followed {
		if slices.Contains(want, url) {
			c.right++
			found = true
		} else {
			c.wrong++
		}
	}
	if len(want) > 0 && !found {
		c.missed++
	}
	c.pages++
	return c.wrong+c.missed == mistakes
}

func (c *tally) f1() float64 { return float64(2*c.right) / float64(2*c.right+c.wrong+c.missed) }

// corrections are model-labelled. On six blog pages the set calls "Newer posts" the
// next link, which leads back to the first page, and on one it omits "Suivante".
var corrections = map[string]string{
	"97": ".nav-previous", "98": ".nav-previous", "103": ".nav-previous", "104": ".nav-previous",
	"173": ".nav-previous", "174": ".nav-previous", "63": "a.right-box",
}

// TestAccuracy scores the URL that the learned rule leads to. Every third site, by
// name, was held out of development. The set gives no next link to a page that has
// only numbers: with the corrected labels, one of its numbered links is no error.
func TestAccuracy(t *testing.T) {
	archive, dir := filepath.Join(suites.Dir(t), "pagination.tar.xz"), t.TempDir()
	if output, err := exec.Command("tar", "-xJf", archive, "-C", dir, "--strip-components=1").CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, output)
	}
	var labels map[string]labelledPage
	if err := json.Unmarshal(readFile(t, dir, "labels.json"), &labels); err != nil {
		t.Fatal(err)
	}
	sites := map[string][]string{}
	for key, label := range labels {
		site := strings.TrimPrefix(parse(t, label.URL, "").URL.Hostname(), "www.")
		sites[site] = append(sites[site], key)
	}
	tallies := map[string]*tally{}
	count := func(name string, followed, want []string) bool {
		tallies[name] = cmp.Or(tallies[name], &tally{})
		return tallies[name].add(followed, want)
	}
	for i, site := range slices.Sorted(maps.Keys(sites)) {
		part := "development"
		if i%3 == 2 {
			part = "held out"
		}
		for _, key := range sites[site] {
			label := labels[key]
			text, _ := charset.Decode(readFile(t, dir, key+".html"), "text/html", label.Encoding)
			page := parse(t, label.URL, string(text))
			next, _ := pagination.Next(page)
			rule, _ := pagination.Learn(page)
			var got []string
			if slices.Contains(follow(t, page, rule), next.URL) {
				got = []string{next.URL}
			}
			newer, _ := pagination.LearnNewer(page)
			for _, name := range []string{part, "all"} {
				count(name+", as labelled, next alone", got, labelledURLs(t, page, label.Next))
				count(name+", as labelled, with newer posts", slices.Concat(got, follow(t, page, newer)), labelledURLs(t, page, label.Next))
			}
			want := labelledURLs(t, page, cmp.Or(corrections[key], label.Next))
			if len(want) == 0 && next.Numbered && slices.Contains(labelledURLs(t, page, label.Pages), next.URL) {
				got = nil
			}
			count("all", got, want)
			if !count(part, got, want) {
				t.Logf("page %s, %s: the rule %v gives %q, want %q", key, label.URL, rule, next.URL, want)
			}
		}
	}
	for _, part := range slices.Sorted(maps.Keys(tallies)) {
		t.Logf("%s: F1 %.3f %+v", part, tallies[part].f1(), *tallies[part])
	}
	for _, part := range []string{"development", "held out"} {
		if f1 := tallies[part].f1(); f1 < 0.97 {
			t.Errorf("%s: F1 is %.3f, want at least 0.97", part, f1)
		}
	}
}

func readFile(t *testing.T, dir, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// labelledURLs returns the URLs of the links that a label selects, or that are
// around what it selects or inside it. A link that only a script can follow has none.
func labelledURLs(t *testing.T, page pagination.Page, label string) (urls []string) {
	t.Helper()
	if label == "" {
		return nil
	}
	links, err := dom.XPath("ancestor-or-self::a | .//a | @data-href")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range dom.MustCSS(label).All(page.Root) {
		urls = append(urls, resolve(page, links.All(match))...)
	}
	return urls
}

package dedupe

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/content"
)

// realPage is a saved page, as --markdown gives it.
type realPage struct{ url, title, text string }

func (p realPage) item() frontier.Item {
	return itemAt(p.url, map[string]any{"title": p.title, "markdown": p.text})
}

// realPages reads the HTML files in and below the folders that TEST_PAGES lists.
func realPages(t *testing.T) (pages []realPage) {
	folders := filepath.SplitList(os.Getenv("TEST_PAGES"))
	if len(folders) == 0 {
		t.Skip("needs TEST_PAGES, a list of folders with saved pages; see docs/growing-corpus.md")
	}
	read := func(path string, _ os.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".html" {
			return err
		}
		body, err := os.ReadFile(path)
		page := &trawl.Response{URL: site + filepath.ToSlash(path), Body: body, Header: map[string][]string{"Content-Type": {"text/html; charset=utf-8"}}}
		if read, unreadable := content.Read(work.From(t.Context()), page.UTF8(), page.URL, content.Options{}); unreadable == nil && read.Markdown != "" {
			pages = append(pages, realPage{page.URL, page.Title(), read.Markdown})
		}
		return err
	}
	for _, folder := range folders {
		if err := filepath.WalkDir(folder, read); err != nil {
			t.Fatal(err)
		}
	}
	return pages
}

func isCJK(r rune) bool {
	return r > 0x3000 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

// wordsIn returns where each word or CJK character starts and ends, outside the targets of links.
func wordsIn(text string) (words [][2]int) {
	var inWord, inTarget bool
	for i, r := range text {
		inTarget = inTarget && r != ')' || r == '(' && strings.HasSuffix(text[:i], "]")
		isLetter := !inTarget && (unicode.IsLetter(r) || unicode.IsDigit(r))
		if isLetter && inWord && !isCJK(r) {
			words[len(words)-1][1] += utf8.RuneLen(r)
		} else if isLetter {
			words = append(words, [2]int{i, i + utf8.RuneLen(r)})
		}
		inWord = isLetter && !isCJK(r)
	}
	return words
}

func mostlyCJK(text string) bool {
	var n int
	for _, r := range text {
		n += count(isCJK(r))
	}
	return n > 0 && 2*n > len(wordsIn(text))
}

// part returns a text's first words, as many as a share of them.
func part(text string, share float64) string {
	words := wordsIn(text)
	return text[:words[int(share*float64(len(words)-1))][1]]
}

// replaceWords replaces a share of the words by others of the same text.
func replaceWords(random *rand.Rand, text string, share float64) string {
	var edited strings.Builder
	var end int
	words := wordsIn(text)
	for _, at := range words {
		if random.Float64() < share {
			other := words[random.IntN(len(words))]
			edited.WriteString(text[end:at[0]] + text[other[0]:other[1]])
			end = at[1]
		}
	}
	return edited.String() + text[end:]
}

// edits are the ways in which a page is copied. Each gets a stranger's text to add from.
var edits = []struct {
	name string
	edit func(random *rand.Rand, p *realPage, stranger string)
}{
	{"no change", func(*rand.Rand, *realPage, string) {}},
	{"2% of the words replaced", func(r *rand.Rand, p *realPage, _ string) { p.text = replaceWords(r, p.text, 0.02) }},
	{"5% of the words replaced", func(r *rand.Rand, p *realPage, _ string) { p.text = replaceWords(r, p.text, 0.05) }},
	{"the last 10% cut", func(_ *rand.Rand, p *realPage, _ string) { p.text = part(p.text, 0.9) }},
	{"10% added", func(_ *rand.Rand, p *realPage, stranger string) {
		p.text += "\n\n" + part(stranger, min(1, 0.1*float64(len(wordsIn(p.text)))/float64(len(wordsIn(stranger)))))
	}},
	{"paragraphs shuffled", func(r *rand.Rand, p *realPage, _ string) {
		paragraphs := strings.Split(p.text, "\n\n")
		r.Shuffle(len(paragraphs), func(i, j int) { paragraphs[i], paragraphs[j] = paragraphs[j], paragraphs[i] })
		p.text = strings.Join(paragraphs, "\n\n")
	}},
	{"another title, a source line, 1% replaced", func(r *rand.Rand, p *realPage, _ string) {
		p.title = "Worth reading"
		p.text = "# Worth reading\n\n" + replaceWords(r, p.text, 0.01) + "\n\nSource: the Daily Mirror"
	}},
}

// TestAccuracyOnRealPages first dedupes the pages alone. Then it adds an edited copy of each
// page that was kept and has 100 words, for one kind of edit at a time.
func TestAccuracyOnRealPages(t *testing.T) {
	pages := realPages(t)
	var items []frontier.Item
	for _, p := range pages {
		items = append(items, p.item())
	}
	index := newMemory(t).night(items...)
	dropped := index.copies()
	var inexact int
	for url, why := range dropped {
		if !strings.HasPrefix(why, string(Exact)) {
			inexact++
			t.Log("dropped:", url, why)
		}
	}
	t.Logf("%d pages: %d dropped as exact copies, and %d others", len(pages), len(dropped)-inexact, inexact)
	if inexact > len(pages)/200 {
		t.Error("that is over 0.5%")
	}

	t.Run("copies", func(t *testing.T) {
		originals := slices.DeleteFunc(pages, func(p realPage) bool {
			return dropped[strings.TrimPrefix(p.url, site)] != "" || len(wordsIn(p.text)) < 100
		})
		for _, e := range edits {
			random := rand.New(rand.NewPCG(1, 2))
			var copies []frontier.Item
			for _, p := range originals {
				p.url += "?copy"
				e.edit(random, &p, originals[random.IntN(len(originals))].text)
				copies = append(copies, p.item())
			}
			next := &memory{TB: t, rows: maps.Clone(index.rows), items: maps.Clone(index.items)}
			t.Logf("%-42s %s", e.name, score(t, originals, dropped, next.night(copies...).copies()))
		}
	})
}

// score compares the pages that are dropped now, and were not before, with the copies.
func score(t *testing.T, originals []realPage, before, now map[string]string) string {
	var found, foundCJK, totalCJK int
	for _, p := range originals {
		path := strings.TrimPrefix(p.url, site)
		right := strings.HasSuffix(now[path+"?copy"], " "+path)
		cjk := mostlyCJK(p.text)
		found += count(right)
		foundCJK += count(right && cjk)
		totalCJK += count(cjk)
	}
	var newlyDropped int
	for url := range now {
		newlyDropped += count(before[url] == "")
	}
	precision, recall := float64(found)/float64(newlyDropped), float64(found)/float64(len(originals))
	if precision < 0.99 || recall < 0.9 {
		t.Errorf("precision is %.3f, and recall %.3f", precision, recall)
	}
	return fmt.Sprintf("precision %.4f, recall %.4f of %d, CJK %d of %d", precision, recall, len(originals), foundCJK, totalCJK)
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

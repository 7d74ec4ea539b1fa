package dedupe

import (
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func paragraphs(texts ...string) string { return strings.Join(texts, "\n\n") }

func TestListsWithoutLinks(t *testing.T) {
	t.Parallel()
	type items = []frontier.Item
	type drops = map[string]string
	one, two, three := prose(1), prose(2), prose(3)
	chinese, poem := testsite.ChineseProse(1, 400), "朝の庭に梅の花がひとつ咲いた"
	anchor := func(path, heading string) string { return "# [" + heading + "](" + site + path + "#top)" }
	posts := items{page("/one", "", paragraphs("# Herons", one, "ls -l")), page("/two", "", two)}
	for name, c := range map[string]struct {
		items items
		want  drops
	}{
		"whole posts":                            {items{page("/", "", paragraphs("## Herons", one, two))}, drops{"/": "list /one"}},
		"excerpts":                               {items{page("/", "", paragraphs("1. "+one[:403]+"...", "2. "+two[:405]+"…"))}, drops{"/": "list /one"}},
		"a post on one line, with numbered code": {items{page("/", "", paragraphs(one+" 1ls -l", two))}, drops{"/": "list /one"}},
		"lists that start with the same post": {
			items{page("/", "", paragraphs(one, two, three)), page("/t", "", paragraphs(one, two)), page("/three", "", three)},
			drops{"/": "list /one", "/t": "list /one"},
		},
		"a short post, and one that names its index.html": {
			items{page("/", "", paragraphs(poem, chinese)), page("/poem", "", poem), page("/c/", "/c/index.html", chinese)},
			drops{"/": "list /poem"},
		},
		"a print view whose headings link to themselves": {
			items{
				page("/print", "", paragraphs(anchor("/print", "Tea"), three, anchor("/print", "Rice"), chinese)),
				page("/tea", "", paragraphs(anchor("/tea", "Tea"), three)), page("/rice", "", paragraphs(anchor("/rice", "Rice"), chinese)),
			}, drops{"/print": "list /tea"},
		},
		"a line of its own":           {items{page("/", "", paragraphs(one, two, "Closed today."))}, drops{}},
		"a post that was not crawled": {items{page("/", "", paragraphs(one, two, poem))}, drops{}},
		"a headline of its own": {
			items{itemAt(site+"/", map[string]any{"headline": "Road closure", "published": "2026-03-02", "markdown": paragraphs(one, two)})}, drops{},
		},
		"text that only a near copy has": {
			items{page("/", "", paragraphs(one, "Closed today. "+three)), page("/a", "", three), page("/bb", "", "Closed today. "+three)},
			drops{"/bb": "near /a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			all := slices.Concat(c.items, posts)
			newMemory(t).night(all...).drops(c.want)
			m := newMemory(t)
			for _, item := range all {
				m.night(item)
			}
			m.night(all...).drops(c.want)
			m.written = 0
			m.night(all...)
			if m.written != 0 {
				t.Errorf("the same items cost %d rows", m.written)
			}
		})
	}
}

func TestAListThatIsStillCrawledComesBackWhenAPostLosesItsText(t *testing.T) {
	t.Parallel()
	list := page("/", "", paragraphs(prose(1), prose(2)))
	m := newMemory(t).night(list, page("/one", "", prose(1)), page("/two", "", prose(2)))
	m.night(page("/two", "", prose(3))).drops(map[string]string{"/": "list /one"})
	m.night(list).drops(map[string]string{})
}

func TestAStoredItemGetsAMissingOpening(t *testing.T) {
	t.Parallel()
	one, two := page("/one", "", prose(1)), page("/two/", "/two/index.html", prose(2))
	m := newMemory(t).night(one, two)
	tx := kv.Begin(t.Context(), m)
	stored := loadRecord(tx, two.ID)
	tx.Set(openingKey(stored.Opening)).Remove(two.ID)
	stored.Opening = nil
	stored.save(tx)
	if err := tx.Commit(); err != nil {
		t.Fatal(err)
	}
	m.night(page("/", "", paragraphs(prose(1), prose(2))), one, two).drops(map[string]string{"/": "list /one"})
}

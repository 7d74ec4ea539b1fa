package dedupe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testsite"
)

const site = "https://site.test"

var errKilled = errors.New("killed")

// memory is a table, and the items of the index in it.
type memory struct {
	testing.TB
	rows  map[string][]byte
	items map[frontier.Key]frontier.Item
	// killAfter, if above zero, commits at each checkpoint, and fails after that many commits.
	killAfter, commits int
	written            int // rows
}

func newMemory(t testing.TB) *memory {
	return &memory{TB: t, rows: map[string][]byte{}, items: map[frontier.Key]frontier.Item{}}
}

func (m *memory) Get(_ context.Context, keys []string) (values [][]byte, _ error) {
	for _, key := range keys {
		values = append(values, m.rows[key])
	}
	return values, nil
}

func (m *memory) Write(_ context.Context, rows map[string][]byte) error {
	m.commits++
	if m.killAfter > 0 && m.commits%(m.killAfter+1) == 0 {
		return errKilled
	}
	m.written += len(rows)
	maps.Copy(m.rows, rows)
	return nil
}

func (m *memory) Load(id frontier.Key) frontier.Item { return m.items[id] }
func (m *memory) Judged(frontier.Key, bool)          {}

// night puts items in the index and settles it, however often it is killed.
func (m *memory) night(items ...frontier.Item) *memory {
	m.Helper()
	for _, item := range items {
		m.items[item.ID] = item
	}
	for {
		tx := kv.Begin(m.Context(), m)
		if m.killAfter > 0 {
			tx.CommitAt = 0
		}
		index := Open(tx, m)
		index.Put(items)
		index.Revisit(items)
		err := errors.Join(index.Settle(), tx.Commit())
		if err == nil {
			return m
		}
		if !errors.Is(err, errKilled) {
			m.Fatal(err)
		}
	}
}

// copies returns the kind and the original of each copy, by its URL without the site.
func (m *memory) copies() map[string]string {
	m.Helper()
	tx := kv.Begin(m.Context(), m)
	copies := map[string]string{}
	for _, item := range m.items {
		if c := CopyAt(tx, item.URL); c.Kind != "" {
			copies[strings.TrimPrefix(item.URL, site)] = fmt.Sprint(c.Kind, " ", strings.TrimPrefix(c.URL, site))
		}
	}
	if n := Count(tx); n != int64(len(copies)) {
		m.Errorf("the index counts %d copies, and has %d", n, len(copies))
	}
	return copies
}

func (m *memory) drops(want map[string]string) {
	m.Helper()
	if got := m.copies(); !maps.Equal(got, want) {
		m.Errorf("copies:\n got %v\nwant %v", got, want)
	}
}

func itemAt(url string, fields map[string]any) frontier.Item {
	data, _ := json.Marshal(fields)
	return frontier.Item{ID: frontier.NewKey(url), Type: "page", URL: url, Data: data}
}

func page(path, canonical, markdown string) frontier.Item {
	fields := map[string]any{"markdown": markdown, "canonical": nil}
	if canonical != "" {
		fields["canonical"] = site + canonical
	}
	return itemAt(site+path, fields)
}

func prose(seed int) string { return testsite.Prose(seed, 200) }

func entry(path, text string) string { return "## [A post](" + site + path + ")\n\n" + text + "\n\n" }

func TestRules(t *testing.T) {
	t.Parallel()
	type items = []frontier.Item
	type drops = map[string]string
	one, two, three, four := prose(1), prose(2), prose(3), prose(4)
	chinese := testsite.ChineseProse(1, 400)
	fields := func(path string, fields map[string]any) frontier.Item { return itemAt(site+path, fields) }
	article := func(path, headline, published, markdown string) frontier.Item {
		return fields(path, map[string]any{"headline": headline, "published": published, "markdown": markdown})
	}
	for name, c := range map[string]struct {
		items items
		want  drops
	}{
		"the shortest URL is kept": {
			items{page("/aaa", "", one), page("/b", "", one), page("/cc", "", "Reposted. "+strings.ToUpper(one)), page("/d", "", two)},
			drops{"/aaa": "exact /b", "/cc": "near /b"},
		},
		"a canonical URL beats a shorter one": {
			items{page("/the-post", "/the-post", one), page("/p", "", one), page("/?p=1", "/the-post", one)},
			drops{"/p": "exact /the-post", "/?p=1": "canonical /the-post"},
		},
		"Chinese": {
			items{page("/a", "", chinese), page("/bb", "", "来源：某报"+strings.ReplaceAll(chinese, "。", "，")+"责任编辑：王"), page("/c", "", testsite.ChineseProse(2, 400))},
			drops{"/bb": "near /a"},
		},
		"a canonical link is believed although the texts differ": {
			items{page("/story", "", one), page("/print/story", "/story", two)}, drops{"/print/story": "canonical /story"},
		},
		"a canonical page that was not crawled": {items{page("/a", "/nowhere", one), page("/b", "/nowhere", two)}, drops{}},
		"pages that name each other":            {items{page("/a", "/bb", one), page("/bb", "/a", one)}, drops{"/bb": "canonical /a"}},
		"a chain of canonical links": {
			items{page("/z", "", one), page("/y", "/z", one), page("/xx", "/y", one)}, drops{"/y": "canonical /z", "/xx": "canonical /z"},
		},
		"every page names the home page": {
			items{page("/", "/", one+two), page("/a", "/", one), page("/b", "/", three), page("/index.html", "/", one+two)},
			drops{"/index.html": "canonical /"},
		},
		"every page names one article": {
			items{page("/a", "/a", one), page("/b", "/a", two), page("/c", "/a", three), page("/d", "/a", four), page("/e", "/a", prose(5))}, drops{},
		},
		"later pages name the first": {
			items{
				page("/t-7-1.html", "", one), page("/t-7-2.html", "/t-7-1.html", two),
				page("/n/8.html", "", three), page("/n/8_2.html", "/n/8.html", four), page("/n/8.html?page=3", "/n/8.html", prose(5)),
				page("/blog/", "", prose(6)), page("/blog/post", "/blog/", prose(7)),
			}, drops{},
		},
		"a list of posts, which name it as canonical": {
			items{page("/all", "", entry("/a", one)+entry("/b", two[:400])+entry("/uncrawled", three)), page("/a", "/all", one), page("/b", "/all", two)},
			drops{"/all": "list /a"},
		},
		"a list of one post, with a shorter URL": {items{page("/t", "", entry("/post", one)), page("/post", "", "# A post\n\n"+one)}, drops{"/t": "list /post"}},
		"lists whose headings were left out": {
			items{
				page("/t", "", "# Tag\n\n"+one[:400]+"… [Read more]("+site+"/one)"), page("/u", "", two+"\n\n"+entry("/one", one)),
				page("/one", "", one), page("/two", "", two),
			}, drops{"/t": "list /one", "/u": "list /one"},
		},
		"a list with a text of its own": {items{page("/t", "", three+"\n\n"+entry("/post", one)), page("/post", "", one)}, drops{}},
		"reviews of other pages":        {items{page("/t", "", entry("/a", three)+entry("/b", four)), page("/a", "", one), page("/b", "", two)}, drops{}},
		"pages that list each other":    {items{page("/a", "", entry("/bb", one)), page("/bb", "", entry("/a", one))}, drops{"/bb": "near /a"}},
		"pages of one template": {
			items{page("/a", "", "# Red kettle\n\n"+one+testsite.Prose(8, 30)), page("/b", "", "# Blue teapot\n\n"+one+testsite.Prose(9, 30))}, drops{},
		},
		"pages of one template, with another name or other numbers": {
			items{
				page("/a", "", "# Kettle\n\nThe kettle "+one), page("/b", "", "# Teapot\n\nThe teapot "+one),
				page("/c", "", "# Oslo\n\n12 to 14 "+two), page("/d", "", "# Rome\n\n22 to 25 "+two),
			}, drops{},
		},
		"short articles that differ only in the headline": {
			items{
				article("/a", "Budget hearing", "2026-03-02", "See the attached file."), article("/b", "Road closure", "2026-03-02", "See the attached file."),
				article("/cc", "Road closure", "2026-03-02", "See the attached file."),
			}, drops{"/cc": "exact /b"},
		},
		"articles of one template, whose subject is in the headline": {
			items{article("/a", "Storm in Oslo", "2026-03-02", "Oslo "+one), article("/b", "Storm in Rome", "2026-03-02", "Rome "+one)}, drops{},
		},
		"a title that extends another by its own subject": {
			items{page("/a", "", "# Map\n\nA map "+two), page("/b", "", "# Map.Entry\n\nAn entry "+two)}, drops{},
		},
		"one title and other figures": {
			items{
				article("/a", "金价", "2026-03-02", chinese+"每克610元"), article("/b", "金价", "2026-03-03", chinese+"每克611元"),
				page("/c", "", "# Phone\n\n"+one+" 170 g, $799"), page("/d", "", "# Phone Pro\n\n"+one+" 190 g, $999"),
				page("/e", "", two+" Total 12.50, due 2026-01-01"), page("/f", "", two+" Total 13.50, due 2026-02-01"),
			}, drops{},
		},
		"copies with their own date, time or counter": {
			items{
				article("/a", "洪水", "2026-03-02", "2026年3月2日 10:15 "+chinese), article("/bb", "洪水", "2026-03-05", "2026年3月5日 08:40 "+chinese),
				page("/c", "", one+" 12 views at 10:15:01"), page("/dd", "", one+" 13 views at 10:16:44"),
			}, drops{"/bb": "near /a", "/dd": "near /c"},
		},
		"a copy under another title": {items{page("/a", "", "# Flood\n\nA flood "+one), page("/bb", "", "# Wet news\n\nA flood "+one)}, drops{"/bb": "near /a"}},
		"short texts must be equal": {
			items{page("/a", "", "It is 5 degrees in Oslo"), page("/b", "", "It is 6 degrees in Oslo"), page("/cc", "", "It is 5 degrees in Oslo")},
			drops{"/cc": "exact /a"},
		},
		"pages and files without text": {
			items{
				page("/a", "", ""), page("/b", "", ""), fields("/c", map[string]any{"price": 3}), fields("/d", map[string]any{"price": 3}),
				fields("/e.docx", map[string]any{"status": 200, "content_type": "application/vnd.openxmlformats-officedocument.document"}),
				fields("/f.docx", map[string]any{"status": 200, "content_type": "application/vnd.openxmlformats-officedocument.document"}),
			}, drops{},
		},
		"a spider's fields": {
			items{fields("/a", map[string]any{"body": []string{one}, "views": 1}), fields("/bb", map[string]any{"body": []string{one}, "views": 2})},
			drops{"/bb": "near /a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			newMemory(t).night(c.items...).drops(c.want)
			slices.Reverse(c.items)
			m := newMemory(t)
			for _, item := range c.items {
				m.night(item)
			}
			m.night(c.items...).drops(c.want)
		})
	}
}

func TestAnEditBringsBackOnlyTheCopiesThatAreStillCrawled(t *testing.T) {
	t.Parallel()
	m := newMemory(t).night(page("/a", "", prose(1)), page("/a?reply=1", "/a", prose(1)), page("/mirror", "", prose(1)), page("/tag", "", entry("/a", prose(1))))
	m.night(page("/a", "", prose(2))).drops(map[string]string{"/a?reply=1": "canonical /a", "/tag": "list /a", "/mirror": "exact /a"})
	m.night(page("/mirror", "", prose(1))).drops(map[string]string{"/a?reply=1": "canonical /a", "/tag": "list /a"})
}

// driftingPages returns pages whose texts are windows on one long text. Each is a near copy
// of its neighbors only, so which are kept depends on all the others.
func driftingPages(random *rand.Rand, n int) (pages []frontier.Item) {
	words := strings.Fields(testsite.Prose(1, 600))
	for i := range n {
		start := 15 * random.IntN(25)
		pages = append(pages, page(fmt.Sprint("/", i*i), "", strings.Join(words[start:start+200], " ")))
	}
	return pages
}

func TestTheSamePagesAreKeptWhateverTheirHistory(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		final := driftingPages(random, 30)
		want := slices.Sorted(maps.Keys(newMemory(t).night(final...).copies()))
		if len(want) < 10 || len(want) > 27 {
			t.Fatalf("%d of the pages are copies, which tests nothing", len(want))
		}
		m := newMemory(t).night(driftingPages(random, 20)...) // earlier versions
		m.killAfter = 1 + random.IntN(4)
		random.Shuffle(len(final), func(i, j int) { final[i], final[j] = final[j], final[i] })
		for night := range slices.Chunk(final, 1+random.IntN(10)) {
			m.night(night...)
		}
		if got := slices.Sorted(maps.Keys(m.night(final...).copies())); !reflect.DeepEqual(got, want) {
			t.Errorf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}

func TestANightWritesOnlyForWhatIsNew(t *testing.T) {
	t.Parallel()
	var old []frontier.Item
	for i := range 300 {
		old = append(old, page(fmt.Sprint("/", i), "/", testsite.Prose(i, 60)))
	}
	m := newMemory(t).night(append(old, page("/", "/", prose(-1)))...)
	m.written = 0
	if m.night(old...); m.written != 0 {
		t.Errorf("the same items cost %d rows", m.written)
	}
	if m.night(page("/new", "/", prose(-2)), page("/", "/", prose(-3))); m.written > 100 {
		t.Errorf("two items cost %d rows", m.written)
	}
}

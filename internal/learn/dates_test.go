package learn_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/learn"
)

func published(n int) string { return fmt.Sprintf("2026-03-%02d", n) }

// updated equals published for posts 1, 4, 7 and so on, which were never edited.
func updated(n int) string { return onEvery3rd(n, published(n), fmt.Sprintf("2026-04-%02d", n)) }

func TestTheFieldsNameChoosesBetweenEqualDates(t *testing.T) {
	for name, dates := range map[string]string{
		"classes": `<time class=date-updated>%[2]s</time> <p><span class=created>%[1]s</span></p>`,
		"Dutch":   `<p>Bijgewerkt: <time class=date>%[2]s</time></p><p>Geplaatst: <span>%[1]s</span></p>`,
		"labels":  `<p>更新于：<time class=date>%[2]s</time></p><p>发表于：<span>%[1]s</span></p>`,
	} {
		content := repeat(func(n int) string {
			return fmt.Sprintf("<article><h2>Post %d</h2>%s</article>", n, fmt.Sprintf(dates, published(n), updated(n)))
		})
		for field, date := range map[string]func(int) string{"date": published, "last_modified": updated} {
			t.Run(name+" "+field, func(t *testing.T) {
				want := func(n int) string { return fmt.Sprintf(`{"%s":"%s","title":"Post %d"}`, field, date(n), n) }
				learnList(t, content, want, "title", "Post 4", field, published(4))
			})
		}
	}
}

func TestADateIsReadOnTheItemsPageIfTheListHasOnlyTheOtherKind(t *testing.T) {
	const both = `<p>发表于：<span>%[1]s</span></p><p>更新于：<span>%[2]s</span></p>`
	const metadata = `<p class=date>%[1]s</p><meta property="article:modified_time" content="%[2]sT10:00:00Z">`
	for name, c := range map[string]struct {
		field, row, own string
		want            func(int) string
		fetchesPosts    bool
	}{
		"the update in the list":      {"date", `<time itemprop=dateModified>%[2]s</time>`, both, published, true},
		"a mark in an attribute":      {"date", `<span class=when data-updated="">%[2]s</span>`, both, published, true},
		"the publication in the list": {"updated", `<time class=published>%[1]s</time>`, both, updated, true},
		"the right kind in the list":  {"updated", `<time itemprop=dateModified>%[2]s</time>`, both, updated, false},
		"a word in the date's text":   {"date", `<span class=when>Updated %[2]s</span>`, both, published, true},
		"a mark on an inner element":  {"date", `<p class=date><b><time itemprop=dateModified>%[2]s</time></b></p>`, both, published, true},
		"an update without a mark":    {"date", `<time>%[2]s</time>`, both, published, true},
		"publication without a mark":  {"date", `<time>%[1]s</time>`, both, published, false},
		"the update only in metadata": {"updated", `<time>%[1]s</time>`, metadata, updated, true},
		"no other kind anywhere":      {"date", `<time itemprop=dateModified>%[2]s</time>`, `<time>%[2]s</time>`, updated, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := &site{T: t, pages: map[string]string{}}
			s.pages["/"] = layout("Welcome", "<div>"+repeat(func(n int) string {
				title, path := fmt.Sprint("A long story, part ", n), fmt.Sprint("/posts/", n)
				s.pages[path] = layout(title, "<article><h1>"+title+"</h1>"+fmt.Sprintf(c.own, published(n), updated(n))+"</article>")
				return fmt.Sprintf(`<div class=post><h2><a href="%s">%s</a></h2>%s</div>`, path, title, fmt.Sprintf(c.row, published(n), updated(n)))
			})+"</div>")
			spider := s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "A long story, part 4", c.field, published(4))}).Spider
			s.hasItems(spider, func(n int) string {
				data, _ := json.Marshal(map[string]string{c.field: c.want(n), "title": fmt.Sprint("A long story, part ", n)})
				return string(data)
			})
			if fetches := strings.Contains(spider, "detail:"); fetches != c.fetchesPosts {
				t.Errorf("the spider fetches the posts: %v", fetches)
			}
		})
	}
}

func TestAnUpdateThatOnlyEditedPostsShowIsLearnedFromThem(t *testing.T) {
	const plain = `<time>%[1]s</time>`
	const labelled = `<time>%[1]s</time> <small>Updated: <b>%[2]s</b></small>`
	for name, c := range map[string]struct {
		row, own     string // of an edited post
		want         func(int) string
		fetchesPosts bool
		doubt        string
	}{
		"in the rows":               {labelled, labelled, updated, false, ""},
		"on the posts' pages":       {plain, labelled, updated, true, ""},
		"in place of the other":     {`<span class=modified>%[2]s</span>`, plain, updated, false, ""},
		"in the metadata":           {plain, plain + `<meta property="article:modified_time" content="%[2]sT10:00:00+09:00">`, updated, true, ""},
		"in the metadata, in UTC":   {plain, plain + `<meta property="article:modified_time" content="%[2]sT10:00:00Z">`, updated, true, "UTC"},
		"in another form":           {plain, plain + `<p>最后更新：2026年4月%[3]d日</p>`, updated, true, ""},
		"without a mark":            {plain, `<ul><li>` + plain + `<li><i class=icon></i><em>%[2]s</em></ul>`, updated, true, "does not mark"},
		"not that of a comment":     {plain, plain + `<div id=comments><p>Good! <i>Edited: %[2]s</i></p></div>`, published, false, "does not mark"},
		"not that of the site":      {plain, plain + `<div class=sidebar>Updated: <i>%[2]s</i></div>`, published, false, "does not mark"},
		"not a date in the content": {plain, plain + `<p>We will all meet again in the garden on %[2]s, at noon.</p>`, published, false, "does not mark"},
	} {
		t.Run(name, func(t *testing.T) {
			dates := func(n int, edited string) string {
				return onEvery3rd(n, fmt.Sprintf(plain, published(n)), fmt.Sprintf(edited, published(n), updated(n), n))
			}
			s := &site{T: t, pages: map[string]string{}}
			s.pages["/"] = layout("Welcome", "<div>"+repeat(func(n int) string {
				title, path := fmt.Sprint("A long story, part ", n), fmt.Sprint("/posts/", n)
				s.pages[path] = layout(title, "<article><h1>"+title+"</h1>"+dates(n, c.own)+"</article>")
				return fmt.Sprintf(`<div class=post><h2><a href="%s">%s</a></h2>%s</div>`, path, title, dates(n, c.row))
			})+"</div>")
			result := s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "A long story, part 4", "updated", published(4))})
			s.hasItems(result.Spider, func(n int) string {
				return fmt.Sprintf(`{"title":"A long story, part %d","updated":"%s"}`, n, c.want(n))
			})
			if fetches := strings.Contains(result.Spider, "detail:"); fetches != c.fetchesPosts {
				t.Errorf("the spider fetches the posts: %v", fetches)
			}
			if got := result.Fields[1].Doubt; (got == nil) != (c.doubt == "") || got != nil && !strings.Contains(got.Reason, c.doubt) {
				t.Errorf("the doubt is %+v", got)
			}
		})
	}
}

func TestTheDayThatASiteShowsIsPreferredToThatOfUTC(t *testing.T) {
	inUTC := func(day string, n int) string {
		at, _ := time.Parse(time.RFC3339, day+onEvery3rd(n, "T12:00:00+09:00", "T01:00:00+09:00"))
		return at.UTC().Format(time.RFC3339)
	}
	s := &site{T: t, pages: map[string]string{}}
	s.pages["/"] = layout("Welcome", "<div>"+repeat(func(n int) string {
		title, path := fmt.Sprint("A long story, part ", n), fmt.Sprint("/posts/", n)
		dates := fmt.Sprintf(`<meta property="article:modified_time" content="%s"><p>公開：<time>%s</time></p>`, inUTC(updated(n), n), published(n))
		s.pages[path] = layout(title, "<article><h1>"+title+"</h1>"+dates+onEvery3rd(n, "", "<p>更新：<time>"+updated(n)+"</time></p>")+"</article>")
		return fmt.Sprintf(`<div class=post><h2><a href="%s">%s</a></h2><time>%s</time></div>`, path, title, published(n))
	})+"</div>")
	result := s.learn(learn.Request{Start: origin + "/", Examples: example("", "title", "A long story, part 4", "updated", published(4))})
	s.hasItems(result.Spider, func(n int) string {
		return fmt.Sprintf(`{"title":"A long story, part %d","updated":"%s"}`, n, updated(n))
	})
}

func TestAMonthMayHaveAPeriod(t *testing.T) {
	content := repeat(func(n int) string {
		return fmt.Sprintf("<article><h2>Post %d</h2><p>On %s %d, 2026, %d:30 p.m., in room 2</p></article>", n, onEvery3rd(n, "April", "Jan."), n, n)
	})
	learnList(t, content, func(n int) string {
		return fmt.Sprintf(`{"date":"2026-%s-%02d","title":"Post %d"}`, onEvery3rd(n, "04", "01"), n, n)
	}, "title", "Post 4", "date", "2026-04-04")
}

func TestAnUpdateThatNoPageMarksIsInDoubt(t *testing.T) {
	for date, doubt := range map[string]string{
		`<time class=published>%s</time>`: "another kind of date",
		`<time>%s</time>`:                 "does not mark",
		`<time class=modified>%s</time>`:  "",
	} {
		content := repeat(func(n int) string { return fmt.Sprintf("<article><h2>Post %d</h2>"+date+"</article>", n, published(n)) })
		want := func(n int) string { return fmt.Sprintf(`{"title":"Post %d","updated":"%s"}`, n, published(n)) }
		_, result := learnList(t, content, want, "title", "Post 4", "updated", published(4))
		if got := result.Fields[1].Doubt; (got == nil) != (doubt == "") || got != nil && !strings.Contains(got.Reason, doubt) {
			t.Errorf("%s: the doubt is %+v", date, got)
		}
	}
}

package learn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/learn"
)

func TestATableWithABoldHeaderAndStripedCells(t *testing.T) {
	table := `<table><tr><td colspan=3>Members<tr><td><b>Name</b><td><b>Town</b><td><b>Posts</b>`
	for n := 1; n <= 8; n++ {
		table += fmt.Sprintf(`<tr><td class=trow%d><a href="/u/%d">Member %[2]d</a><td class=trow%[1]d>Town %[2]d<td class=trow%[1]d>%[3]d`, 1+n%2, n, 40+n)
	}
	s := &site{T: t, pages: map[string]string{"/": layout("Members", table+"</table>")}}
	s.gives(learn.Request{Start: origin + "/"}, 8, `{"name":"Member 2","posts":42,"town":"Town 2"}`)
}

func TestAThreadOfTwoPosts(t *testing.T) {
	post := `<li class=post id=post_%d><span class=author>%s</span><div class=message>%s</div>`
	long := strings.Repeat(`<span><font>A line of the answer,</font> <font>and its end.</font></span><br>`, 12)
	thread := "<ol>" + fmt.Sprintf(post, 7015, "Ada", "Which tea?") + fmt.Sprintf(post, 7022, "Ben", long) + "</ol>"
	s := &site{T: t, pages: map[string]string{"/": layout("Thread", thread)}}
	items := s.crawl(s.learn(learn.Request{Start: origin + "/"}).Spider)
	if len(items) != 2 || !strings.Contains(items[1], `"author":"Ben"`) {
		t.Errorf("the items are %q", items)
	}
}

func TestANumberThatCouldBeTwoIsExplained(t *testing.T) {
	s := &site{T: t, pages: map[string]string{"/": layout("Tea", "<h1>Tea</h1><p>1193 sold")}}
	result := s.learn(learn.Request{Start: origin + "/", Examples: example("", "name", "Tea", "sold", "1,193")})
	if len(result.Failures) != 1 || !strings.Contains(result.Failures[0].Reason, "write 1193 or 1.193") {
		t.Errorf("the failures are %+v", result.Failures)
	}
}

func TestTagsAreOneListAndFieldsHavePlainNames(t *testing.T) {
	tags := []string{"green", "loose", "organic", "spring"}
	content := repeat(func(n int) (row string) {
		row = fmt.Sprintf(`<p><a class="tw-font-bold link-muted" href="/posts/%d">Post %[1]d</a></p><a href="/categories/%d">Kind %[2]d</a>`, n, n%4)
		for _, tag := range tags[n%2:][:1+n%3] {
			row += fmt.Sprintf(` <a href="/tags/%s">%[1]s</a>`, tag)
		}
		return "<article>" + row + "</article>"
	})
	s := &site{T: t, pages: map[string]string{"/": layout("Posts", content)}}
	s.gives(learn.Request{Start: origin + "/"}, 12, `{"category":"Kind 2","tags":["green","loose","organic"],"title":"Post 2"}`)
}

func TestWhatTheListPageSaysTooIsNoFieldOfItsItems(t *testing.T) {
	const cart = `<p><b>Cart total:</b> $0.00</p>`
	s := &site{T: t, pages: map[string]string{}}
	s.pages["/"] = layout("Teas", cart+"<ul>"+repeat(func(n int) string {
		facts := `<h1>Tea %d</h1><dl><dt>Code<dd>T-%[1]d<dt>Origin<dd>Farm %[1]d<dt>Leaf<dd>Grade %[1]d<dt>Pack<dd>Box %[1]d</dl>`
		s.pages[fmt.Sprintf("/p/%d", n)] = layout(fmt.Sprintf("Tea %d", n), cart+fmt.Sprintf(facts, n))
		return fmt.Sprintf(`<li><h2><a href="/p/%d">Tea %[1]d</a></h2>`, n)
	})+"</ul>")
	s.gives(learn.Request{Start: origin + "/"}, 12, `{"code":"T-2","leaf":"Grade 2","origin":"Farm 2","pack":"Box 2","title":"Tea 2"}`)
}

func TestALabelThatOnlySomeRowsHaveIsNoField(t *testing.T) {
	const part = `<span class=meta><span class=label>%s</span> %s</span>`
	content := repeat(func(n int) string {
		updated := onEvery3rd(n, "", fmt.Sprintf(part, "更新于", ""))
		return fmt.Sprintf(`<article><h2>Post %d</h2>%s%s</article>`, n, updated, fmt.Sprintf(part, "分类于", fmt.Sprintf(`<a href="/category/%d">Kind %[1]d</a>`, n)))
	})
	s := &site{T: t, pages: map[string]string{"/": layout("Posts", content)}}
	s.gives(learn.Request{Start: origin + "/"}, 12, `{"title":"Post 2","分类于":"Kind 2"}`)
}

func TestATextThatAllPagesShareIsNoField(t *testing.T) {
	const notices = `<dl><dt>Licence<dd>Free to copy<dt>Returns<dd>Within a week<dt>Shipping<dd>By post<dt>Payment<dd>By card</dl>`
	const product = `<script type="application/ld+json">{"@type":"Product","name":"Tea %d","sku":"T-%[1]d","offers":{"priceCurrency":"EUR"}}</script>`
	for data, want := range map[string]string{
		product:       `{"currency":"EUR","sku":"T-2","title":"Tea 2"}`,
		"<!-- %d -->": `{"title":"Tea 2"}`,
	} {
		s := &site{T: t, pages: map[string]string{}}
		s.pages["/"] = layout("Teas", "<ul>"+repeat(func(n int) string {
			s.pages[fmt.Sprintf("/p/%d", n)] = layout(fmt.Sprintf("Tea %d", n), fmt.Sprintf("<h1>Tea %d</h1>", n)+notices+fmt.Sprintf(data, n))
			return fmt.Sprintf(`<li><h2><a href="/p/%d">Tea %[1]d</a></h2>`, n)
		})+"</ul>")
		result := s.gives(learn.Request{Start: origin + "/"}, 12, want)
		if follows := strings.Contains(result.Spider, "parser: detail"); follows != (data == product) {
			t.Errorf("follows the rows' links: %t", follows)
		}
	}
}

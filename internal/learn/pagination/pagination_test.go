package pagination_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/learn/pagination"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/weburl"
)

const site = "https://shop.example"

func parse(t *testing.T, address, markup string) pagination.Page {
	t.Helper()
	url, err := weburl.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	root, err := dom.Parse([]byte(markup))
	if err != nil {
		t.Fatal(err)
	}
	return pagination.Page{URL: url, Root: root}
}

// follow returns the other pages that a rule leads to.
func follow(t *testing.T, page pagination.Page, rule pagination.Rule) []string {
	t.Helper()
	switch {
	case rule.XPath != "":
		selector, err := dom.XPath(rule.XPath)
		if err != nil {
			t.Fatal(err)
		}
		return resolve(page, selector.All(page.Root))
	case rule.CSS != "":
		return resolve(page, dom.MustCSS(rule.CSS).All(page.Root))
	}
	return nil
}

func resolve(page pagination.Page, links []dom.Node) (urls []string) {
	base := page.URL
	for _, element := range dom.MustCSS("base[href]").All(page.Root) {
		href, _ := element.Attr("href")
		base, _ = page.URL.Resolve(href)
	}
	for _, link := range links {
		ref, _ := link.Attr("href")
		if link.Name() == "" {
			ref = link.Text()
		}
		if url, err := base.Resolve(ref); err == nil && url.String() != page.URL.String() {
			urls = append(urls, url.String())
		}
	}
	return slices.Compact(urls)
}

func TestFindsTheNextPage(t *testing.T) {
	for _, c := range []struct{ name, path, markup, next, rule string }{
		{"rel", "/list", `<a rel=next href="?page=2">2</a> <a rel=next href="?page=2">Next</a>`, "/list?page=2", "a[rel=next]"},
		{"head", "/list", `<link rel=next href="/list/page/2">`, "/list/page/2", "link[rel=next]"},
		{"Chinese", "/news/", `<a href=/news/>首页</a><a href=index_1.html>下一页</a><a href=index_40.html>尾页</a>`, "/news/index_1.html", `a:contains("下一页")`},
		{"Chinese, counting down", "/xw.htm", `<a href=xw/57.htm>下页</a><a href=xw/1.htm>尾页</a>`, "/xw/57.htm", `a:contains("下页")`},
		{"traditional", "/bbs/list_7_3.html", `<a href=list_7_2.html>‹ 上頁</a><a href=list_7_4.html>下頁 ›</a>`, "/bbs/list_7_4.html", `a:contains("下頁")`},
		{"offset", "/top?start=25", `<span class=prev><a href="?start=0">&lt;前页</a></span><span class=next><a href="?start=50">后页&gt;</a></span>`, "/top?start=50", ".next a"},
		{"Japanese", "/rst/2/", `<a href=/rst/1/>前の20件</a><a href=/rst/3/>次の20件</a>`, "/rst/3/", `a:contains("次の")`},
		{"Japanese, short", "/s?q=a", `<a href="/s?q=a&pn=2">次へ＞</a>`, "/s?q=a&pn=2", `a:contains("次へ＞")`},
		{"Korean", "/b?page=4", `<a href="?page=5"><img src=/i/b.gif alt=다음></a>`, "/b?page=5", `a:has(img[alt="다음"])`},
		{"Russian", "/k/", `<a href="/k/?PAGEN_1=2">Следующая</a>`, "/k/?PAGEN_1=2", `a:contains("Следующая")`},
		{"older posts", "/page/2/", `<div class=nav-previous><a href=/page/3/>Older posts</a></div><div class=nav-next><a href=/>Newer posts</a></div>`, "/page/3/", `a:contains("Older posts")`},
		{"short offset", "/log/?ofs=50", `<a href="?ofs=0">[prev]</a><a href="?ofs=100">[next]</a>`, "/log/?ofs=100", `a:contains("next")`},
		{"unknown parameter", "/l?q=a", `<a href="?q=a&s=20">Next</a>`, "/l?q=a&s=20", `a:contains("Next")`},
		{"numbered index", "/blog/", `Page 1 / 5 <a href=index2.html>&rang;</a><a href=index5.html>&Rang;</a>`, "/blog/index2.html", `a:contains("⟩")`},
		{"semicolons", "/?a=log", `<a accesskey=n href="?a=log;pg=1">next</a>`, "/?a=log;pg=1", `a:contains("next")`},
		{"cursor", "/feed", `<a href="/feed?after=x9Y">Next</a>`, "/feed?after=x9Y", `a:contains("Next")`},
		{"more", "/news", `<a class=morelink href="?p=2">More</a>`, "/news?p=2", "a.morelink"},
		{"button", "/l", `<button class=load-more data-url="/l?page=2">Show more</button>`, "/l?page=2", "button.load-more::attr(data-url)"},
		{"arrows", "/l?page=2", `<a href="?page=1">1</a><b>2</b><a href="?page=3">3</a><a href="?page=3">&gt;</a><a href="?page=9">&gt;&gt;</a>`, "/l?page=3", `//a[normalize-space()=">"]`},
		{"numbers", "/l", `<ul class=pager><li class=active><a href=#>1</a><li><a href=/l/b>2</a><li><a href=/l/c>3</a></ul>`, "/l/b", ".pager .active + li a"},
		{"numbers and the next ten", "/l?p=3", `<div class=pages><a href="?p=2">2</a><b>3</b><a href="?p=4">4</a><a href="?p=11">下十页 »</a></div>`, "/l?p=4", ".pages b + a"},
		{"numbers with no marker", "/l", `<p class=pg>[1] <a href="l?page=2">[2]</a></p>`, "/l?page=2", ".pg a"},
		{"variable in the text", "/l", `<a href="?page=2" title="Next page">${env:HOME}</a>`, "/l?page=2", `a[title="Next page"]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			page := parse(t, site+c.path, c.markup+`<footer><a href=/about>About</a></footer>`)
			if next, _ := pagination.Next(page); next.URL != site+c.next {
				t.Errorf("the next page is %q, want %s", next.URL, c.next)
			}
			rule, _ := pagination.Learn(page)
			if rule.CSS+rule.XPath != c.rule {
				t.Errorf("the rule is %+v, want %s", rule, c.rule)
			}
			if got := follow(t, page, rule); !slices.Equal(got, []string{site + c.next}) {
				t.Errorf("the rule leads to %q", got)
			}
		})
	}
}

func TestOtherLinksAreNoNextPage(t *testing.T) {
	var calendar strings.Builder
	for day := 1; day <= 7; day++ {
		fmt.Fprintf(&calendar, `<td><a href="/2026/03/0%d/">%[1]d</a>`, day)
	}
	for _, c := range []struct{ name, path, markup string }{
		{"next post", "/?p=12", `<nav class=post-navigation><div class=nav-next><a rel=next href="/?p=13">Green tea</a></div></nav>`},
		{"next article in Chinese", "/a/12.html", `<a class=next href=13.html>下一篇：绿茶</a>`},
		{"next article in Japanese", "/a/12", `<a rel=next href=13>次の記事</a>`},
		{"next section of a manual", "/doc/commands.html", `<link rel=next href=abort.html><a accesskey=n href=abort.html>Next</a>`},
		{"next page of a manual", "/doc/install", `<a title="next page" href=usage>Usage</a>`},
		{"a title with older", "/health", `<a href=/tips/12>Tips for older adults</a>`},
		{"carousel", "/", `<div class=carousel><a class=next href="?slide=2&page=2">›</a></div>`},
		{"script", "/l", `<a href="javascript:go(2)">下一页</a><a href="#">Next</a>`},
		{"another site", "/l", `<a href="https://ads.test/l?page=2">Next page</a>`},
		{"calendar", "/2026/03/02/", `<table id=calendar><tr>` + calendar.String() + `</table>`},
		{"pages of a thread", "/forum", `<li><a href=/t/5>Tea</a> <span class=pages><a href=/t/5>1</a> <a href="/t/5?page=2">2</a></span>`},
		{"page sizes", "/l", `<b>10</b> <a href="?size=20">20</a> <a href="?size=50">50</a>`},
		{"last page", "/l?page=3", `<div class=pager><a href="?page=1">1</a><a href="?page=2">2</a><b>3</b><a class=next href="?page=3">Next</a></div>`},
		{"the page itself", "/topic/15", `<ul class=pagination><li class=next><a href="?">Next page</a></ul>`},
		{"newer posts", "/page/4/", `<div class=nav-next><a href=/page/3/>→</a></div>`},
	} {
		t.Run(c.name, func(t *testing.T) {
			page := parse(t, site+c.path, c.markup)
			if next, ok := pagination.Next(page); ok {
				t.Errorf("found %+v", next)
			}
			if rule, ok := pagination.Learn(page); ok {
				t.Errorf("learned %+v", rule)
			}
		})
	}
}

func TestASecondPageCorrectsTheRule(t *testing.T) {
	first := parse(t, site+"/l", `<a class=prev-next href="?page=2">Weiter</a>`)
	second := parse(t, site+"/l?page=2", `<a class=prev-next href="?page=1">Zurück</a><a class=prev-next href="?page=3">Weiter</a>`)
	rule, _ := pagination.Learn(first, second)
	if got := follow(t, second, rule); !slices.Equal(got, []string{site + "/l?page=3"}) {
		t.Errorf("%+v leads to %q", rule, got)
	}
}

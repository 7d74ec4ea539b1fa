package content_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/content"
)

func page(markup string) *trawl.Response {
	return &trawl.Response{URL: "http://site.test/news/1", Status: 200, Body: []byte(markup), Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}}
}

func TestRead(t *testing.T) {
	const story = "市议会周二同意重建老桥。该桥自洪水以来一直关闭，附近居民出行只能绕道。工程将于五月开工，预计两年后完成。"
	article := page(`<title>老桥将重建_示例网</title><nav><a href=/>首页</a> <a href=/n>新闻</a></nav>` +
		`<h1>老桥将重建</h1><div>2026年3月4日 10:00 来源：示例网</div><div><p>` + story + `<p>（责任编辑：王小明）</div>`)
	got, err := content.Read(t.Context(), article, content.Options{})
	if err != nil || got.Markdown != story {
		t.Fatalf("got %q, %v", got.Markdown, err)
	}
	if got.Headline == nil || *got.Headline != "老桥将重建" || got.Published == nil || !strings.HasPrefix(*got.Published, "2026-03-04") || got.Canonical != nil {
		t.Errorf("got %+v", got)
	}
	whole, err := content.Read(t.Context(), article, content.Options{WholePage: true})
	if err != nil || !strings.Contains(whole.Markdown, "[首页](http://site.test/)") || !strings.Contains(whole.Markdown, "# 老桥将重建") {
		t.Errorf("the whole page is %q, %v", whole.Markdown, err)
	}
}

func TestMarkdown(t *testing.T) {
	article := page(`<base href=/b/><div id=story><a href=x>a</a></div>`)
	got, err := content.Markdown(t.Context(), article, article.Find("#story").HTML())
	if got != "[a](http://site.test/b/x)" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnUnreadablePageHasAReason(t *testing.T) {
	_, err := content.Read(context.Background(), page(strings.Repeat("<div>", 1000)), content.Options{})
	if failure, ok := errors.AsType[*trawl.Error](err); !ok || failure.Reason != "unreadable HTML" {
		t.Errorf("got %v", err)
	}
}

package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/knownlinks"
)

func TestLinksOmitsOnlyWhatTheRunHasNoUseFor(t *testing.T) {
	const body = `<a href="mailto:a@b"></a><a href="a"></a><a href="./b#part"></a><a href="new"></a><a href="../c"></a>` +
		`<a href="` + site + `d"></a><a href="x/../e"></a>`
	all := []string{"a", "b", "new", "c", "d", "e"}
	for name, c := range map[string]struct {
		change func(*Linker, *trawl.Request)
		want   []string
	}{
		"a plain crawl":    {func(*Linker, *trawl.Request) {}, []string{"a", "new", "e"}},
		"repeats are kept": {func(l *Linker, _ *trawl.Request) { l.dropsRepeats = false }, all},
		"incremental":      {func(l *Linker, _ *trawl.Request) { l.plan.Spider.Incremental = true }, all},
		"another parser":   {func(_ *Linker, r *trawl.Request) { r.Parser = "other" }, all},
		"rendered":         {func(_ *Linker, r *trawl.Request) { r.Render = true }, all},
		"distinct args":    {func(_ *Linker, r *trawl.Request) { r.Distinct = []string{"city"} }, all},
		"args":             {func(_ *Linker, r *trawl.Request) { r.Args = []byte(`{"city":1}`) }, all},
	} {
		l := newTestLinker(t, nil, true)
		if _, err := childrenOf(l, newPage(), "", "a", "b", "c", "d", "e"); err != nil {
			t.Fatal(err)
		}
		req := &trawl.Request{Parser: l.plan.Spider.StartParser}
		c.change(l, req)
		if got := linksOf(t, l, req, body, true); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if got := linksOf(t, l, req, body, false); !slices.Equal(got, all) {
			t.Errorf("%s: the next parser, which wants all links, gets %q", name, got)
		}
	}
}

func TestAPageWithVeryManyLinksKeepsThemAll(t *testing.T) {
	l := newTestLinker(t, nil, true)
	if _, err := childrenOf(l, newPage(), "", "1"); err != nil {
		t.Fatal(err)
	}
	var body strings.Builder
	for i := range dom.MaxLinks {
		fmt.Fprintf(&body, `<a href="%d">`, i)
	}
	if got := linksOf(t, l, &trawl.Request{Parser: l.plan.Spider.StartParser}, body.String(), true); len(got) != dom.MaxLinks {
		t.Errorf("got %d links", len(got))
	}
}

// linksOf returns the paths of the links that a parser gets.
func linksOf(t *testing.T, l *Linker, req *trawl.Request, body string, omit bool) (paths []string) {
	t.Helper()
	page := newPage()
	page.Body, page.Request = []byte(body), req
	parser := trawl.ParserFunc(func(ctx context.Context, page *trawl.Response, _ *trawl.Output) error {
		if omit {
			knownlinks.Omit(ctx)
		}
		for _, link := range page.Links() {
			paths = append(paths, strings.TrimPrefix(link, site))
		}
		return nil
	})
	if err := trawl.Parse(l.WithKnownLinks(t.Context(), req), parser, page, &trawl.Output{}); err != nil {
		t.Fatal(err)
	}
	return paths
}

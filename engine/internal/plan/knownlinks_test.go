package plan

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
)

func TestFollowLinksLeavesOutOnlyWhatTheRunHasNoUseFor(t *testing.T) {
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
		"key args": {func(l *Linker, r *trawl.Request) {
			l.plan.Identity.KeyArgs = map[string][]string{r.Parser: {"city"}}
		}, all},
	} {
		l := newTestLinker(t, nil, true)
		if _, err := childrenOf(l, newPage(), "", "a", "b", "c", "d", "e"); err != nil {
			t.Fatal(err)
		}
		page := newPage()
		page.Body, page.Request = []byte(body), &trawl.Request{Parser: l.plan.Spider.StartParser}
		c.change(l, page.Request)
		parser := trawl.ParserFunc(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
			out.FollowLinks(page)
			return nil
		})
		var out trawl.Output
		err := trawl.Parse(l.WithKnownLinks(t.Context(), page.Request), parser, page, &out)
		var got []string
		for _, req := range out.Requests {
			got = append(got, strings.TrimPrefix(req.URL, site))
		}
		if err != nil || !slices.Equal(got, c.want) || !page.LinksListed {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

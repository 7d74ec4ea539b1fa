package plan

import (
	"context"
	"net/http"
	"slices"
	"testing"

	"github.com/trawl/trawl"
)

const site = "http://site.test/"

func newTestLinker(t *testing.T, depth *int, inOrder bool) *Linker {
	t.Helper()
	spider := trawl.NewSpider(trawl.ParserFunc(func(context.Context, *trawl.Response, *trawl.Output) error { return nil }), site)
	spider.Limits.Depth = depth
	p, err := New(spider)
	if err == nil {
		err = p.ScanStarts(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return NewLinker(p, inOrder)
}

func newPage() *trawl.Response {
	return &trawl.Response{URL: site, Header: http.Header{"Content-Type": {"text/html"}}}
}

// childrenOf returns the paths of the entries that a page's links give.
func childrenOf(l *Linker, page *trawl.Response, parser string, paths ...string) ([]string, error) {
	var requests []trawl.Request
	for _, path := range paths {
		requests = append(requests, trawl.Request{URL: site + path, Parser: l.plan.Spider.StartParser})
	}
	requests[len(requests)-1].Parser += parser
	entries, err := l.Children(nil, page, requests)
	var got []string
	for _, e := range entries {
		got = append(got, e.URL[len(site):])
	}
	return got, err
}

func TestARepeatedLinkIsDroppedOnlyIfTheStoreHasNoUseForIt(t *testing.T) {
	for name, c := range map[string]struct {
		depth   *int
		inOrder bool
		want    []string
	}{
		"in order":       {nil, true, []string{"c"}},
		"a depth limit":  {new(5), true, []string{"b", "c", "a"}},
		"a shared store": {nil, false, []string{"b", "c", "a"}},
	} {
		l := newTestLinker(t, c.depth, c.inOrder)
		if _, err := childrenOf(l, newPage(), "", "a", "b"); err != nil {
			t.Fatal(err)
		}
		if got, err := childrenOf(l, newPage(), "", "b", "c", "a"); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestTheLinksOfAFailedPageAreNotRepeats(t *testing.T) {
	badSelector := newPage()
	badSelector.Find("a[")
	for name, c := range map[string]struct {
		page   *trawl.Response
		parser string
	}{
		"a bad request":  {newPage(), "unknown"},
		"a bad selector": {badSelector, ""},
	} {
		l := newTestLinker(t, nil, true)
		if _, err := childrenOf(l, c.page, c.parser, "a", "b"); err == nil {
			t.Fatalf("%s: the page did not fail", name)
		}
		if got, err := childrenOf(l, newPage(), "", "a"); err != nil || len(got) != 1 {
			t.Errorf("%s: the next page gives %q and %v", name, got, err)
		}
	}
}

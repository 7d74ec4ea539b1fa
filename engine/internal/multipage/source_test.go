package multipage

import (
	"fmt"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/linked"
)

func TestLinksOverALimitAreReported(t *testing.T) {
	spider := trawl.NewSpider(trawl.ParserFunc(nil))
	spider.Scope.Mode = "any"
	p, err := plan.New(spider)
	if err != nil {
		t.Fatal(err)
	}
	s := &source{plan: p, cache: newResultCache(), page: &trawl.Response{Request: &trawl.Request{}}}
	get := func(n int) linked.State {
		return s.Get(linked.Link{Request: trawl.Request{URL: fmt.Sprint("http://h.test/", n)}, Reader: "r"}).State
	}
	for n := range maxLinks {
		get(n)
	}
	if get(0) != linked.Pending || get(maxLinks) != linked.OverLimit || len(s.progress.Wanted) != maxLinks {
		t.Errorf("%d links are wanted", len(s.progress.Wanted))
	}

	for _, w := range s.progress.Wanted[:2] {
		s.progress.answer(w.keyFor("r"), linked.Result{State: linked.Done, Data: make([]byte, maxResultBytes)})
	}
	if get(0) != linked.Done || get(1) != linked.OverLimit {
		t.Error("the size of the values has no limit")
	}

	var page task.Task
	var out trawl.Output
	New(Config{}).report(&page, &out, s.unread)
	if out.Counters[coverage.LinkedFailed] != 1 || page.Result.Children[0].Skip != "linked page: too many linked pages" {
		t.Errorf("%v, %v", out.Counters, page.Result.Children)
	}
}

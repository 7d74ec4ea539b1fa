package trawltest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/trawltest"
)

type shop struct{ Name string }

func savedPage(t *testing.T) *trawl.Response {
	path := filepath.Join(t.TempDir(), "shop.html")
	if err := os.WriteFile(path, []byte("<meta charset=gbk><h1>\xb2\xe8</h1>"), 0o600); err != nil {
		t.Fatal(err)
	}
	return trawltest.Page(t, path, "https://shop.example/a/7")
}

func TestParse(t *testing.T) {
	out := trawltest.Parse(t, trawl.ParserFunc(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		out.Emit("shop", shop{page.Find("h1").Text()})
		out.Emit("other", shop{})
		out.Follow("8", "shop", nil)
		return nil
	}), savedPage(t))
	if got := trawltest.Items[shop](t, out, "shop"); !slices.Equal(got, []shop{{"茶"}}) {
		t.Errorf("the items are %v", got)
	}
	if got := out.Requests[0].URL; got != "https://shop.example/a/8" {
		t.Errorf("the request is for %s", got)
	}
}

type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Fatalf(format string, args ...any) { r.failure = fmt.Sprintf(format, args...) }

func TestAFailedPageFailsTheTest(t *testing.T) {
	r := &recorder{TB: t}
	trawltest.Parse(r, trawl.ParserFunc(func(context.Context, *trawl.Response, *trawl.Output) error { return errors.New("no price") }), savedPage(t))
	if !strings.Contains(r.failure, "no price") {
		t.Errorf("the failure is %q", r.failure)
	}
}

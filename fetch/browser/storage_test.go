package browser

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
)

func TestStorageIsPassedOnButNotLeftInTheTab(t *testing.T) {
	t.Parallel()
	s, f := newSite(t), newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 1})
	cache := strings.Repeat("x", 5_000_000) // nearly the browser's quota
	leaves := fmt.Sprintf(`<script>localStorage.token = "\u8336"; localStorage.cache = "x".repeat(%d); sessionStorage.setItem("key", "v"); location = "/shows"</script>`, len(cache))
	resp, err := f.Fetch(t.Context(), request(s.serve("/leaves", leaves), ""))
	want := &trawl.Storage{Local: map[string]string{"token": "茶", "cache": cache}, Session: map[string]string{"key": "v"}}
	if err != nil || !reflect.DeepEqual(resp.Storage, want) {
		t.Fatalf("got %.500v, %v", fmt.Sprint(resp), err)
	}
	req := request(s.serve("/shows", show+`<script>show(localStorage.token + " " + sessionStorage.getItem("key") + " " + localStorage.cache?.length)</script>`), "output")
	req.Storage = resp.Storage
	mustRender(t, f, req, "output", "茶 v 5000000")
	req.Storage = nil
	mustRender(t, f, req, "output", "undefined null undefined")
}
